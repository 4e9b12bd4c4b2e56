package events

import (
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
	// manyLogs is set if the subscription covers all agents. One unreadable log must not end it then.
	manyLogs bool
	// inBlocks has addLines add LogBlock events in place of LogLine events.
	inBlocks bool
}

// skipsUnreadable reports whether err is to be sent as a Gap. Running out of file descriptors is not,
// since the lines are still there for a subscriber that resumes.
func (o *outbox) skipsUnreadable(err error) bool {
	return err != nil && o.manyLogs && !osfile.OutOfDescriptors(err)
}

func (o *outbox) open() *Batch {
	if o.batch == nil {
		o.batch = batches.Get().(*Batch)
	}
	return o.batch
}

// noteTime records the time of an event that is added to the batch.
func (o *outbox) noteTime(unixNano int64) {
	if o.oldest == 0 || unixNano < o.oldest {
		o.oldest = unixNano
	}
}

func (o *outbox) flush() (err error) {
	if o.batch == nil {
		return nil
	}
	if len(o.batch.ends) > 0 {
		err = o.send(o.batch, o.oldest)
	}
	o.batch.Reset()
	batches.Put(o.batch)
	o.batch = nil
	o.oldest = 0
	return err
}

// send passes a batch to the sink. oldest is the earliest time in it.
func (o *outbox) send(batch *Batch, oldest int64) error {
	o.sending.Store(oldest)
	defer o.sending.Store(0)
	return o.sink(batch)
}

func (o *outbox) full() bool { return o.batch != nil && o.batch.Full() }

func (o *outbox) flushIfFull() error {
	if o.full() {
		defer runtime.Gosched() // more batches will follow, so other goroutines get to run in between
		return o.flush()
	}
	return nil
}

// addLines reads from c towards the line through, up to the end of this batch.
// No file is open while the batch is sent.
func (o *outbox) addLines(agentID string, c *logfile.Cursor, through uint64, minLevel logfile.Level) error {
	var cache *lineCache
	if minLevel <= logfile.Debug {
		cache = o.journal.lineCacheFor(agentID)
	}
	for cache != nil && !o.full() {
		chunk, first := cache.find(logForm{agentID, o.inBlocks}, c.After(), through)
		if chunk == nil {
			break
		}
		*c = chunk.end
		if first == 0 && o.batch == nil && chunk.events.Full() {
			// The chunk is a batch as it is, and need not be copied.
			err := o.send(&chunk.events, chunk.time)
			runtime.Gosched() // as in flushIfFull
			return err
		}
		o.open().addFrom(&chunk.events, first, chunk.linesFrom(first))
		o.noteTime(chunk.time)
	}
	if !o.full() {
		if err := o.encodeLines(agentID, c, through, minLevel, cache); err != nil {
			return err
		}
	}
	return o.flushIfFull()
}

// encodeLines reads lines from the log itself. If cache is not nil, it adds them to that too.
func (o *outbox) encodeLines(agentID string, c *logfile.Cursor, through uint64, minLevel logfile.Level, cache *lineCache) error {
	batch := o.open()
	first := len(batch.ends)
	encoder := logEncoder{agentID: agentID, batch: batch, minLevel: minLevel, cacheable: cache != nil}
	var err error
	if o.inBlocks {
		err = c.ReadBlocks(through, maxBlockLines, encoder.addBlock)
	} else {
		err = c.ReadWithLevels(through, encoder.addLine)
	}
	if encoder.oldest != 0 {
		o.noteTime(encoder.oldest)
	}
	switch {
	case o.skipsUnreadable(err):
		batch.add(gapEvent(agentID, c.After()+1, through))
		c.Skip(through)
	case err != nil:
		return unreadable(agentID, err)
	case encoder.cacheable && len(encoder.starts) > 0:
		chunk := &encodedLines{form: logForm{agentID, o.inBlocks}, starts: encoder.starts, time: encoder.oldest, end: *c}
		chunk.events.addFrom(batch, first, chunk.linesFrom(0))
		cache.add(chunk)
	}
	return nil
}

func unreadable(agentID string, cause error) error {
	return wire.Errorf(wire.CodeUnavailable, "cannot read the log of agent %s: %v", agentID, cause)
}
