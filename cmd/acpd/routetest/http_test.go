package routetest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/acpd/acpd/cmd/internal/harness"
)

func (c caller) request(method, path string, body any) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(c.Context(), harness.Patience)
	c.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, c.daemon.HTTP(path), strings.NewReader(encode(body)))
	if err != nil {
		return nil, err
	}
	r.Header = c.header.Clone()
	r.Header.Set("Content-Type", "application/json")
	return http.DefaultClient.Do(r)
}

// An answer is a whole response.
type answer struct {
	doc
	status int
	header http.Header
	body   string
}

func (c caller) read(response *http.Response) answer {
	c.Helper()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.check(err)
	return answer{parse(string(body)), response.StatusCode, response.Header, string(body)}
}

func (c caller) fetch(method, path string, body any) answer {
	c.Helper()
	response, err := c.request(method, path, body)
	c.check(err)
	return c.read(response)
}

func (c caller) post(path string, body any) answer {
	c.Helper()
	return c.fetch(http.MethodPost, path, body)
}

// call calls a method of the table.
func (c caller) call(method string, params obj) answer {
	c.Helper()
	return c.post("/rpc", rpc(method, params))
}

func rpc(method string, params obj) obj {
	return obj{"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
}

// refused checks the status and the message of a refusal, which is always JSON.
func (c caller) refused(a answer, status int, message string) {
	c.Helper()
	c.equal("the status of "+a.body, a.status, status)
	c.equal("Content-Type", a.header.Get("Content-Type"), "application/json")
	c.mentions(a.text("error"), message)
}

// An event is a server-sent event, or a comment.
type event struct{ name, id, data, comment string }

func (e event) text(path string) string { return parse(e.data).text(path) }

// A stream reads events, and fails on any line that does not belong in one.
type stream struct {
	caller
	response *http.Response
	lines    *bufio.Reader
}

func (c caller) stream(path string, body any) *stream {
	c.Helper()
	response, err := c.request(http.MethodPost, path, body)
	c.check(err)
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		c.Fatalf("no stream: %+v", c.read(response))
	}
	s := &stream{c, response, bufio.NewReader(response.Body)}
	c.Cleanup(s.hangUp)
	return s
}

func (s *stream) hangUp() { s.response.Body.Close() }

func (s *stream) next() (e event, err error) {
	s.Helper()
	fields := map[string]*string{"event": &e.name, "id": &e.id, "data": &e.data, "": &e.comment}
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil || line == "\n" {
			return e, err
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		if fields[name] == nil || strings.Contains(line, "\r") {
			s.Fatalf("a stray line: %q", line)
		}
		*fields[name], fields[name] = value, nil
	}
}

// until returns the events up to one that has the text.
func (s *stream) until(text string) (events []event) {
	s.Helper()
	for {
		e, err := s.next()
		s.check(err)
		if events = append(events, e); strings.Contains(e.data, text) {
			return events
		}
	}
}

// rest returns the events up to a proper end, without comments.
func (s *stream) rest() []event {
	s.Helper()
	for events := []event{}; ; {
		e, err := s.next()
		if errors.Is(err, io.EOF) {
			return events
		} else if s.check(err); e.comment == "" {
			events = append(events, e)
		}
	}
}

// brokenOff checks that the stream ends in a way that no client takes for a proper end.
func (s *stream) brokenOff() {
	s.Helper()
	if _, err := io.Copy(io.Discard, s.lines); err == nil || errors.Is(err, context.DeadlineExceeded) {
		s.Errorf("the stream was not broken off: %v", err)
	}
}
