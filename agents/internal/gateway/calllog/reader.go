package calllog

import (
	"errors"
	"fmt"
	"sync"

	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/events/logfile"
)

// ErrNotFlushed is the error of a read that is worth trying again, because its entries could not be put on the disk.
var ErrNotFlushed = errors.New("cannot flush the call log")

// A Reader reads one attempt's log for the daemon. It is safe for concurrent use.
//
// A gateway does not wait for the disk, so a Reader flushes the entries that it returns. Otherwise a
// power cut could take entries whose effects were stored, and leave a call charged to an agent
// but not to its run, or charged a second time because its start is there without its end.
type Reader struct {
	Dir string

	// flushing is held across a flush on purpose. Linux reports a failure to only one of two
	// flushes at once, and the other would take the log to be on the disk.
	flushing sync.Mutex
	// flushed is a line up to which the log is on the disk.
	flushed     uint64
	flushFailed bool
}

// Read is like [Read], but returns only entries that will outlast a power cut.
func (r *Reader) Read(after uint64, attemptEnded bool, limit int) ([]Entry, error) {
	entries, err := Read(r.Dir, after, attemptEnded, limit)
	if len(entries) > 0 && err == nil {
		err = r.flushThrough(entries[len(entries)-1].Line)
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (r *Reader) flushThrough(line uint64) error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	if line <= r.flushed {
		return nil
	}
	err := logfile.FlushAfter(r.Dir, r.flushed, r.flushFailed)
	if err == nil {
		r.flushed, r.flushFailed = line, false
		return nil
	}
	r.flushFailed = true
	if osfile.DiskFull(err) {
		return nil // on a full disk, the agent must end before it can be removed
	}
	return fmt.Errorf("%w: %w", ErrNotFlushed, err)
}
