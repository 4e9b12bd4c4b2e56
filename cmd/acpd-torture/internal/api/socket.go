package api

import (
	"context"
	"encoding/json"

	"github.com/coder/websocket"
)

// A Socket is a WebSocket with one call at a time.
type Socket struct {
	conn  *websocket.Conn
	calls int
}

// Connect opens a WebSocket.
func (c *Client) Connect(ctx context.Context, path string) (*Socket, error) {
	//nolint:bodyclose // the library owns the response's body
	conn, _, err := websocket.Dial(ctx, origin+path, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header()})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	return &Socket{conn: conn}, nil
}

// Close drops the connection without a closing handshake.
func (s *Socket) Close() { _ = s.conn.CloseNow() } // it fails only if it is closed already

// Send writes a message.
func (s *Socket) Send(ctx context.Context, m Message) error {
	return s.conn.Write(ctx, websocket.MessageText, Encode(m))
}

// Begin sends a call, and leaves its reply to be received.
func (s *Socket) Begin(ctx context.Context, method string, params any) error {
	s.calls++
	return s.Send(ctx, Request(Encode(s.calls), method, params))
}

// Receive reads the next message.
func (s *Socket) Receive(ctx context.Context) (m Message, err error) {
	_, data, err := s.conn.Read(ctx)
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	return m, err
}

// Call makes a call whose reply is the next message, as even that of a subscription must be.
func (s *Socket) Call(ctx context.Context, method string, params, result any) error {
	if err := s.Begin(ctx, method, params); err != nil {
		return err
	}
	reply, err := s.Receive(ctx)
	if err != nil {
		return err
	} else if reply.Method != "" {
		return &Refusal{Message: "the notification " + reply.Method + " came before the reply"}
	}
	return reply.Outcome(result)
}

// Events reads the next event or batch of events. The lines of a block come as events of their own.
func (s *Socket) Events(ctx context.Context) ([]Event, error) {
	m, err := s.Receive(ctx)
	if err != nil {
		return nil, err
	}
	var params struct {
		Event
		Events []Event `json:"events"`
	}
	if err := json.Unmarshal(m.Params, &params); err != nil || m.Method == "events" {
		return unpackBlocks(params.Events), err
	}
	return unpackBlocks([]Event{params.Event}), nil
}
