package rpc

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

const (
	// closeGrace is how long a peer has to answer our close frame.
	closeGrace = time.Second
	// maxCloseReason is fixed by the WebSocket protocol.
	maxCloseReason = 123
)

var frames = sync.Pool{New: func() any { return new([]byte) }}

func (c *conn) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	c.upgrade(w, r, func(socket *Socket) {
		push := func(parts ...[]byte) error {
			frame := frames.Get().(*[]byte)
			defer frames.Put(frame)
			*frame = (*frame)[:0]
			for _, part := range parts {
				*frame = append(*frame, part...)
			}
			return socket.Send(*frame)
		}
		c.sink = func(ctx context.Context, id string, batched bool) events.Sink {
			return eventSink(ctx, id, batched, push)
		}
		c.serve(socket.Receive, socket.Send)
	})
}

// A Socket is a WebSocket that keeps to the daemon's limits, and closes with its connection.
type Socket struct {
	conn *conn
	ws   *websocket.Conn
	// The end of a read's or a write's context drops the connection without a
	// word, so theirs outlasts the connection's by the closing handshake.
	alive context.Context
	// A message is being sent while the two differ.
	begun, sent atomic.Uint64
}

// upgrade runs serve on the request's WebSocket, and then ends the connection.
func (c *conn) upgrade(w http.ResponseWriter, r *http.Request, serve func(*Socket)) {
	// The daemon has one origin check for all routes, so the library's is off.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	ws.SetReadLimit(-1) // Receive has its own, whose close frame names the limit
	alive, drop := context.WithCancel(context.Background())
	socket := &Socket{conn: c, ws: ws, alive: alive}
	var closer sync.WaitGroup
	defer closer.Wait()
	closer.Go(func() {
		socket.keepAlive()
		defer drop()
		defer time.AfterFunc(closeGrace, drop).Stop()
		_ = ws.Close(closeStatus(context.Cause(c.ctx))) // the peer may be gone
	})
	defer c.end(io.EOF)
	serve(socket)
}

// keepAlive pings a quiet connection until it ends, so that no proxy takes it for idle.
func (s *Socket) keepAlive() {
	for tick, quietSince := time.Tick(KeepAliveInterval/2), uint64(0); ; {
		select {
		case <-s.conn.ctx.Done():
			return
		case <-tick:
		}
		// A ping that waited behind a message to a stalled peer would time out, and drop it.
		if sent := s.sent.Load(); sent != quietSince || sent != s.begun.Load() {
			quietSince = sent
			continue
		}
		brief, cancel := context.WithTimeout(s.alive, closeGrace)
		_ = s.ws.Ping(brief) // it is the bytes that count, and not the answer
		cancel()
	}
}

// Send sends a text message, unless it is nil. It is safe for concurrent use.
func (s *Socket) Send(message []byte) error {
	if message == nil {
		return nil
	}
	s.begun.Add(1)
	defer s.sent.Add(1)
	return s.ws.Write(s.alive, websocket.MessageText, message)
}

// Receive returns the next message. It fails once the connection has ended.
func (s *Socket) Receive() ([]byte, error) {
	_, message, err := s.ws.Reader(s.alive)
	if err != nil {
		return nil, err
	}
	limit := s.conn.messageLimit()
	data, err := io.ReadAll(io.LimitReader(message, limit+1))
	if int64(len(data)) > limit {
		err = errTooLarge(limit)
		s.conn.end(err)
	}
	return data, err
}

// closeStatus tells the peer why its connection ends.
func closeStatus(cause error) (websocket.StatusCode, string) {
	status := websocket.StatusInternalError
	switch code := wire.CodeOf(cause); {
	case errors.Is(cause, events.ErrClosed):
		status = websocket.StatusGoingAway
	case code == wire.CodeUnauthenticated:
		status = websocket.StatusPolicyViolation
	case code == wire.CodeLimitExceeded:
		status = websocket.StatusMessageTooBig
	case code == 0:
		return status, ""
	}
	reason := cause.Error()
	return status, strings.ToValidUTF8(reason[:min(len(reason), maxCloseReason)], "")
}
