package client

import (
	"maps"

	"github.com/acpd/acpd/config/wire"
)

// cursor is a stream's position, kept as the call that would resume it.
type cursor interface {
	request() (method string, params any)
	// opened records what the first request left to the daemon, such as "the
	// present" or the agent behind a name.
	opened(wire.Subscription)
	// advance moves past an event.
	advance(*wire.Event)
	// endsAt reports whether an event is the stream's last.
	endsAt(*wire.Event) bool
}

type eventCursor struct{ params wire.SubscribeParams }

func newEventCursor(p wire.SubscribeParams) *eventCursor {
	p.Batch = true
	lines := make(map[string]uint64, len(p.AfterLines))
	maps.Copy(lines, p.AfterLines)
	p.AfterLines = lines
	return &eventCursor{p}
}

func (c *eventCursor) request() (string, any) { return "subscribe", c.params }

func (c *eventCursor) opened(s wire.Subscription) {
	after := s.Seq
	if c.params.AfterSeq != nil {
		after = *c.params.AfterSeq
	}
	c.params.AfterSeq = &after
	c.params.Since = &s.Since
	c.params.AgentID = s.AgentID
}

func (c *eventCursor) advance(e *wire.Event) {
	if e.Seq != 0 {
		*c.params.AfterSeq = e.Seq
	}
	line, isAboutLines := lastLine(e)
	switch {
	case isAboutLines:
		c.params.AfterLines[e.AgentID] = line
	case e.Type == wire.EventGap && e.Gap != nil:
		*c.params.AfterSeq = e.To
	case e.Type == wire.EventRemoved:
		delete(c.params.AfterLines, e.AgentID)
	}
}

func (*eventCursor) endsAt(*wire.Event) bool { return false }

// runCursor is a subscription to one run, which ends when the run does.
type runCursor struct{ *eventCursor }

func (runCursor) endsAt(e *wire.Event) bool {
	return e.RunChange != nil && e.RunChange.NewState.Final()
}

type logCursor struct{ params wire.LogsParams }

func newLogCursor(p wire.LogsParams) *logCursor {
	p.Follow, p.Batch, p.Blocks = true, true, true
	return &logCursor{p}
}

func (c *logCursor) request() (string, any) { return "logs", c.params }

func (c *logCursor) opened(s wire.Subscription) {
	var after uint64
	if s.After != nil {
		after = *s.After
	}
	c.params.AgentID = s.AgentID
	c.params.After = &after
	c.params.Tail = nil
	c.params.Since = nil
}

func (c *logCursor) advance(e *wire.Event) {
	if line, ok := lastLine(e); ok {
		*c.params.After = max(*c.params.After, line) // a search may send the start of a line after later lines
	}
}

func (*logCursor) endsAt(e *wire.Event) bool { return e.Type == wire.EventEnd }

// lastLine returns the last line of its agent's log that e accounts for.
func lastLine(e *wire.Event) (uint64, bool) {
	switch {
	case e.Type == wire.EventLogLine && e.LogLine != nil:
		return e.Line, true
	case e.Type == wire.EventGap && e.Gap != nil && e.AgentID != "":
		return e.To, true
	}
	return 0, false
}
