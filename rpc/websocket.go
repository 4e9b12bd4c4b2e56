package rpc

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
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
	// The daemon has one origin check for all routes, so the library's is off.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	ws.SetReadLimit(-1) // receive has its own, whose close frame names the limit

	// The end of a read's or a write's context drops the connection without a
	// word, so theirs outlasts the connection's by the closing handshake.
	alive, drop := context.WithCancel(context.Background())
	var closer sync.WaitGroup
	defer closer.Wait()
	closer.Go(func() {
		<-c.ctx.Done()
		defer drop()
		defer time.AfterFunc(closeGrace, drop).Stop()
		_ = ws.Close(closeStatus(context.Cause(c.ctx))) // the peer may be gone
	})

	send := func(message []byte) error {
		if message == nil {
			return nil
		}
		return ws.Write(alive, websocket.MessageText, message)
	}
	c.push = func(parts ...[]byte) error {
		frame := frames.Get().(*[]byte)
		defer frames.Put(frame)
		*frame = (*frame)[:0]
		for _, part := range parts {
			*frame = append(*frame, part...)
		}
		return send(*frame)
	}
	c.serve(func() ([]byte, error) {
		_, message, err := ws.Reader(alive)
		if err != nil {
			return nil, err
		}
		limit := c.messageLimit()
		data, err := io.ReadAll(io.LimitReader(message, limit+1))
		if int64(len(data)) > limit {
			err = errTooLarge(limit)
			c.end(err)
		}
		return data, err
	}, send)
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
