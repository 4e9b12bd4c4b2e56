package agents

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A stop mark keeps a stop that a full disk kept out of the database, when no
// shim is left to tell the next daemon. It is an empty file, whose name says all,
// since a file system that has no room for data mostly has some for a name.
func (a *Agent) stopMark(run int, hold bool) string {
	name := fmt.Sprint("stopped-", run)
	if hold {
		name += "-held"
	}
	return filepath.Join(a.dir(), name)
}

// markStop notes that a run has been stopped, and must be the last until a caller says otherwise.
func (a *Agent) markStop(run int) {
	// Neither call needs a descriptor, of which there may be none either.
	err := os.MkdirAll(a.dir(), 0o700)
	if err == nil {
		err = unix.Mknod(a.stopMark(run, a.registry.isLastAutostarted(a)), unix.S_IFREG|0o600, 0)
	}
	if err != nil && !os.IsExist(err) {
		a.registry.options.Log.Warn("a stop may not outlive the daemon", "agent_id", a.id, "error", err)
	}
}

// markedStop returns the note of the current run's stop mark, or nil. The caller holds mu.
func (a *Agent) markedStop() *stopNote {
	for _, hold := range []bool{true, false} {
		if _, err := os.Stat(a.stopMark(a.record.Run.Number, hold)); err == nil {
			return &stopNote{Hold: hold}
		}
	}
	return nil
}
