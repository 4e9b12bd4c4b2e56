package events

import (
	"errors"
	"sync"
	"syscall"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

var batches = sync.Pool{New: func() any { return new(Batch) }}

// An outbox gathers a subscriber's next batch. It holds none while idle.
type outbox struct {
	sink  Sink
	batch *Batch
	// manyLogs is set for a subscription that one bad log must not end.
	manyLogs bool
}

// skipsUnreadable reports whether err is to be sent as a Gap. A want of
// descriptors is not, since the lines are there for a subscriber that resumes.
func (o *outbox) skipsUnreadable(err error) bool {
	return err != nil && o.manyLogs && !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE)
}

func (o *outbox) open() *Batch {
	if o.batch == nil {
		o.batch = batches.Get().(*Batch)
	}
	return o.batch
}

func (o *outbox) flush() (err error) {
	if o.batch == nil {
		return nil
	}
	if len(o.batch.ends) > 0 {
		err = o.sink(o.batch)
	}
	o.batch.reset()
	batches.Put(o.batch)
	o.batch = nil
	return err
}

func (o *outbox) flushIfFull() error {
	if o.open().full() {
		return o.flush()
	}
	return nil
}

// addLines reads from c towards the line through, up to the end of this batch.
// No file is open while the batch is sent.
func (o *outbox) addLines(agentID string, c *logfile.Cursor, through uint64, least logfile.Level) error {
	batch := o.open()
	err := c.Read(through, func(line *logfile.Line) bool {
		if line.Missing > 0 {
			batch.add(gapEvent(agentID, line.Number, line.Number+line.Missing-1))
		} else if level := line.Level(); level >= least {
			batch.addLine(agentID, line, level)
		}
		return !batch.full()
	})
	if o.skipsUnreadable(err) {
		batch.add(gapEvent(agentID, c.After()+1, through))
		c.Skip(through)
	} else if err != nil {
		return unreadable(agentID, err)
	}
	return o.flushIfFull()
}

func unreadable(agentID string, cause error) error {
	return wire.Errorf(wire.CodeUnavailable, "cannot read the log of agent %s: %v", agentID, cause)
}
