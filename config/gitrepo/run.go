package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// maxStderr bounds what is kept of a command's warnings.
const maxStderr = 64 << 10

// Run runs a command that was made with ctx, has read take its output, and returns its warnings.
// If read returns before the end of the output, it must cancel ctx, or the command may never exit.
//
// Both pipes are read to their ends, or until ctx ends. The exec package would close them WaitDelay
// after the exit. A daemon that was suspended for that long would lose the output.
func Run(ctx context.Context, cmd *exec.Cmd, read func(io.Reader) error) (warnings string, err error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		stdout.Close()
		cmd.Stdout.(io.Closer).Close()
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	// A child of git may hold the pipes open after git has been stopped.
	defer context.AfterFunc(ctx, func() {
		stdout.Close()
		stderr.Close()
	})()
	var said bytes.Buffer
	var reading sync.WaitGroup
	reading.Go(func() {
		_, _ = io.CopyN(&said, stderr, maxStderr) // these fail only at the pipe's end
		_, _ = io.Copy(io.Discard, stderr)
	})
	readErr := read(stdout)
	reading.Wait()
	err = cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &ExitError{Status: exit.ExitCode(), Stderr: strings.TrimSpace(said.String())}
	} else if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // git has succeeded, so it had the input that it needed
	}
	return said.String(), cmp.Or(readErr, err)
}

// Output runs a command that was made with ctx, and returns what it printed without the last newline.
func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var out strings.Builder
	_, err := Run(ctx, cmd, func(r io.Reader) error {
		_, err := io.Copy(&out, r)
		return cmp.Or(context.Cause(ctx), err)
	})
	return strings.TrimSuffix(out.String(), "\n"), err
}
