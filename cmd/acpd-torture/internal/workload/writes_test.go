//go:build linux

package workload

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

func TestWhatMayFollowALogsFailedFlush(t *testing.T) {
	for name, c := range map[string]struct {
		// writes are the offsets that are written, and size is the log's at the next flush.
		writes  []int64
		size    int64
		ignored bool
	}{
		"another flush":             {nil, 5, true},
		"a write at its end":        {[]int64{5}, 10, true},
		"a write from its start":    {[]int64{0}, 5, false},
		"a flush once it's emptied": {nil, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			flush := host.Write{Kind: host.Fsync, PID: 1, Path: filepath.Join(t.TempDir(), "1.log")}
			if err := os.WriteFile(flush.Path, []byte("lines"), 0o600); err != nil {
				t.Fatal(err)
			}
			m := &Workload{daemon: new(host.Daemon), done: map[Activity]int{}}
			judge := m.newWriteJudge()
			judge.Failed(flush, syscall.EIO)
			for _, offset := range c.writes {
				judge.follow(host.Write{Kind: host.WriteAt, PID: flush.PID, Path: flush.Path, Offset: offset})
			}
			if err := os.Truncate(flush.Path, c.size); err != nil {
				t.Fatal(err)
			}
			judge.follow(flush)
			if failed := m.history.FailedFlushes; len(failed) != 1 || failed[0].Ignored != c.ignored {
				t.Errorf("want one failed flush with Ignored %v, and got %+v", c.ignored, failed)
			}
		})
	}
}
