package events

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// merge interleaves the journal with the logs.
//
// Each StateChange records the line that it follows, and those lines are sent
// before it. Later lines are sent only once the subscriber has the agent's
// latest StateChange, a batch for each agent in turn, so that a loud one does
// not starve the rest.
func (s *Subscription) merge(ctx context.Context) error {
	for {
		if err := s.sendUnreadLines(); err != nil {
			return err
		}
		if id := s.filter.AgentID; id != "" {
			s.seq = s.journal.skip(id, s.seq)
		}
		entries, err := s.journal.read(s.seq)
		if err != nil {
			return err
		}
		for i := range entries {
			if err := s.sendEntry(ctx, entries[i], entries[i+1:]); err != nil {
				return err
			}
		}
		if len(entries) > 0 {
			s.wake() // there may be more, or lines that waited for these
		}
		if err := s.sleep(ctx); err != nil {
			return err
		}
	}
}

func (s *Subscription) sendUnreadLines() error {
	s.mu.Lock()
	feeds := slices.Collect(maps.Keys(s.unread))
	clear(s.unread)
	s.mu.Unlock()
	for _, f := range feeds {
		mark, head := f.look()
		if mark.Seq > s.seq {
			s.markUnread(f)
			continue
		}
		endedEarlier := mark.State.Final() && mark.Time.Before(s.start.Since)
		if !s.filter.matches(mark.Subject) || endedEarlier && s.lines[f.id] == nil {
			continue
		}
		c, err := s.cursor(f.id, math.MaxUint64)
		if err == nil {
			err = s.out.addLines(f.id, c, head, 0)
		}
		if err != nil {
			return err
		}
		if c.After() < head {
			s.markUnread(f)
		}
	}
	return nil
}

// cursor returns the position in an agent's log. The first time, that is at
// the subscription's start, but no later than the line latest.
func (s *Subscription) cursor(agentID string, latest uint64) (*logfile.Cursor, error) {
	if s.lines[agentID] == nil {
		dir, after := s.journal.LogDir(agentID), uint64(0)
		if latest > 0 {
			var err error
			if after, err = logfile.LastBefore(dir, s.start.Since); err != nil && !s.out.skipsUnreadable(err) {
				return nil, unreadable(agentID, err)
			}
		}
		s.lines[agentID] = logfile.NewCursor(dir, min(after, latest))
	}
	return s.lines[agentID], nil
}

func (s *Subscription) sendEntry(ctx context.Context, e *entry, rest []*entry) error {
	if e.seq > s.seq+1 {
		s.out.open().add(gapEvent("", s.seq+1, e.seq-1))
	}
	s.seq = e.seq
	removed := e.Type == wire.EventRemoved
	if removed {
		defer delete(s.lines, e.AgentID)
	}
	if !s.filter.matches(e.Subject) {
		return nil
	}
	var lines *logfile.Cursor
	var err error
	if (e.Type == wire.EventStateChange || removed && s.lines[e.AgentID] != nil) && s.filter.wants(wire.EventLogLine) {
		lines, err = s.cursor(e.AgentID, e.Line)
		for err == nil && lines.After() < e.Line {
			if err = ctx.Err(); err == nil {
				err = s.out.addLines(e.AgentID, lines, e.Line, 0)
			}
		}
		if err != nil {
			return err
		}
	}
	if s.filter.wants(e.Type) {
		s.out.open().Add(e.body)
		s.out.date(e.Time.UnixNano())
	}
	if lines != nil && e.Launch {
		// Send a run's first lines before any later event. A client that resumes
		// by seq alone would otherwise get them only from that event's time on.
		return s.out.addLines(e.AgentID, lines, s.runEnd(e, rest), 0)
	}
	return s.out.flushIfFull()
}

// runEnd returns a line that is known to belong to the run that launch began.
func (s *Subscription) runEnd(launch *entry, rest []*entry) uint64 {
	for _, e := range rest {
		if e.AgentID == launch.AgentID && e.Type == wire.EventStateChange {
			return e.Line
		}
	}
	s.journal.mu.RLock()
	defer s.journal.mu.RUnlock()
	if f := s.journal.feeds[launch.AgentID]; f != nil && f.mark.Seq == launch.seq {
		return f.released()
	}
	return launch.Line
}
