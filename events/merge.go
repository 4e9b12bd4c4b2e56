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
// latest StateChange. They are sent one batch for each agent at a time, so that an agent with much
// output does not delay the others.
func (s *Subscription) merge(ctx context.Context) error {
	for {
		if err := s.sendUnreadLines(); err != nil {
			return err
		}
		if id := s.filter.AgentID; id != "" {
			s.seq = s.journal.skipOtherAgents(id, s.seq)
		}
		head := s.journal.Seq()
		entries, err := s.journal.read(s.seq)
		if err != nil {
			return err
		}
		if len(entries) == 0 && s.seq < head { // the newest events are damaged
			s.out.open().add(gapEvent("", s.seq+1, head))
			s.seq = head
			s.wake()
		}
		for i := range entries {
			if err := s.sendEntry(ctx, entries[i], entries[i+1:]); err != nil {
				return err
			}
		}
		if len(entries) > 0 {
			s.wake() // there may be more, or lines that waited for these
		}
		if err := s.flushAndWait(ctx); err != nil {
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
		last, head := f.stateAndHead()
		if last.Seq > s.seq { // the lines must wait for that StateChange
			s.markUnread(f)
			continue
		}
		endedEarlier := last.State.Final() && last.Time.Before(s.start.Since)
		if !s.filter.matches(last.Subject) || (endedEarlier && s.lines[f.id] == nil) {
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
		dir := s.journal.LogDir(agentID)
		var after uint64
		if latest > 0 {
			var err error
			after, err = logfile.LastBefore(dir, s.start.Since)
			if err != nil && !s.out.skipsUnreadable(err) {
				return nil, unreadable(agentID, err)
			}
		}
		s.lines[agentID] = logfile.NewCursor(dir, min(after, latest))
	}
	return s.lines[agentID], nil
}

// sendEntry sends an event, after the lines that precede it. rest holds the events that were read after it.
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
	followsLines := e.Type == wire.EventStateChange || (removed && s.lines[e.AgentID] != nil)
	if followsLines && s.filter.wants(wire.EventLogLine) {
		lines, err = s.cursor(e.AgentID, e.Line)
		for err == nil && lines.After() < e.Line {
			err = ctx.Err()
			if err == nil {
				err = s.out.addLines(e.AgentID, lines, e.Line, 0)
			}
		}
		if err != nil {
			return err
		}
	}
	if s.filter.wants(e.Type) && e.size() > largeEvent {
		if err := s.out.sendLarge(ctx, e); err != nil {
			return err
		}
	} else if s.filter.wants(e.Type) {
		s.out.open().Add(e.body)
		s.out.noteTime(e.Time.UnixNano())
	}
	if lines != nil && e.Launch {
		// Send an attempt's first lines before any later event. A client that resumes
		// by seq alone would otherwise get them only from that event's time on.
		return s.out.addLines(e.AgentID, lines, s.lastLineOfAttempt(e, rest), 0)
	}
	return s.out.flushIfFull()
}

// lastLineOfAttempt returns the last line that is known to belong to the attempt that launch began.
func (s *Subscription) lastLineOfAttempt(launch *entry, rest []*entry) uint64 {
	for _, e := range rest {
		if e.AgentID == launch.AgentID && e.Type == wire.EventStateChange {
			return e.Line
		}
	}
	s.journal.mu.RLock()
	defer s.journal.mu.RUnlock()
	if f := s.journal.feeds[launch.AgentID]; f != nil && f.lastState.Seq == launch.seq {
		return f.sendableHead()
	}
	return launch.Line
}
