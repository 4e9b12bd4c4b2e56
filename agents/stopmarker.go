package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A stopMarker says that an attempt was stopped, and must be the last until a
// caller says otherwise. It is for a stop that a full disk kept out of the
// database, when no shim is left to tell the next daemon.
//
// On the disk it is an empty file whose name says everything, since a file system
// that has no room for data mostly has some for a name.
type stopMarker struct {
	attempt          int
	disableAutostart bool
}

func (m stopMarker) path(dir string) string {
	name := fmt.Sprint("stopped-", m.attempt)
	if m.disableAutostart {
		name += "-held"
	}
	return filepath.Join(dir, name)
}

func (a *Agent) writeStopMarker(attempt int) {
	marker := stopMarker{attempt: attempt, disableAutostart: a.registry.isLastAutostarted(a)}
	a.stopMarker.Store(&marker)
	// Neither call needs a descriptor, of which there may be none either.
	err := os.MkdirAll(a.dir(), 0o700)
	if err == nil {
		err = unix.Mknod(marker.path(a.dir()), unix.S_IFREG|0o600, 0)
	}
	if err != nil && !os.IsExist(err) {
		a.registry.options.Log.Warn("a stop may not outlive the daemon", "agent_id", a.id, "error", err)
	}
}

// loadStopMarker looks for one that an earlier daemon left for an attempt.
func (a *Agent) loadStopMarker(attempt int) {
	for _, disableAutostart := range []bool{true, false} {
		marker := stopMarker{attempt: attempt, disableAutostart: disableAutostart}
		if _, err := os.Stat(marker.path(a.dir())); err == nil {
			a.stopMarker.Store(&marker)
			return
		}
	}
}

// markedStopNote returns the note to store if the current attempt has a stop marker, or nil. The caller holds mu.
func (a *Agent) markedStopNote() *stopNote {
	marker := a.stopMarker.Load()
	if marker == nil || marker.attempt != a.record.Attempt.Number {
		return nil
	}
	return &stopNote{DisableAutostart: marker.disableAutostart}
}

// onlyMarkerDisablesAutostart reports whether the current attempt's stop marker asks for that, and no stop
// in the record has. To store it a second time could undo a start that came in between. The caller holds mu.
func (a *Agent) onlyMarkerDisablesAutostart() bool {
	var recorded stopNote
	_ = json.Unmarshal(a.record.Attempt.StopNote, &recorded) // there may be none
	marked := a.markedStopNote()
	return marked != nil && marked.DisableAutostart && !recorded.DisableAutostart
}
