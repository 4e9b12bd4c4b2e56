package events

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

const (
	defaultTail = 100
	// pageBytes keeps a page of long lines within the size of a message.
	pageBytes = 3 << 20
	// encodedLineOverhead is about what JSON adds to a line's text.
	encodedLineOverhead = 200
)

// A LogPage is a [wire.LogPage] whose lines are already encoded.
type LogPage struct {
	Lines json.RawMessage `json:"lines"`
	More  bool            `json:"more"`
	Gaps  []wire.Event    `json:"gaps,omitempty"`
}

// A logRange is the lines after one number and up to another, of at least a level.
type logRange struct {
	dir            string
	after, through uint64
	least          logfile.Level
}

// selectLines resolves the bounds of a query, and returns its tail if it has one.
func (f *Feed) selectLines(q wire.LogsParams) (r logRange, tail *int, err error) {
	_, head := f.look()
	r = logRange{dir: f.journal.LogDir(f.id), through: head, least: logfile.Level(slices.Index(wire.Levels(), q.Level) + 1)}
	if q.Since != nil {
		r.after, err = logfile.LastBefore(r.dir, *q.Since)
	}
	if q.After != nil {
		r.after = max(r.after, *q.After)
	}
	if q.Before != nil {
		r.through = min(r.through, max(*q.Before, 1)-1)
	}
	if q.After == nil && q.Before == nil && q.Since == nil {
		return r, cmp.Or(q.Tail, new(defaultTail)), nil
	}
	return r, q.Tail, err
}

// Page reads a page of the log. The query's Limit must be positive.
func (f *Feed) Page(q wire.LogsParams) (LogPage, error) {
	r, tail, err := f.selectLines(q)
	backwards, older := q.Before != nil && q.After == nil && q.Since == nil, false
	switch {
	case err != nil:
	case backwards:
		r.after, older, err = r.lastFitting(min(*cmp.Or(tail, &q.Limit), q.Limit))
	case tail != nil:
		r.after, err = r.last(*tail)
	}
	if err != nil {
		return LogPage{}, unreadable(f.id, err)
	}
	page := LogPage{More: older}
	var batch Batch
	err = logfile.NewCursor(r.dir, r.after).Read(r.through, func(line *logfile.Line) bool {
		if line.Missing > 0 {
			page.Gaps = append(page.Gaps, gapEvent(f.id, line.Number, line.Number+line.Missing-1))
		} else if level := line.Level(); level >= r.least {
			if len(batch.ends) == q.Limit || !backwards && len(batch.data) > pageBytes {
				page.More = true
				return false
			}
			batch.addLine(f.id, line, level)
		}
		return true
	})
	if err != nil {
		return LogPage{}, unreadable(f.id, err)
	}
	page.Lines = slices.Concat([]byte("["), batch.data, []byte("]"))
	return page, nil
}

// last returns the line after which the range has its last n lines.
func (r logRange) last(n int) (uint64, error) {
	if r.least <= logfile.Debug || n == 0 {
		return max(r.after, r.through-min(r.through, uint64(n))), nil
	}
	after := r.after
	err := r.backwards(func(number uint64, _ int) bool {
		if n--; n == 0 {
			after = number - 1
		}
		return n > 0
	})
	return after, err
}

// lastFitting is like last, but keeps to the size of a page, and also reports
// whether it left any line out.
func (r logRange) lastFitting(n int) (after uint64, older bool, err error) {
	after, total := r.after, 0
	err = r.backwards(func(number uint64, size int) bool {
		if older = n == 0 || total > pageBytes; older {
			after = number
		}
		n, total = n-1, total+size
		return !older
	})
	return after, older, err
}

// backwards yields the number and encoded size of each line, newest first. Logs
// only read forwards, so it reads windows that double, to a bound, as it goes back.
func (r logRange) backwards(yield func(number uint64, size int) bool) error {
	type hit struct {
		number uint64
		size   int
	}
	var hits []hit
	var scratch []byte
	for width := uint64(2048); r.through > r.after; width = min(2*width, 64<<10) {
		from := max(r.after, r.through-min(r.through, width))
		hits = hits[:0]
		err := logfile.NewCursor(r.dir, from).Read(r.through, func(line *logfile.Line) bool {
			if line.Missing == 0 && line.Level() >= r.least {
				scratch = appendString(scratch[:0], line.Text)
				hits = append(hits, hit{line.Number, len(scratch) + encodedLineOverhead})
			}
			return true
		})
		if err != nil {
			return err
		}
		for _, h := range slices.Backward(hits) {
			if !yield(h.number, h.size) {
				return nil
			}
		}
		r.through = from
	}
	return nil
}

// Follow returns a subscription to the log from the start of the query's range.
// It ends with End, once the agent is final and every line has been sent.
func (f *Feed) Follow(q wire.LogsParams) (*Subscription, error) {
	r, tail, err := f.selectLines(q)
	if err == nil && tail != nil {
		r.after, err = r.last(*tail)
	}
	if err != nil {
		return nil, unreadable(f.id, err)
	}
	j := f.journal
	s := j.newSubscription(Filter{AgentID: f.id})
	s.deliver = func(ctx context.Context) error { return s.follow(ctx, f, r) }
	j.mu.Lock()
	defer j.mu.Unlock()
	s.start = wire.Subscription{Seq: j.seq, Since: time.Now().UTC(), AgentID: f.id, After: &r.after}
	s.registerForLines()
	return s, nil
}

func (s *Subscription) follow(ctx context.Context, f *Feed, r logRange) error {
	for c := logfile.NewCursor(r.dir, r.after); ; {
		mark, head := f.look()
		if err := s.out.addLines(f.id, c, head, r.least); err != nil {
			return err
		}
		if c.After() < head {
			s.wake()
		} else if mark.State.Final() {
			s.out.open().add(wire.Event{Type: wire.EventEnd, AgentID: f.id, Time: time.Now().UTC()})
			return s.out.flush()
		}
		if err := s.sleep(ctx); err != nil {
			return err
		}
	}
}
