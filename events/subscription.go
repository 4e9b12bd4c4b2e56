package events

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// A Cursor is where a subscription starts; see [wire.SubscribeParams]. The zero
// Cursor is the present.
type Cursor struct {
	Seq   *uint64
	Lines map[string]uint64
	Since *time.Time
}

// A Sink sends a batch to a subscriber, for as long as that takes. It must not keep the batch.
type Sink func(*Batch) error

// A Subscription is one reader's position. It must be closed.
type Subscription struct {
	journal *Journal
	filter  Filter
	start   wire.Subscription
	deliver func(context.Context) error
	// inBlocks is set for a follow that sends LogBlock events, unless it searches.
	inBlocks bool

	opened time.Time
	// sending is the time of the oldest event that the sink is busy with, in Unix nanoseconds, or 0.
	sending atomic.Int64

	awake  chan struct{}
	mu     sync.Mutex
	unread map[*Feed]struct{} // the feeds that may have lines to send; guarded by mu

	// The remaining fields are used only by Run.
	out   outbox
	seq   uint64
	lines map[string]*logfile.Cursor
}

func (j *Journal) newSubscription(filter Filter) *Subscription {
	return &Subscription{
		journal: j, filter: filter, opened: time.Now(), awake: make(chan struct{}, 1),
		unread: map[*Feed]struct{}{}, lines: map[string]*logfile.Cursor{},
	}
}

// Subscribe fixes the position of a new subscription. Nothing after that
// position is missed, however late Run is called.
func (j *Journal) Subscribe(filter Filter, from Cursor) (*Subscription, error) {
	s := j.newSubscription(filter)
	s.deliver = s.merge
	for id, line := range from.Lines {
		s.lines[id] = logfile.NewCursor(j.LogDir(id), line)
	}
	resumes := from.Seq != nil || from.Since != nil
	s.register(resumes)
	err := s.checkCursor(from)
	if err == nil && from.Seq != nil {
		err = s.rewind(*from.Seq, from.Since)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if from.Since != nil {
		s.start.Since = from.Since.UTC()
	}
	j.mu.RLock()
	defer j.mu.RUnlock()
	for f := range s.feeds() {
		// Only the logs that may have something to send are opened.
		changed := f.lastState.Seq > s.seq || !f.quietSince(s.start.Since)
		if (resumes && changed) || s.lines[f.id] != nil {
			s.markUnread(f)
		}
	}
	return s, nil
}

// register places the subscription at the present: in the journal and, unless it resumes, in the logs.
func (s *Subscription) register(resumes bool) {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.subscribers[s] = struct{}{}
	s.seq = j.seq
	s.start = wire.Subscription{Seq: j.seq, Since: time.Now().UTC(), AgentID: s.filter.AgentID}
	if s.filter.wants(wire.EventLogLine) {
		s.registerForLines()
	}
	if resumes {
		return
	}
	for f := range s.feeds() {
		if s.lines[f.id] == nil && !f.lastState.State.Final() {
			s.lines[f.id] = logfile.NewCursor(j.LogDir(f.id), f.sendableHead())
		}
	}
}

// feeds yields the feeds whose lines the subscription wants. The caller holds the journal's lock.
func (s *Subscription) feeds() iter.Seq[*Feed] {
	return func(yield func(*Feed) bool) {
		candidates := s.journal.feeds
		if !s.filter.wants(wire.EventLogLine) {
			return
		}
		if id := s.filter.AgentID; id != "" {
			candidates = map[string]*Feed{id: candidates[id]}
		}
		for _, f := range candidates {
			if s.wantsLinesOf(f) && !yield(f) {
				return
			}
		}
	}
}

// wantsLinesOf reports whether the filter selects the lines of a feed, which may be nil. The caller
// holds the journal's lock.
func (s *Subscription) wantsLinesOf(f *Feed) bool {
	return f != nil && s.filter.wants(wire.EventLogLine) && s.filter.matches(f.lastState.Subject)
}

// registerForLines has the subscription woken when lines are written. The caller holds the journal's lock.
func (s *Subscription) registerForLines() {
	readers := s.journal.lineReaders
	if readers[s.filter.AgentID] == nil {
		readers[s.filter.AgentID] = map[*Subscription]struct{}{}
	}
	readers[s.filter.AgentID][s] = struct{}{}
}

func (s *Subscription) checkCursor(from Cursor) error {
	const remedy = "it comes from another daemon, or from before a restore; list again and subscribe from there"
	if from.Seq != nil && *from.Seq > s.seq {
		return wire.Errorf(wire.CodeConflict, "after_seq %d is past the last event, %d: %s", *from.Seq, s.seq, remedy)
	}
	var ahead []*Feed
	s.journal.mu.RLock()
	for id, line := range from.Lines {
		if f := s.journal.feeds[id]; s.wantsLinesOf(f) && line > max(f.Head(), f.reserved.Load()) {
			ahead = append(ahead, f)
		}
	}
	s.journal.mu.RUnlock()
	for _, f := range ahead {
		// The log is ahead of the feed if the agent's shim has yet to answer.
		last, err := logfile.LastLine(s.journal.LogDir(f.id))
		if err != nil {
			return unreadable(f.id, err)
		}
		if line := from.Lines[f.id]; line > last {
			return wire.Errorf(wire.CodeConflict, "line %d of agent %s is past its last, %d: %s", line, f.id, f.Head(), remedy)
		}
	}
	return nil
}

// rewind moves the subscription back to just after the event seq. since is the cursor's, or nil.
func (s *Subscription) rewind(seq uint64, since *time.Time) error {
	s.seq = seq
	s.start.Seq = seq
	s.start.Since = time.Unix(0, 0).UTC()
	if seq == 0 {
		return nil
	}
	entries, err := s.journal.read(seq - 1)
	if len(entries) == 0 || entries[0].seq != seq {
		return err // it has been dropped, so send every line that is left
	}
	at := entries[0]
	s.start.Since = at.Time
	beganLater := since != nil && since.After(at.Time)
	if at.Launch && !beganLater && s.lines[at.AgentID] == nil {
		// An attempt may print before the event that announces it is stored.
		s.lines[at.AgentID] = logfile.NewCursor(s.journal.LogDir(at.AgentID), at.Line)
	}
	return nil
}

// Start describes where the subscription starts.
func (s *Subscription) Start() wire.Subscription { return s.start }

// Run sends events to sink until ctx ends, something fails, or a follow is complete.
func (s *Subscription) Run(ctx context.Context, sink Sink) error {
	s.out = outbox{journal: s.journal, sink: sink, sending: &s.sending, manyLogs: s.filter.AgentID == "", inBlocks: s.inBlocks}
	return s.deliver(ctx)
}

// Close releases the subscription.
func (s *Subscription) Close() {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.subscribers, s)
	delete(j.lineReaders[s.filter.AgentID], s)
	if len(j.lineReaders[s.filter.AgentID]) == 0 {
		delete(j.lineReaders, s.filter.AgentID)
	}
	if len(j.lineReaders) == 0 {
		j.cache.clear()
	}
}

func (s *Subscription) wake() {
	select {
	case s.awake <- struct{}{}:
	default:
	}
}

func (s *Subscription) markUnread(f *Feed) {
	s.mu.Lock()
	s.unread[f] = struct{}{}
	s.mu.Unlock()
	s.wake()
}

// flushAndWait sends what has been gathered, and waits until the subscription is woken or ctx ends.
func (s *Subscription) flushAndWait(ctx context.Context) error {
	if err := s.out.flush(); err != nil {
		return err
	}
	select {
	case <-s.awake:
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}
