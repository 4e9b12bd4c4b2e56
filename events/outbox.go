package events

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

var batches = sync.Pool{New: func() any { return new(Batch) }}

// An outbox gathers a subscriber's next batch. It holds none while idle.
type outbox struct {
	journal *Journal
	sink    Sink
	batch   *Batch
	// oldest is the earliest time in the batch, or 0. sending shows it while the sink runs.
	oldest  int64
	sending *atomic.Int64
	// manyLogs is set for a subscription that one bad log must not end.
	manyLogs bool
}

// skipsUnreadable reports whether err is to be sent as a Gap. A want of
// descriptors is not, since the lines are there for a subscriber that resumes.
func (o *outbox) skipsUnreadable(err error) bool {
	return err != nil && o.manyLogs && !osfile.Starved(err)
}

func (o *outbox) open() *Batch {
	if o.batch == nil {
		o.batch = batches.Get().(*Batch)
	}
	return o.batch
}

// date notes the time of an event that is added to the batch.
func (o *outbox) date(unixNano int64) {
	if o.oldest == 0 || unixNano < o.oldest {
		o.oldest = unixNano
	}
}

func (o *outbox) flush() (err error) {
	if o.batch == nil {
		return nil
	}
	if len(o.batch.ends) > 0 {
		o.sending.Store(o.oldest)
		err = o.sink(o.batch)
		o.sending.Store(0)
	}
	o.batch.Reset()
	batches.Put(o.batch)
	o.batch, o.oldest = nil, 0
	return err
}

func (o *outbox) flushIfFull() error {
	if o.open().Full() {
		defer runtime.Gosched() // there is more to come, and calls must not wait for all of it
		return o.flush()
	}
	return nil
}

// addLines reads from c towards the line through, up to the end of this batch.
// No file is open while the batch is sent.
func (o *outbox) addLines(agentID string, c *logfile.Cursor, through uint64, least logfile.Level) error {
	batch := o.open()
	var shared *sharedLines
	if least <= logfile.Debug {
		shared = o.journal.sharing(agentID)
	}
	for shared != nil && !batch.Full() {
		run := shared.find(agentID, c.After(), through)
		if run == nil {
			break
		}
		batch.addFrom(&run.lines, run.indexAfter(c.After()))
		o.date(run.time)
		*c = run.end
	}
	if !batch.Full() {
		if err := o.encodeLines(agentID, c, through, least, shared); err != nil {
			return err
		}
	}
	return o.flushIfFull()
}

// encodeLines reads lines from the log itself. If shared is set, they go there too.
func (o *outbox) encodeLines(agentID string, c *logfile.Cursor, through uint64, least logfile.Level, shared *sharedLines) error {
	batch := o.open()
	first, oldest := len(batch.ends), int64(0)
	err := c.Read(through, func(line *logfile.Line) bool {
		if line.Missing > 0 {
			batch.add(gapEvent(agentID, line.Number, line.Number+line.Missing-1))
			shared = nil // a run has one event for each line
		} else if level := line.Level(); level >= least {
			batch.addLine(agentID, line, level)
			oldest = cmp.Or(oldest, line.Time)
		}
		return !batch.Full() || !line.EndsBlock && len(batch.data) < 2*batchBytes
	})
	if oldest != 0 {
		o.date(oldest)
	}
	switch {
	case o.skipsUnreadable(err):
		batch.add(gapEvent(agentID, c.After()+1, through))
		c.Skip(through)
	case err != nil:
		return unreadable(agentID, err)
	case shared != nil && len(batch.ends) > first:
		run := &lineRun{agentID: agentID, time: oldest, end: *c}
		run.lines.addFrom(batch, first)
		shared.add(run)
	}
	return nil
}

func unreadable(agentID string, cause error) error {
	return wire.Errorf(wire.CodeUnavailable, "cannot read the log of agent %s: %v", agentID, cause)
}
