package events

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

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

// A logRange selects the lines after one number and up to another that have at least minLevel.
type logRange struct {
	dir            string
	after, through uint64
	minLevel       logfile.Level
	// text, if it is set, narrows those to the lines that have it, and adds context lines around each.
	text    string
	context int
	// head is the log's last line. A search reads beyond the range, towards that.
	head uint64
}

// A lineVisitor is given lines with their levels, and ranges of missing lines, until it returns false.
type lineVisitor = func(*logfile.Line, logfile.Level) bool

// read visits the lines that the range selects, in order.
func (r logRange) read(ctx context.Context, visit lineVisitor) error {
	if r.text != "" {
		return r.search(ctx, visit)
	}
	return logfile.NewCursor(r.dir, r.after).ReadWithLevels(r.through, func(line *logfile.Line, level logfile.Level) bool {
		return line.Missing == 0 && level < r.minLevel || visit(line, level)
	})
}

// selectLines resolves the bounds of a query, and returns its tail if it has one.
func (f *Feed) selectLines(q wire.LogsParams) (r logRange, tail *int, err error) {
	_, head := f.stateAndHead()
	r = logRange{
		dir:      f.journal.LogDir(f.id),
		through:  head,
		minLevel: logfile.Level(slices.Index(wire.Levels(), q.Level) + 1),
		text:     q.Text,
		context:  q.Context,
		head:     head,
	}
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
func (f *Feed) Page(ctx context.Context, q wire.LogsParams) (LogPage, error) {
	r, tail, err := f.selectLines(q)
	backwards := q.Before != nil && q.After == nil && q.Since == nil
	older := false // whether there are lines before the page
	switch {
	case err != nil:
	case backwards:
		r.after, older, err = r.startOfLastPage(ctx, min(*cmp.Or(tail, &q.Limit), q.Limit))
	case tail != nil:
		r.after, err = r.startOfLast(ctx, *tail)
	}
	if err != nil {
		return LogPage{}, unreadable(f.id, err)
	}
	page := LogPage{More: older}
	var batch Batch
	err = r.read(ctx, func(line *logfile.Line, level logfile.Level) bool {
		switch {
		case line.Missing > 0:
			page.Gaps = append(page.Gaps, gapEvent(f.id, line.Number, line.Number+line.Missing-1))
		case len(batch.ends) == q.Limit || (!backwards && len(batch.data) > pageBytes):
			page.More = true
			return false
		default:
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

// startOfLast returns the number of the line that comes before the range's last n lines.
func (r logRange) startOfLast(ctx context.Context, n int) (uint64, error) {
	if r.minLevel <= logfile.Debug && r.text == "" || n == 0 {
		return max(r.after, r.through-min(r.through, uint64(n))), nil
	}
	after := r.after
	err := r.backwards(ctx, func(number uint64, _ int) bool {
		n--
		if n == 0 {
			after = number - 1
		}
		return n > 0
	})
	return after, err
}

// startOfLastPage is like startOfLast, but keeps to the size of a page, and also reports
// whether it left any line out.
func (r logRange) startOfLastPage(ctx context.Context, n int) (after uint64, older bool, err error) {
	after = r.after
	total := 0
	err = r.backwards(ctx, func(number uint64, size int) bool {
		older = n == 0 || total > pageBytes
		if older {
			after = number
		}
		n--
		total += size
		return !older
	})
	return after, older, err
}

// backwards yields the number and encoded size of each line, newest first. A log can only be read
// forwards, so it reads earlier and earlier windows of lines, each twice as wide as the last, up to a
// limit.
func (r logRange) backwards(ctx context.Context, yield func(number uint64, size int) bool) error {
	type hit struct {
		number uint64
		size   int
	}
	var hits []hit
	var scratch []byte
	for width := uint64(2048); r.through > r.after; width = min(2*width, 64<<10) {
		window := r
		window.after = max(r.after, r.through-min(r.through, width))
		hits = hits[:0]
		err := window.read(ctx, func(line *logfile.Line, _ logfile.Level) bool {
			if line.Missing == 0 {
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
		r.through = window.after
	}
	return nil
}
