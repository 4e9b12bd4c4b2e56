package events

import (
	"context"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// Follow returns a subscription to the log from the start of the query's range.
// It ends with End, once the agent is final and every line has been sent.
func (f *Feed) Follow(ctx context.Context, q wire.LogsParams) (*Subscription, error) {
	r, tail, err := f.selectLines(q)
	if err == nil && tail != nil {
		r.after, err = r.startOfLast(ctx, *tail)
	}
	if err != nil {
		return nil, unreadable(f.id, err)
	}
	j := f.journal
	s := j.newSubscription(Filter{AgentID: f.id})
	s.inBlocks = q.Blocks && r.minLevel <= logfile.Debug
	s.deliver = func(ctx context.Context) error { return s.follow(ctx, f, r) }
	j.mu.Lock()
	defer j.mu.Unlock()
	s.start = wire.Subscription{Seq: j.seq, Since: time.Now().UTC(), AgentID: f.id, After: &r.after}
	s.registerForLines()
	return s, nil
}

func (s *Subscription) follow(ctx context.Context, f *Feed, r logRange) error {
	addNext := s.lineAdder(ctx, f.id, r)
	for {
		last, head := f.stateAndHead()
		reached, err := addNext(head)
		if err != nil {
			return err
		}
		if reached < head {
			s.wake()
		} else if last.State.Final() {
			s.out.open().add(wire.Event{Type: wire.EventEnd, AgentID: f.id, Time: time.Now().UTC()})
			return s.out.flush()
		}
		if err := s.flushAndWait(ctx); err != nil {
			return err
		}
	}
}

// lineAdder returns a function that adds the range's next lines to the outbox. That reads
// some of the way towards the line head, and returns the last line that it has reached.
func (s *Subscription) lineAdder(ctx context.Context, agentID string, r logRange) func(head uint64) (uint64, error) {
	if r.text == "" {
		c := logfile.NewCursor(r.dir, r.after)
		return func(head uint64) (uint64, error) {
			err := s.out.addLines(agentID, c, head, r.minLevel)
			return c.After(), err
		}
	}
	search := newLogSearch(r)
	return func(head uint64) (uint64, error) {
		if err := search.advance(ctx, head); err != nil {
			return 0, unreadable(agentID, err)
		}
		// What is chosen goes at once, and does not wait for a line that may never end.
		for search.hasChosen(head) {
			_, err := search.take(head, func(line *logfile.Line, level logfile.Level) bool {
				batch := s.out.open()
				if line.Missing > 0 {
					batch.add(gapEvent(agentID, line.Number, line.Number+line.Missing-1))
				} else {
					batch.addLine(agentID, line, level)
					s.out.noteTime(line.Time)
				}
				return !batch.Full()
			})
			if err != nil {
				return 0, unreadable(agentID, err)
			}
			if err := s.out.flushIfFull(); err != nil {
				return 0, err
			}
		}
		return search.reached(), nil
	}
}
