package events

import (
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
)

// A Feed tracks how far an agent's log has been written, and which StateChange its lines follow.
type Feed struct {
	journal *Journal
	id      string
	head    atomic.Uint64 // the last line written
	// advancedAt is after the last line was written, in Unix nanoseconds.
	advancedAt atomic.Int64
	// reserved is the highest line that may have been served and then lost, or 0.
	reserved  atomic.Uint64
	activity  atomic.Uint64
	lastState lastState // guarded by journal.mu
}

// A lastState describes an agent's last StateChange. It is stored apart from the journal,
// where retention may drop that event while the agent lives on.
type lastState struct {
	Subject Subject    `json:"subject"`
	Seq     uint64     `json:"seq"`
	Time    time.Time  `json:"time"`
	State   wire.State `json:"state"`
	Line    uint64     `json:"line"`
}

func (e *Event) lastState() lastState {
	return lastState{Subject: e.Subject, Seq: e.Seq, Time: e.Time, State: e.NewState, Line: e.Line}
}

// Feed returns the feed of an agent, which exists from its first StateChange
// until it is Removed.
func (j *Journal) Feed(agentID string) *Feed {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.feeds[agentID]
}

// setLastState creates or updates an agent's feed. The caller holds mu.
func (j *Journal) setLastState(agentID string, m *lastState) {
	f := j.feeds[agentID]
	if f == nil {
		f = &Feed{journal: j, id: agentID}
		j.feeds[agentID] = f
		f.setHead(m.Line)
	} else if m.State == wire.StateStarting && m.Line > f.Head() {
		f.setHead(m.Line) // skip the reserved lines, since no shim is running to advance the head
	}
	f.lastState = *m
	f.notify()
}

// RestoreFeed returns the feed of a stored agent. If its stored lastState was damaged, it makes one
// from the arguments.
func (j *Journal) RestoreFeed(subject Subject, state wire.State, line uint64) *Feed {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.feeds[subject.AgentID] == nil {
		j.setLastState(subject.AgentID, &lastState{Subject: subject, Seq: j.seq, Time: time.Now().UTC(), State: state, Line: line})
	}
	return j.feeds[subject.AgentID]
}

// LastChange describes the agent's last StateChange.
func (f *Feed) LastChange() (Subject, wire.State, time.Time) {
	m, _ := f.stateAndHead()
	return m.Subject, m.State, m.Time
}

// ReserveLines says that lines up to this one may have been served before the log
// lost its end. A reader may resume from any of them.
func (f *Feed) ReserveLines(line uint64) { f.reserved.Store(line) }

// Activity counts the calls of Advance. When the count changes, the agent's files may have changed.
func (f *Feed) Activity() uint64 { return f.activity.Load() }

// Head returns the last line written.
func (f *Feed) Head() uint64 { return f.head.Load() }

// Advance says that the log has been written up to line. Calls must not overlap.
func (f *Feed) Advance(line uint64) {
	f.activity.Add(1)
	f.journal.noteGrowth()
	if line <= f.head.Load() {
		return
	}
	f.setHead(line)
	f.journal.mu.RLock()
	defer f.journal.mu.RUnlock()
	f.notify()
}

func (f *Feed) setHead(line uint64) {
	f.advancedAt.Store(time.Now().UnixNano())
	f.head.Store(line)
}

// quietSince reports whether every line so far is from before t.
func (f *Feed) quietSince(t time.Time) bool { return time.Unix(0, f.advancedAt.Load()).Before(t) }

// notify tells the readers of this feed to look at it. The caller holds journal.mu.
func (f *Feed) notify() {
	for _, limitedTo := range []string{f.id, ""} {
		for s := range f.journal.lineReaders[limitedTo] {
			if s.filter.matches(f.lastState.Subject) {
				s.markUnread(f)
			}
		}
	}
}

// stateAndHead returns the agent's last state, and the last line that may be sent after it.
func (f *Feed) stateAndHead() (lastState, uint64) {
	f.journal.mu.RLock()
	defer f.journal.mu.RUnlock()
	return f.lastState, f.sendableHead()
}

// sendableHead returns the last line that may be sent. The lines of a new attempt are held back until
// the event that says that it is running. The caller holds journal.mu.
func (f *Feed) sendableHead() uint64 {
	if f.lastState.State == wire.StateStarting {
		return f.lastState.Line
	}
	return f.head.Load()
}

// updateFeed applies an event that is being published to its agent's feed. The caller holds mu.
func (j *Journal) updateFeed(e *Event) {
	if e.Type == wire.EventStateChange {
		j.setLastState(e.AgentID, new(e.lastState()))
	} else if f := j.feeds[e.AgentID]; f != nil && e.Type == wire.EventRemoved {
		// A subscriber may still have the feed among its unread ones. The zero time makes it treat the agent
		// as having ended before it subscribed.
		f.lastState.Seq = e.Seq
		f.lastState.Time = time.Time{}
		delete(j.feeds, f.id)
	}
}
