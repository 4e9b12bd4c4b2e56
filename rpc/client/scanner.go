package client

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf8"

	"github.com/acpd/acpd/config/wire"
)

// scanner reads log lines several times faster than encoding/json, which would
// otherwise be what limits a follower. It knows only compact JSON and the
// fields of a LogLine and a LogBlock. Its methods report false on anything else, and the
// caller then leaves that event, or the whole message, to encoding/json.
type scanner struct {
	rest []byte
	// Neighbouring lines mostly differ in number and message alone, so the
	// other fields are decoded only when they change.
	prev     wire.Event
	prevLine wire.LogLine
	prevTime []byte

	unescaped []byte // is reused for each string with escapes
}

func (s *scanner) events(dst *[]wire.Event) bool {
	return s.sequence('[', ']', func() bool {
		start := s.rest
		if s.logLine() {
			e := s.prev
			e.LogLine = new(s.prevLine)
			*dst = append(*dst, e)
			return true
		}
		s.rest = start
		var e wire.Event
		ok := s.logBlock(&e)
		if !ok {
			s.rest = start
			ok = s.value(&e)
		}
		*dst = append(*dst, e)
		return ok
	})
}

// logLine reads an event into prev and prevLine. It must have every field but
// the node, or it would inherit one from the line before.
func (s *scanner) logLine() bool {
	const all = 1<<8 - 1
	seen, hasNode := 0, false
	ok := s.object(func(key []byte) bool {
		switch string(key) {
		case "node":
			hasNode = true
			return s.string(&s.prev.Node)
		case "type":
			seen |= 1 << 0
			return s.string((*string)(&s.prev.Type))
		case "agent_id":
			seen |= 1 << 1
			return s.string(&s.prev.AgentID)
		case "time":
			seen |= 1 << 2
			return s.time()
		case "line":
			seen |= 1 << 3
			return s.uint(&s.prevLine.Line)
		case "stream":
			seen |= 1 << 4
			return s.string(&s.prevLine.Stream)
		case "level":
			seen |= 1 << 5
			return s.string((*string)(&s.prevLine.Level))
		case "message":
			seen |= 1 << 6
			return s.string(&s.prevLine.Message)
		case "partial":
			seen |= 1 << 7
			return s.bool(&s.prevLine.Partial)
		}
		return false
	})
	if !hasNode {
		s.prev.Node = ""
	}
	return ok && seen == all
}

func (s *scanner) logBlock(e *wire.Event) bool {
	return s.object(func(key []byte) bool {
		switch string(key) {
		case "type":
			return s.string((*string)(&e.Type)) && e.Type == wire.EventLogBlock
		case "agent_id":
			return s.string(&e.AgentID)
		case "time":
			text, ok := s.literal()
			return ok && e.Time.UnmarshalText(text) == nil
		case "block":
			e.Block = new(wire.LogBlock)
			return s.block(e.Block)
		}
		return false
	})
}

func (s *scanner) block(block *wire.LogBlock) bool {
	return s.object(func(key []byte) bool {
		switch string(key) {
		case "line":
			return s.uint(&block.Line)
		case "stream":
			return s.string(&block.Stream)
		case "levels":
			return s.string(&block.Levels)
		case "text":
			return s.string(&block.Text)
		}
		return false
	})
}

// object calls field with each key, to read the value that follows.
func (s *scanner) object(field func(key []byte) bool) bool {
	return s.sequence('{', '}', func() bool {
		key, ok := s.literal()
		return ok && s.accept(':') && field(key)
	})
}

func (s *scanner) sequence(open, end byte, item func() bool) bool {
	if !s.accept(open) {
		return false
	}
	if s.accept(end) {
		return true
	}
	for item() {
		if !s.accept(',') {
			return s.accept(end)
		}
	}
	return false
}

func (s *scanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// literal reads a string that has no escapes, and reads nothing otherwise.
func (s *scanner) literal() ([]byte, bool) {
	rest := s.rest
	if len(rest) == 0 || rest[0] != '"' {
		return nil, false
	}
	for i := 1; i < len(rest) && rest[i] != '\\'; i++ {
		if rest[i] == '"' {
			s.rest = rest[i+1:]
			return rest[1:i], true
		}
	}
	return nil, false
}

// string copies its value, so that an event does not keep the whole message in memory.
func (s *scanner) string(dst *string) bool {
	if text, ok := s.literal(); ok {
		if *dst != string(text) {
			*dst = string(text)
		}
		return true
	}
	if len(s.rest) == 0 || s.rest[0] != '"' {
		return false
	}
	return s.escapedString(dst)
}

// escapedString reads the string that comes next, a run between two escapes at a time.
func (s *scanner) escapedString(dst *string) bool {
	const longestEscape = len(`\u0000`)
	s.unescaped = s.unescaped[:0]
	for rest := s.rest[len(`"`):]; ; {
		run, _, _ := bytes.Cut(rest, []byte(`\`))
		if end := bytes.IndexByte(run, '"'); end >= 0 {
			s.unescaped = append(s.unescaped, run[:end]...)
			*dst = string(s.unescaped)
			s.rest = rest[end+len(`"`):]
			return true
		}
		rest = rest[len(run):]
		// Go's escapes mean what JSON's do. The two that it lacks, \/ and surrogate pairs, are errors.
		escape := string(rest[:min(len(rest), longestEscape)])
		r, _, tail, err := strconv.UnquoteChar(escape, '"')
		if err != nil {
			return false
		}
		s.unescaped = utf8.AppendRune(append(s.unescaped, run...), r)
		rest = rest[len(escape)-len(tail):]
	}
}

func (s *scanner) time() bool {
	text, ok := s.literal()
	if !ok || (s.prevTime != nil && bytes.Equal(text, s.prevTime)) {
		return ok
	}
	if s.prev.Time.UnmarshalText(text) != nil {
		s.prevTime = nil
		return false
	}
	s.prevTime = text
	return true
}

func (s *scanner) uint(dst *uint64) bool {
	const safeDigits = 19 // more might overflow
	var n uint64
	i := 0
	for ; i < min(len(s.rest), safeDigits) && '0' <= s.rest[i] && s.rest[i] <= '9'; i++ {
		n = 10*n + uint64(s.rest[i]-'0')
	}
	*dst = n
	s.rest = s.rest[i:]
	return i > 0
}

func (s *scanner) bool(dst *bool) bool {
	if rest, ok := bytes.CutPrefix(s.rest, []byte("false")); ok {
		s.rest = rest
		*dst = false
		return true
	}
	s.rest, *dst = bytes.CutPrefix(s.rest, []byte("true"))
	return *dst
}

func (s *scanner) skip() bool {
	_, ok := s.literal()
	return ok || s.value(new(json.RawMessage))
}

// value hands the next value to encoding/json.
func (s *scanner) value(dst any) bool {
	dec := json.NewDecoder(bytes.NewReader(s.rest))
	if dec.Decode(dst) != nil {
		return false
	}
	s.rest = s.rest[dec.InputOffset():]
	return true
}
