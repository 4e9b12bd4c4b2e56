package events

import (
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
)

// A Feed is where an agent's log stands, and how that relates to its events.
type Feed struct {
	journal *Journal
	id      string
	head    atomic.Uint64 // the last line written
	// movedAt is after the last line was written, in Unix nanoseconds.
	movedAt atomic.Int64
	mark    mark // guarded by journal.mu
}

// A mark is an agent's last StateChange. It is stored apart from the journal,
// where retention may drop that event while the agent lives on.
type mark struct {
	Subject Subject    `json:"subject"`
	Seq     uint64     `json:"seq"`
	Time    time.Time  `json:"time"`
	State   wire.State `json:"state"`
	Line    uint64     `json:"line"`
}

func (e *Event) mark() mark {
	return mark{Subject: e.Subject, Seq: e.Seq, Time: e.Time, State: e.NewState, Line: e.Line}
}

// Feed returns the feed of an agent, which exists from its first StateChange
// until it is Removed.
func (j *Journal) Feed(agentID string) *Feed {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.feeds[agentID]
}

// setMark needs the journal's lock.
func (j *Journal) setMark(agentID string, m *mark) {
	f := j.feeds[agentID]
	if f == nil {
		f = &Feed{journal: j, id: agentID}
		f.move(m.Line)
		j.feeds[agentID] = f
	}
	f.mark = *m
	f.notify()
}

// Head returns the last line written.
func (f *Feed) Head() uint64 { return f.head.Load() }

// Advance says that the log has been written up to line. Calls must not overlap.
func (f *Feed) Advance(line uint64) {
	if line <= f.head.Load() {
		return
	}
	f.move(line)
	f.journal.mu.RLock()
	defer f.journal.mu.RUnlock()
	f.notify()
}

func (f *Feed) move(line uint64) {
	f.movedAt.Store(time.Now().UnixNano())
	f.head.Store(line)
}

// quietSince reports whether every line so far is from before t.
func (f *Feed) quietSince(t time.Time) bool { return time.Unix(0, f.movedAt.Load()).Before(t) }

// notify tells the readers of this feed to look at it. The caller holds journal.mu.
func (f *Feed) notify() {
	for _, limitedTo := range []string{f.id, ""} {
		for s := range f.journal.lineReaders[limitedTo] {
			if s.filter.matches(f.mark.Subject) {
				s.markUnread(f)
			}
		}
	}
}

// look returns the feed's mark, and the last line that may follow it.
func (f *Feed) look() (mark, uint64) {
	f.journal.mu.RLock()
	defer f.journal.mu.RUnlock()
	return f.mark, f.released()
}

// released holds back the lines of a run until the event that it is running.
// The caller holds journal.mu.
func (f *Feed) released() uint64 {
	if f.mark.State == wire.StateStarting {
		return f.mark.Line
	}
	return f.head.Load()
}

// track follows an event that is being published. The caller holds mu.
func (j *Journal) track(e *Event) {
	if e.Type == wire.EventStateChange {
		j.setMark(e.AgentID, new(e.mark()))
	} else if f := j.feeds[e.AgentID]; f != nil && e.Type == wire.EventRemoved {
		// To a subscriber that still has it on its list, it now ended long ago.
		f.mark.Seq, f.mark.Time = e.Seq, time.Time{}
		delete(j.feeds, f.id)
	}
}
