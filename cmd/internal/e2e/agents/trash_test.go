package agents

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func TestADeletionThatWasNotFlushedIsMadeAgain(t *testing.T) {
	r := serve(t, "retention: 1s")
	id := r.sh("sleep 300")
	detach := r.inject("fsync:error=EIO")
	expect.OK(t, r.c.Call(r.ctx, "stop", wire.StopParams{AgentID: id}, new(wire.Status)))
	harness.Eventually(t, "the flush has failed", func() bool { return strings.Contains(r.Output(), "cannot apply the retention") })
	r.Kill()
	detach()

	// This is what a power cut may do to it.
	dir := filepath.Join(r.DataDir, "agents", id)
	expect.OK(t, os.MkdirAll(dir, 0o700))
	r.Start()
	harness.Eventually(t, "the directory has gone", func() bool {
		_, err := os.Stat(dir)
		return err != nil
	})
}

func TestABackupOnAFailingDiskIsUnavailable(t *testing.T) {
	r := serve(t, "")
	r.inject("unlinkat:error=EIO")
	_, err := r.c.Backup(r.ctx, io.Discard)
	expect.Refused(t, err, wire.CodeUnavailable, "cannot take a backup")
}
