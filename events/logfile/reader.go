package logfile

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
)

// A Line is a stored line or a piece of one, or else a range of missing lines.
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

	// inherited is the level of the line's first piece if this is a later piece, and otherwise zero.
	inherited Level
	absent    absentBytes
}

// A Cursor reads a log forwards. Between reads it holds no descriptor and no
// buffer, so a reader that stalls costs nothing.
type Cursor struct {
	dir     string
	after   uint64
	segment uint64   // the segment to read next, or 0 to look it up
	at      position // within segment
	levels  levelContext
}

// NewCursor returns a cursor on the lines in dir after the given one.
func NewCursor(dir string, after uint64) *Cursor {
	return &Cursor{dir: dir, after: after}
}

// After returns the last line that the cursor has passed.
func (c *Cursor) After() uint64 { return c.after }

// Skip moves the cursor on to after a line, without reading.
func (c *Cursor) Skip(through uint64) {
	c.after = max(c.after, through)
	c.segment = 0
}

// Read passes the lines up to through to yield, and stops early after one for
// which yield returns false. The writer must have reported through as written:
// whatever is absent up to there counts as missing.
func (c *Cursor) Read(through uint64, yield func(*Line) bool) error {
	return c.walk(through, yield, func(h blockHeader, text []byte, last uint64) bool {
		return c.readBlock(h, text, last, yield)
	})
}

// A blockReader moves its cursor over the lines of an intact block, up to the line last. It returns
// false to stop the read, which it may do before that line.
type blockReader func(h blockHeader, text []byte, last uint64) bool

// walk passes the blocks that have the lines up to through to read, and each range of missing lines to missing.
func (c *Cursor) walk(through uint64, missing func(*Line) bool, read blockReader) error {
	var exhausted uint64
	for c.after < through {
		if c.segment == 0 {
			var err error
			c.segment, err = c.locate(exhausted)
			if err != nil {
				return err
			}
			c.at = position{offset: segmentHeaderSize, line: c.segment}
			resumeAfter := c.segment - 1
			if c.segment == 0 || through < resumeAfter {
				// The gap may continue in the next read.
				resumeAfter = through
				c.segment = 0
			}
			if c.after < resumeAfter && !c.reportMissing(resumeAfter, missing) {
				return nil
			}
			continue
		}
		if done, err := c.readSegment(through, missing, read); done || err != nil {
			return err
		}
		exhausted = c.segment
		c.segment = 0
	}
	return nil
}

// locate returns the segment that holds the next line. If there is none it returns the first later
// segment, or else 0. It ignores the segment exhausted and those before it.
func (c *Cursor) locate(exhausted uint64) (uint64, error) {
	firsts, err := listSegments(c.dir)
	firsts = slices.DeleteFunc(firsts, func(first uint64) bool { return first <= exhausted })
	if len(firsts) == 0 {
		return 0, err
	}
	later, _ := slices.BinarySearch(firsts, c.after+2)
	return firsts[max(later-1, 0)], nil
}

// reportMissing moves the cursor past lines that cannot be read, and returns what yield says to them.
func (c *Cursor) reportMissing(through uint64, yield func(*Line) bool) bool {
	gap := Line{Number: c.after + 1, Missing: through - c.after}
	c.after = through
	return yield(&gap)
}

// readSegment reports whether the read is done, or must go on in another segment.
func (c *Cursor) readSegment(through uint64, missing func(*Line) bool, read blockReader) (done bool, err error) {
	s, err := openSegment(c.dir, c.segment)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // dropped since we last looked
	}
	if err != nil {
		return false, err
	}
	defer s.close()
	s.position = c.at
	for c.after < through {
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
			// The lines of a damaged block count as missing only at the next intact
			// one. If there is none, a later segment may have taken their numbers.
			s.skip(h)
			if s.err != nil {
				return false, s.err
			}
			continue
		}
		c.at = s.position
		if lost := min(h.first-1, through); c.after < lost && !c.reportMissing(lost, missing) {
			break
		}
		more := read(h, text, min(last, through))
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
			line.Text = text
			line.Partial = true
			text = nil
		}
		if line.Number > c.after {
			c.after = line.Number
			line.EndsBlock = len(text) == 0
			if !yield(&line) {
				return false
			}
		}
		line.inherited = 0
	}
	return true
}
