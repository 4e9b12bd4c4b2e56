package logfile

import "bytes"

// A Block is consecutive lines that were stored together, or else a range of missing lines.
// It is only valid until the function that received it returns.
type Block struct {
	// First is the number of its first line.
	First uint64
	// Missing, when not zero, says that this many lines from First on were
	// dropped or damaged. The fields below are then unset.
	Missing uint64
	// Time is in Unix nanoseconds.
	Time   int64
	Stream Stream
	// Text is whole lines that each end in "\n", or one piece of a line with no ending.
	Text []byte
	// Levels has the level of each line.
	Levels []Level
}

// ReadBlocks is like [Cursor.ReadWithLevels], but passes on the lines of a stored block together,
// up to maxLines of them at a time.
func (c *Cursor) ReadBlocks(through uint64, maxLines int, yield func(*Block) bool) error {
	if err := c.findOpenMessages(through); err != nil {
		return err
	}
	missing := func(gap *Line) bool {
		c.levels.add(gap)
		return yield(&Block{First: gap.Number, Missing: gap.Missing})
	}
	var block Block
	return c.walk(through, missing, func(h blockHeader, text []byte, last uint64) bool {
		for passed := h.first; passed <= min(c.after, last); passed++ {
			_, text = cutLine(text)
		}
		for c.after < last {
			c.takeLines(&block, h, text, min(last, c.after+uint64(maxLines)))
			text = text[len(block.Text):]
			if !yield(&block) {
				return false
			}
		}
		return true
	})
}

// takeLines moves the cursor on to the line last, and puts the lines that it passes in block.
// They are at the start of text, which is the rest of the stored block with the header h.
func (c *Cursor) takeLines(block *Block, h blockHeader, text []byte, last uint64) {
	*block = Block{First: c.after + 1, Time: h.time, Stream: h.stream, Levels: block.Levels[:0]}
	line := Line{Stream: h.stream, absent: absentFrom(text)}
	if block.First == h.first {
		line.inherited = h.level
	}
	rest := text
	for line.Number = block.First; line.Number <= last; line.Number++ {
		line.Text, rest = cutLine(rest)
		block.Levels = append(block.Levels, c.levels.add(&line))
		line.inherited = 0
	}
	block.Text = text[:len(text)-len(rest)]
	c.after = last
}

// cutLine returns the first line of text without its ending, and what follows that.
func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexByte(text, '\n') //nolint:modernize // bytes.Cut costs one more call for every line
	if end < 0 {
		return text, nil
	}
	return text[:end], text[end+1:]
}
