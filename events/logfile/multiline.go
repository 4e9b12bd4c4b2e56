package logfile

import (
	"bytes"
	"cmp"

	"github.com/acpd/acpd/config/osfile"
)

// maxMessageSpan is how many lines a log message may span, counting the lines of both streams. It is
// therefore also how far a cursor looks back.
const maxMessageSpan = 1000

// maxExceptionLines is how many lines of any text count as an exception's message, in case its frames
// never come.
const maxExceptionLines = 50

// A logMessage is one or more lines that belong together, such as a line with a level and the indented
// lines below it, or a stack trace. The zero value is no message.
//
// A line must get the same level wherever a reader starts. So whether a line opens a message, and of
// which kind, depends on that line alone, and any other line can only continue the open message or end
// it. The last maxMessageSpan lines therefore decide everything. The one exception is within the first
// maxExceptionLines lines of a trace, where the name of an exception continues the text of the one
// before.
type logMessage struct {
	opened uint64 // the number of its first line
	level  Level
	part   tracePart
	// lastLevel is the level of its latest line, which that line's later pieces share.
	lastLevel Level
}

// A levelContext is what a cursor remembers of the lines that it has passed.
type levelContext struct {
	// through is the last line that has been added.
	through uint64
	// messages holds the open message of each stream.
	messages [2]logMessage
}

// ReadWithLevels is like [Cursor.Read], and also gives the level of each line,
// or 0 for missing lines. A stack trace is an error, lines that continue a
// log message take its level, and every piece of a line has that of the first.
func (c *Cursor) ReadWithLevels(through uint64, yield func(*Line, Level) bool) error {
	if err := c.findOpenMessages(through); err != nil {
		return err
	}
	return c.Read(through, func(line *Line) bool { return yield(line, c.levels.add(line)) })
}

// findOpenMessages looks back for the log messages that are open at the cursor's position, unless the
// cursor knows them or has nothing to read before through.
func (c *Cursor) findOpenMessages(through uint64) error {
	if c.levels.through == c.after || c.after >= through {
		return nil
	}
	var levels levelContext
	err := NewCursor(c.dir, c.after-min(c.after, maxMessageSpan)).Read(c.after, func(line *Line) bool {
		if line.inherited == 0 && hasPrefix(line.Text, "{") {
			levels.messages[line.Stream&1] = logMessage{} // This is all that add would do, after a costly parse.
		} else {
			levels.add(line)
		}
		return true
	})
	if osfile.OutOfDescriptors(err) {
		return err
	}
	if err != nil {
		levels = levelContext{} // Earlier lines that cannot be read must not hide these.
	}
	levels.through = c.after
	c.levels = levels
	return nil
}

// add takes the next line of the log, and returns its level.
func (c *levelContext) add(line *Line) Level {
	if line.Missing > 0 {
		*c = levelContext{through: line.Number + line.Missing - 1}
		return 0
	}
	c.through = line.Number
	m := &c.messages[line.Stream&1]
	if line.Number-m.opened > maxMessageSpan {
		*m = logMessage{}
	}
	if line.inherited != 0 {
		return cmp.Or(m.lastLevel, line.inherited)
	}
	return m.add(line.Number, line.Text, line.absent)
}

// add continues, ends or replaces the message, and returns the level of the line.
func (m *logMessage) add(number uint64, line []byte, absent absentBytes) Level {
	plain := line
	if !absent.escape {
		plain = withoutColors(line)
	}
	text := trimIndent(plain)
	indented := len(text) < len(plain) && !startsWithLabel(text)
	if m.part == inMessage && number-m.opened > maxExceptionLines {
		m.part = inTrace
	}
	if part := opensTrace(text, indented); part != noTrace {
		if m.part == inMessage && part == inTrace && !indented {
			m.lastLevel = Error // Node names the exception below its source, and a message may quote another.
			return Error
		}
		*m = logMessage{opened: number, level: Error, part: part, lastLevel: Error}
		return Error
	}

	stated := statedLevel(line, plain, absent)
	part := m.part
	if part != noTrace {
		part = part.next(text, indented)
	}
	if part == inMessage && stated != 0 && !indented {
		part = noTrace // The program has gone on logging, without printing any frames.
	}
	level := cmp.Or(stated, Info)
	switch {
	case hasPrefix(plain, "{"):
		*m = logMessage{} // A JSON message has only one line.
	case stated != 0 && !indented:
		*m = logMessage{opened: number, level: stated, lastLevel: stated}
	case stated == 0 && isPerlDie(text):
		*m = logMessage{opened: number, level: Error, part: inTrace, lastLevel: Error}
		level = Error
	case part != noTrace:
		m.part = part
		m.lastLevel = Error
	case m.level != 0 && m.part == noTrace && continuesMessage(text, indented):
		level = max(m.level, stated)
		m.lastLevel = level
	default:
		*m = logMessage{}
	}
	if part != noTrace {
		return Error // A level word in a trace is part of its code or its message.
	}
	return level
}

// continuesMessage reports whether a line is indented, or closes a bracket as the last line of a printed object does.
func continuesMessage(text []byte, indented bool) bool {
	if len(text) == 0 {
		return false
	}
	return indented || len(bytes.TrimLeft(text, "}]),;")) == 0
}

// startsWithLabel reports whether text begins with a level in capitals. Some
// loggers align those to the right, so the spaces before one are no indent.
func startsWithLabel(text []byte) bool {
	word := text[:wordLength(text)]
	rest := text[len(word):]
	return namedLevel(word) != 0 && word[len(word)-1] <= 'Z' && hasPrefix(rest, " ") && !hasPrefix(rest, " =")
}

func trimIndent(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
		line = line[1:]
	}
	return line
}
