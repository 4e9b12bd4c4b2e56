package apitest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// A message is a reply or a notification.
type message struct {
	ID, Result, Params json.RawMessage
	Method             string
	Error              *wire.Error
}

// outcome is "ok", or the error's data.reason.
func (m message) outcome() string {
	if m.Error != nil {
		return m.Error.Data.Reason
	}
	return "ok"
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatalf("%v in %.500q", err, data)
	}
	return v
}

// request encodes a call. Params are an obj, raw JSON in a string, or nil.
func request(id int, method string, params any) string {
	if text, ok := params.(string); ok {
		params = json.RawMessage(text)
	}
	data, err := json.Marshal(obj{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	if err != nil {
		panic(err)
	}
	return string(data)
}

func batch(calls ...string) string { return "[" + strings.Join(calls, ",") + "]" }

// A peer is one WebSocket, read only when the test asks.
type peer struct {
	t  *testing.T
	ws *websocket.Conn
	// heard is everything received, and backlog the notifications that came ahead of a reply.
	heard   strings.Builder
	backlog []message
	lastID  int
}

func patiently(t *testing.T) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.Context(), harness.Patience)
}

// bearer returns the headers for a token, if there is one, and further names and values.
func bearer(token string, more ...string) http.Header {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(more); i += 2 {
		header.Set(more[i], more[i+1])
	}
	return header
}

// handshake returns the HTTP status, and a peer if that is 101.
func handshake(t *testing.T, url string, options websocket.DialOptions) (*peer, int) {
	t.Helper()
	ctx, cancel := patiently(t)
	defer cancel()
	ws, response, err := websocket.Dial(ctx, url, &options) //nolint:bodyclose // Dial sees to it
	if response == nil {
		t.Fatal(err)
	} else if err != nil {
		return nil, response.StatusCode
	}
	ws.SetReadLimit(-1)
	t.Cleanup(func() { _ = ws.CloseNow() })
	return &peer{t: t, ws: ws}, response.StatusCode
}

func dial(t *testing.T, d *harness.Daemon, token string, headers ...string) *peer {
	t.Helper()
	p, status := handshake(t, d.URL, websocket.DialOptions{HTTPHeader: bearer(token, headers...)})
	if p == nil {
		t.Fatalf("the handshake got HTTP %d", status)
	}
	return p
}

func (p *peer) send(text string) {
	p.t.Helper()
	ctx, cancel := patiently(p.t)
	defer cancel()
	expect.OK(p.t, p.ws.Write(ctx, websocket.MessageText, []byte(text)))
}

func (p *peer) read() []byte {
	p.t.Helper()
	ctx, cancel := patiently(p.t)
	defer cancel()
	_, data, err := p.ws.Read(ctx)
	expect.OK(p.t, err)
	p.heard.Write(data)
	return data
}

func (p *peer) next() message {
	p.t.Helper()
	return decode[message](p.t, p.read())
}

// closed checks that the daemon closes the connection, with nothing more said, and why.
func (p *peer) closed(status websocket.StatusCode, reason string) {
	p.t.Helper()
	ctx, cancel := patiently(p.t)
	defer cancel()
	_, data, err := p.ws.Read(ctx)
	if end, ok := errors.AsType[websocket.CloseError](err); !ok || end.Code != status || !strings.Contains(end.Reason, reason) {
		p.t.Errorf("got %.200q, %v; want close %d with %q", data, err, status, reason)
	}
}

func (p *peer) call(method string, params any) message {
	p.t.Helper()
	p.lastID++
	p.send(request(p.lastID, method, params))
	for {
		m := p.next()
		if string(m.ID) == strconv.Itoa(p.lastID) {
			return m
		} else if m.ID != nil {
			p.t.Fatalf("%s got another call's reply: %+v", method, m)
		}
		p.backlog = append(p.backlog, m)
	}
}

// ok makes a call that must succeed.
func (p *peer) ok(method string, params any) json.RawMessage {
	p.t.Helper()
	m := p.call(method, params)
	if m.Error != nil {
		p.t.Fatalf("%s %v: %v", method, params, m.Error)
	}
	return m.Result
}

// refused makes a call that must fail for a reason, and returns the error's text.
func (p *peer) refused(reason, method string, params any) string {
	p.t.Helper()
	m := p.call(method, params)
	if m.outcome() != reason {
		p.t.Fatalf("%s %v: got %s (%v), want %s", method, params, m.outcome(), m.Error, reason)
	}
	return m.Error.Error()
}

func result[T any](p *peer, method string, params any) T {
	p.t.Helper()
	return decode[T](p.t, p.ok(method, params))
}

// start returns the id of a new agent.
func (p *peer) start(params obj) string {
	p.t.Helper()
	return result[wire.Status](p, "start", params).AgentID
}

// finish returns the id of a new agent, once it has ended.
func (p *peer) finish(params obj) string {
	p.t.Helper()
	id := p.start(params)
	p.ok("wait", obj{"agent_id": id})
	return id
}

func (p *peer) token(params obj) string {
	p.t.Helper()
	return result[wire.NewToken](p, "token.create", params).Token
}

func (p *peer) notification() (m message) {
	p.t.Helper()
	if len(p.backlog) == 0 {
		return p.next()
	}
	m, p.backlog = p.backlog[0], p.backlog[1:]
	return m
}

// eventsUntil returns events up to the first that is last, which it includes.
func (p *peer) eventsUntil(last func(wire.Event) bool) (events []wire.Event) {
	p.t.Helper()
	for len(events) == 0 || !last(events[len(events)-1]) {
		events = append(events, decode[wire.Event](p.t, p.notification().Params))
	}
	return events
}

func endOf(agentID string) func(wire.Event) bool {
	return func(e wire.Event) bool { return e.AgentID == agentID && e.StateChange != nil && e.NewState.Final() }
}

// A response is an HTTP response that has been read.
type response struct {
	status int
	header http.Header
	body   []byte
}

func fetch(t *testing.T, method, url string, header http.Header, body io.Reader) response {
	t.Helper()
	ctx, cancel := patiently(t)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	expect.OK(t, err)
	req.Header = header
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	res, err := transport.RoundTrip(req)
	expect.OK(t, err)
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	expect.OK(t, err)
	return response{res.StatusCode, res.Header, data}
}

func post(t *testing.T, d *harness.Daemon, token, body string, headers ...string) response {
	t.Helper()
	return fetch(t, http.MethodPost, d.HTTP("/rpc"), bearer(token, headers...), strings.NewReader(body))
}

// is checks a response's status and the outcome in its body, which it returns.
func (r response) is(t *testing.T, status int, outcome string) message {
	t.Helper()
	m := decode[message](t, r.body)
	if r.status != status || m.outcome() != outcome {
		t.Errorf("got %d %.300s, want %d %s", r.status, r.body, status, outcome)
	}
	return m
}
