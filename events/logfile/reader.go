package logfile

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"sort"
	"time"

	"github.com/acpd/acpd/config/osfile"
)

// A Line is a stored line or piece of one, or a run of missing lines.
type Line struct {
	Number uint64
	// Missing, when not zero, says that this many lines from Number on were
	// dropped or damaged. The fields below are then unset.
	Missing uint64
	// Time is in Unix nanoseconds.
	Time   int64
	Stream Stream
	// Text is as the agent wrote it, without the line's ending. It is only
	// valid until the function that received it returns.
	Text    []byte
	Partial bool
	// EndsBlock marks the cheapest place to stop, since going on from within a block reads it again.
	EndsBlock bool

	inherited Level
}

// Level returns the line's severity. Every piece of a line has that of the first.
func (l *Line) Level() Level {
	if l.inherited != 0 {
		return l.inherited
	}
	return levelOf(l.Text)
}

// A Cursor reads a log forwards. Between reads it holds no descriptor and no
// buffer, so a reader that stalls costs nothing.
type Cursor struct {
	dir     string
	after   uint64
	segment uint64   // where to go on, or 0 to look it up
	at      position // within segment
}

// NewCursor returns a cursor on the lines in dir after the given one.
func NewCursor(dir string, after uint64) *Cursor {
	return &Cursor{dir: dir, after: after}
}

// After returns the last line that the cursor has passed.
func (c *Cursor) After() uint64 { return c.after }

// Skip moves the cursor on to after a line, without reading.
func (c *Cursor) Skip(through uint64) { c.after, c.segment = max(c.after, through), 0 }

// Read passes the lines up to through to yield, and stops early after one for
// which yield returns false. The writer must have reported through as written:
// whatever is absent up to there counts as missing.
func (c *Cursor) Read(through uint64, yield func(*Line) bool) error {
	var exhausted uint64
	for c.after < through {
		if c.segment == 0 {
			var err error
			if c.segment, err = c.locate(exhausted); err != nil {
				return err
			}
			c.at = position{offset: segmentHeaderSize, line: c.segment}
			resumeAfter := c.segment - 1
			if c.segment == 0 || through < resumeAfter {
				resumeAfter, c.segment = through, 0 // the gap may go on in the next read
			}
			if c.after < resumeAfter && !c.miss(resumeAfter, yield) {
				return nil
			}
			continue
		}
		if done, err := c.readSegment(through, yield); done || err != nil {
			return err
		}
		exhausted, c.segment = c.segment, 0
	}
	return nil
}

// locate returns the segment that holds the next line, else the first one after
// it, else 0. It passes over exhausted, and those before it.
func (c *Cursor) locate(exhausted uint64) (uint64, error) {
	firsts, err := listSegments(c.dir)
	firsts = slices.DeleteFunc(firsts, func(first uint64) bool { return first <= exhausted })
	if len(firsts) == 0 {
		return 0, err
	}
	later, _ := slices.BinarySearch(firsts, c.after+2)
	return firsts[max(later-1, 0)], nil
}

func (c *Cursor) miss(through uint64, yield func(*Line) bool) bool {
	gap := Line{Number: c.after + 1, Missing: through - c.after}
	c.after = through
	return yield(&gap)
}

// readSegment reports whether the read is done, or must go on in another segment.
func (c *Cursor) readSegment(through uint64, yield func(*Line) bool) (done bool, err error) {
	s, err := openSegment(c.dir, c.segment)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // dropped since we last looked
	} else if err != nil {
		return false, err
	}
	defer s.close()
	for s.position = c.at; c.after < through; {
		h, ok := s.header()
		if !ok {
			return false, s.err
		}
		last := h.first + h.lines - 1
		var text []byte
		if c.after < last {
			text = s.text(h)
		}
		if text == nil {
			// The lines of a damaged block count as missing only at the next sound
			// one. If there is none, a later segment may have taken their numbers.
			if s.skip(h); s.err != nil {
				return false, s.err
			}
			continue
		}
		c.at = s.position
		if lost := min(h.first-1, through); c.after < lost && !c.miss(lost, yield) {
			break
		}
		more := c.readBlock(h, text, min(last, through), yield)
		if c.after == last {
			s.skip(h)
			c.at = s.position
		}
		if !more {
			break
		}
	}
	return true, nil
}

func (c *Cursor) readBlock(h blockHeader, text []byte, through uint64, yield func(*Line) bool) bool {
	line := Line{Time: h.time, Stream: h.stream, inherited: h.level}
	for line.Number = h.first; line.Number <= through; line.Number++ {
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			line.Text, text = text[:end], text[end+1:]
		} else {
			line.Text, line.Partial, text = text, true, nil
		}
		if line.Number > c.after {
			c.after, line.EndsBlock = line.Number, len(text) == 0
			if !yield(&line) {
				return false
			}
		}
		line.inherited = 0
	}
	return true
}

// LastLine returns the number of the last line in dir that can be read.
func LastLine(dir string) (uint64, error) {
	firsts, err := listSegments(dir)
	if len(firsts) == 0 {
		return 0, err
	}
	end, err := findTail(dir, firsts[len(firsts)-1])
	if err != nil {
		return 0, err
	}
	return end.line - 1, nil
}

// LastBefore returns the number of the last line written before t. Where lines
// from t on have been dropped it returns 0, so that a cursor reports them.
func LastBefore(dir string, t time.Time) (uint64, error) {
	firsts, err := listSegments(dir)
	if err != nil {
		return 0, err
	}
	early := func(nanos int64) bool { return time.Unix(0, nanos).Before(t) }
	var starved error
	candidates := sort.Search(len(firsts), func(i int) bool {
		s, err := openSegment(dir, firsts[i])
		if osfile.Starved(err) {
			starved = err // a guess would skip lines
		}
		if err != nil {
			return false // just dropped, or to be reported below
		}
		defer s.close()
		return !early(s.before)
	})
	if candidates == 0 || starved != nil {
		return 0, starved
	}
	s, err := openSegment(dir, firsts[candidates-1])
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer s.close()
	for h, ok := s.header(); ok && early(h.time); h, ok = s.header() {
		s.skip(h)
	}
	return s.line - 1, s.err
}
