package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/acpd/acpd/agents/acp"
)

const maxFrame = 32 << 20

// A lineStream carries one message on each line. Unlike the library's own
// streams it answers a bad line and goes on, and it notices a broken output.
type lineStream struct {
	lines  *bufio.Scanner
	hangUp func()

	writing sync.Mutex
	out     *json.Encoder

	mu  sync.Mutex
	err error
}

func newLineStream(in io.Reader, out io.Writer, hangUp func()) *lineStream {
	s := &lineStream{lines: bufio.NewScanner(in), out: json.NewEncoder(out), hangUp: hangUp}
	s.lines.Buffer(nil, maxFrame)
	return s
}

func (s *lineStream) ReadObject(message any) error {
	for s.lines.Scan() {
		line := bytes.TrimSpace(s.lines.Bytes())
		if len(line) == 0 {
			continue
		} else if line[0] == '{' && json.Unmarshal(line, message) == nil {
			return nil
		}
		failure := &acp.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "Invalid request"}
		if !json.Valid(line) {
			failure = &acp.Error{Code: jsonrpc2.CodeParseError, Message: "Parse error"}
		}
		if s.WriteObject(acp.Refusal(json.RawMessage("null"), failure)) != nil {
			break
		}
	}
	if err := s.lines.Err(); err != nil {
		s.fail(fmt.Errorf("cannot read from the client: %w", err))
	}
	return io.EOF // the library would log any other
}

func (s *lineStream) WriteObject(message any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := s.out.Encode(message)
	if err != nil {
		s.fail(fmt.Errorf("cannot write to the client: %w", err))
	}
	return err
}

// Close leaves both files to their owner.
func (*lineStream) Close() error { return nil }

func (s *lineStream) fail(err error) {
	s.mu.Lock()
	s.err = cmp.Or(s.err, err)
	s.mu.Unlock()
	s.hangUp()
}

// failure returns what first broke the stream, or nil.
func (s *lineStream) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}
