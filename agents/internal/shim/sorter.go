package shim

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/acpd/acpd/events/logfile"
)

const maxFrame = 32 << 20

// A sorter sends the lines of a conversing agent's standard output to the spool
// if they are JSON-RPC, and to the log if not.
type sorter struct {
	log   func(logfile.Chunk)
	spool func(stream logfile.Stream, lines []byte)
	// held is the pieces so far of a line that may turn out to be a frame.
	held []byte
}

func unindent(text []byte) []byte { return bytes.TrimLeft(text, " \t") }

// mayBeFrame goes by as much of a line as there is.
func mayBeFrame(line []byte) bool {
	line = unindent(line)
	return len(line) == 0 || line[0] == '{'
}

// isFrame goes by the member jsonrpc, since a JSON log line may well have an id.
func isFrame(line []byte) bool {
	var frame struct{ JSONRPC, ID, Method json.RawMessage }
	return mayBeFrame(line) && json.Unmarshal(line, &frame) == nil &&
		string(frame.JSONRPC) == `"2.0"` && (frame.ID != nil || frame.Method != nil)
}

func (s *sorter) sort(chunk logfile.Chunk) {
	text := chunk.Text
	if chunk.Continues != 0 || chunk.Partial() {
		end := len(text)
		if !chunk.Partial() {
			end = bytes.IndexByte(text, '\n') + 1
		}
		s.piece(logfile.Chunk{Text: text[:end], Continues: chunk.Continues})
		text = text[end:]
	}
	// Neighbours of one kind go on together, so that a burst stays one write.
	start, end, frames := 0, 0, false
	for line := range bytes.Lines(text) {
		if isFrame(line) != frames {
			s.pass(text[start:end], frames)
			start, frames = end, !frames
		}
		end += len(line)
	}
	s.pass(text[start:end], frames)
}

func (s *sorter) pass(lines []byte, frames bool) {
	if len(lines) > 0 && frames {
		s.spool(logfile.Stdout, lines)
	} else if len(lines) > 0 {
		split(lines, s.log)
	}
}

// piece takes a part of a line that was long or slow.
func (s *sorter) piece(c logfile.Chunk) {
	if s.held == nil && c.Continues != 0 || len(unindent(s.held)) == 0 && !mayBeFrame(c.Text) {
		s.pass(s.held, false)
		s.log(c)
		s.held = nil
		return
	}
	s.held = append(s.held, c.Text...)
	switch tooLong := len(bytes.TrimSuffix(s.held, []byte("\n"))) > maxFrame; {
	case tooLong:
		s.pass(s.held, false)
		s.spool(logfile.Stderr, fmt.Appendf(nil, "it sent a frame of more than %d MiB\n", maxFrame>>20))
	case c.Partial():
		return
	default:
		s.pass(s.held, isFrame(s.held))
	}
	s.held = nil
}
