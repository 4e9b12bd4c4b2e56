package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what must happen.
const patience = 20 * time.Second

// fake is a daemon whose every answer the test writes, so that it can fail at
// an exact point. The tests of cmd/acpd run the client against the real one.
type fake struct {
	t        *testing.T
	requests chan request
	handlers sync.WaitGroup

	mu      sync.Mutex
	refusal http.HandlerFunc // answers in place of the upgrade, when set
	dials   int
	token   string // the last Authorization header
}

// request is a call that waits for the test to answer it.
type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`

	t      *testing.T
	socket *websocket.Conn
}

func newFake(t *testing.T) *fake {
	f := &fake{t: t, requests: make(chan request)}
	t.Cleanup(f.handlers.Wait)
	return f
}

// listen serves until the test ends or stop is called.
func (f *fake) listen(network, address string) (_ net.Addr, stop func()) {
	l, err := net.Listen(network, address)
	if err != nil {
		f.t.Fatal(err)
	}
	server := &http.Server{Handler: f}
	f.handlers.Go(func() { _ = server.Serve(l) })
	stop = func() { _ = server.Close() }
	f.t.Cleanup(stop)
	return l.Addr(), stop
}

// connect returns a fake daemon, and a client of it.
func connect(t *testing.T, opts client.Options) (*fake, *client.Client) {
	f := newFake(t)
	addr, _ := f.listen("tcp", "127.0.0.1:0")
	opts.URL, opts.Token = "ws://"+addr.String(), "secret"
	return f, dial(t, opts)
}

func dial(t *testing.T, opts client.Options) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.handlers.Add(1)
	defer f.handlers.Done()
	f.mu.Lock()
	refusal := f.refusal
	f.dials, f.token = f.dials+1, r.Header.Get("Authorization")
	f.mu.Unlock()
	if r.URL.Path != "/rpc" {
		refusal = http.NotFound
	}
	if refusal != nil {
		refusal(w, r)
		return
	}

	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(4 << 20)
	for {
		_, frame, err := socket.Read(f.t.Context())
		req := request{t: f.t, socket: socket}
		if err != nil || json.Unmarshal(frame, &req) != nil {
			return
		}
		select {
		case f.requests <- req:
		case <-f.t.Context().Done():
		}
	}
}

// refuse turns new connections away, until it is called with status 0.
func (f *fake) refuse(status int, code wire.Code) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal = nil
	if status != 0 {
		f.refusal = func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			if code != 0 {
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":%s}`, marshal(wire.Errorf(code, "go away")))
			}
		}
	}
}

func (f *fake) seen() (dials int, token string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.dials, f.token
}

// expect waits for the next call. Unless params is empty, it must match exactly.
func (f *fake) expect(method, params string) request {
	f.t.Helper()
	select {
	case req := <-f.requests:
		if req.Method != method || params != "" && string(req.Params) != params {
			f.t.Fatalf("got the call %s %s\nwant %s %s", req.Method, req.Params, method, params)
		}
		return req
	case <-time.After(patience):
		f.t.Fatalf("no call of %s came", method)
		return request{}
	}
}

func (r request) reply(result any) request {
	return r.send(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, marshal(result))
}

func (r request) fail(code wire.Code) request {
	return r.send(`{"jsonrpc":"2.0","id":%s,"error":%s}`, r.ID, marshal(wire.Errorf(code, "no")))
}

func (r request) events(events ...wire.Event) request {
	return r.send(`{"jsonrpc":"2.0","method":"events","params":%s}`, marshal(wire.EventBatch{Subscription: "s", Events: events}))
}

func (r request) send(format string, args ...any) request {
	if err := r.socket.Write(context.Background(), websocket.MessageText, fmt.Appendf(nil, format, args...)); err != nil {
		r.t.Errorf("cannot answer %s: %v", r.Method, err)
	}
	return r
}

// crash breaks the connection that the call came on.
func (r request) crash() { _ = r.socket.CloseNow() }

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// async runs f in the background, and returns a function that waits for it.
func async[T any](t *testing.T, f func() (T, error)) func() (T, error) {
	var (
		result T
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		result, err = f()
	}()
	return func() (T, error) {
		t.Helper()
		select {
		case <-done:
		case <-time.After(patience):
			t.Fatal("the call did not return")
		}
		return result, err
	}
}
