package calllog

import (
	"errors"
	"fmt"
	"sync/atomic"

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
	// flushed is a line up to which the log is on the disk.
	flushed     atomic.Uint64
	flushFailed atomic.Bool
}

// Read is like [Read], but returns only entries that will outlast a power cut.
func (r *Reader) Read(after uint64, attemptEnded bool, limit int) ([]Entry, error) {
	entries, err := Read(r.Dir, after, attemptEnded, limit)
	if len(entries) == 0 || err != nil {
		return nil, err
	}
	flushed, last := r.flushed.Load(), entries[len(entries)-1].Line
	if last <= flushed {
		return entries, nil
	}
	err = logfile.FlushAfter(r.Dir, flushed, r.flushFailed.Load())
	switch {
	case err == nil:
		r.flushed.Store(last)
		r.flushFailed.Store(false)
	case osfile.OutOfDescriptors(err):
		return nil, err
	case !osfile.DiskFull(err): // on a full disk, the agent must end before it can be removed
		r.flushFailed.Store(true)
		return nil, fmt.Errorf("%w: %w", ErrNotFlushed, err)
	}
	return entries, nil
}
