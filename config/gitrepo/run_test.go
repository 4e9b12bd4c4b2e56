//go:build unix

package gitrepo

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"testing"
	"time"
)

func TestOutputThatIsReadLateIsWhole(t *testing.T) {
	// To the reader, a writer that is late looks the same as its own suspension.
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "(sleep 0.1; echo out; echo warning >&2) &")
	cmd.WaitDelay = time.Millisecond
	var out []byte
	warnings, err := Run(t.Context(), cmd, func(r io.Reader) (err error) {
		out, err = io.ReadAll(r)
		return err
	})
	if string(out) != "out\n" || warnings != "warning\n" || err != nil {
		t.Errorf("got %q, %q and %v", out, warnings, err)
	}
}

func TestTheEndOfTheContextEndsTheWaitForOutput(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Output(ctx, exec.CommandContext(ctx, "sleep", "600")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
