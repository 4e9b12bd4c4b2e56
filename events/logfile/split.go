package logfile

import (
	"bytes"
	"unicode/utf8"
)

// A Chunk is whole lines that each end in "\n", or one piece of a line.
type Chunk struct {
	Text []byte
	// Continues, when not zero, says that the first line goes on from an
	// earlier piece, and is that piece's level.
	Continues Level
}

// Partial reports whether the chunk is a piece whose line goes on.
func (c Chunk) Partial() bool { return c.Text[len(c.Text)-1] != '\n' }

func (c Chunk) lines() uint64 {
	lines := uint64(bytes.Count(c.Text, []byte{'\n'}))
	if c.Partial() {
		lines++
	}
	return lines
}

func (c Chunk) blockSize() int64 { return int64(blockHeaderSize + len(c.Text)) }

// A Splitter cuts a stream of bytes into chunks that fit a block. It turns
// "\r\n" and a lone "\r" into "\n", and never cuts inside a character.
type Splitter struct {
	emit func(Chunk)
	// buf has the text of the chunks that were emitted last, and from sent on the unfinished line.
	buf       []byte
	sent      int
	afterCR   bool
	continues Level
}

// NewSplitter returns a splitter that passes its chunks to emit. Their text is valid until the
// next call of [Splitter.Space] or [Splitter.Write].
func NewSplitter(emit func(Chunk)) *Splitter {
	return &Splitter{emit: emit, buf: make([]byte, 0, 4*MaxLine)}
}

// Space returns where to read the stream's next bytes to.
func (s *Splitter) Space() []byte {
	if s.sent > 0 {
		s.buf = append(s.buf[:0], s.held()...)
		s.sent = 0
	}
	return s.buf[len(s.buf):cap(s.buf)]
}

func (s *Splitter) held() []byte { return s.buf[s.sent:] }

// Advance takes n bytes that were read into Space, and emits what is complete.
func (s *Splitter) Advance(n int) {
	searched := s.Held() // what was held has no newline
	added := s.normalize(s.buf[len(s.buf) : len(s.buf)+n])
	s.buf = s.buf[:len(s.buf)+added]
	for ; ; searched = 0 {
		rest := s.held()
		end := searched + bytes.LastIndexByte(rest[searched:min(len(rest), maxText)], '\n') + 1
		if end == searched {
			if len(rest) <= MaxLine {
				return
			}
			end = wholeRunes(rest[:MaxLine])
		}
		s.send(end)
	}
}

// Write takes bytes that are already in memory. It never fails.
func (s *Splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := copy(s.Space(), rest)
		s.Advance(n)
		rest = rest[n:]
	}
	return len(p), nil
}

// Held returns how many bytes of an unfinished line are waiting.
func (s *Splitter) Held() int { return len(s.held()) }

// Flush emits the unfinished line so far, as a piece.
func (s *Splitter) Flush() {
	if end := wholeRunes(s.held()); end > 0 {
		s.send(end)
	}
}

// Close ends the stream, and with it any unfinished line.
func (s *Splitter) Close() {
	if s.Held() > 0 || s.continues != 0 {
		s.buf = append(s.buf, '\n')
		s.send(s.Held())
	}
}

// send emits that many of the bytes that are held.
func (s *Splitter) send(n int) {
	text := s.held()[:n]
	s.sent += n
	c := Chunk{Text: text, Continues: s.continues}
	if !c.Partial() {
		s.continues = 0
	} else if s.continues == 0 {
		s.continues = levelOf(text)
	}
	s.emit(c)
}

// normalize rewrites the line endings of p in place and returns its new length.
func (s *Splitter) normalize(p []byte) int {
	if !s.afterCR && bytes.IndexByte(p, '\r') < 0 {
		return len(p)
	}
	n := 0
	for _, b := range p {
		skip := s.afterCR && b == '\n'
		s.afterCR = b == '\r'
		if s.afterCR {
			b = '\n'
		}
		if !skip {
			p[n] = b
			n++
		}
	}
	return n
}

// wholeRunes returns the length of p, less any incomplete character at its end.
func wholeRunes(p []byte) int {
	for i := len(p) - 1; i >= 0 && i > len(p)-utf8.UTFMax; i-- {
		if utf8.RuneStart(p[i]) {
			if utf8.FullRune(p[i:]) {
				break
			}
			return i
		}
	}
	return len(p)
}
