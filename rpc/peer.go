package rpc

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"slices"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/rpc/auth"
)

// A peerRequest is what one node asks of another. One of its fields is set.
//
// The answer is a [peerReply]. For a call that opens a subscription, a message for
// each event follows, and if that ends, an empty message and a reply that says why.
type peerRequest struct {
	Call     *peerCall `json:"call,omitempty"`
	Find     *search   `json:"find,omitempty"`
	Describe bool      `json:"describe,omitempty"`
}

// A peerCall is a call, and all that its connection knew of the caller.
type peerCall struct {
	Method     string          `json:"method"`
	Params     json.RawMessage `json:"params,omitempty"`
	Caller     auth.Credential `json:"caller"`
	OnBehalfOf string          `json:"on_behalf_of,omitempty"`
	Source     string          `json:"source"`
	TraceID    string          `json:"trace_id,omitempty"`
	Via        string          `json:"via"`
}

type peerReply[R any] struct {
	Result R           `json:"result,omitempty"`
	Error  *wire.Error `json:"error,omitempty"`
}

func encodeReply(result any, failure *wire.Error) []byte {
	data, err := json.Marshal(peerReply[any]{result, failure})
	if err != nil {
		return encodeReply(nil, wire.Errorf(wire.CodeInternal, "cannot encode the result: %v", err))
	}
	return data
}

// Answer carries out another node's request, until ctx ends. It returns the
// answer's last message, and gives any before that to send.
func (s *Server) Answer(ctx context.Context, request []byte, send func(iter.Seq[[]byte]) error) []byte {
	s.serving.RLock()
	defer s.serving.RUnlock()
	var r peerRequest
	switch err := json.Unmarshal(request, &r); {
	case s.closing.Err() != nil:
		return encodeReply(nil, wire.Unreachable(s.Node, false, "the node %q is shutting down", s.Node))
	case err != nil:
	case r.Describe:
		return encodeReply(s.Describe(), nil)
	case r.Find != nil:
		return encodeReply(s.find(*r.Find), nil)
	case r.Call != nil && s.methods[r.Call.Method] != nil:
		return s.answerCall(ctx, r.Call, send)
	}
	return encodeReply(nil, wire.Unreachable(s.Node, false, "the node %q runs acpd %s, which does not know this request: upgrade it", s.Node, s.Version))
}

// answerCall dispatches a forwarded call like any other, on a connection of its own.
func (s *Server) answerCall(ctx context.Context, r *peerCall, send func(iter.Seq[[]byte]) error) []byte {
	caller, err := s.Keyring.Accept(r.Caller)
	if err != nil {
		return encodeReply(nil, Failure(err))
	}
	conn := s.newConn(caller, r.TraceID)
	defer conn.end(io.EOF)
	defer context.AfterFunc(ctx, func() { conn.end(io.EOF) })()
	conn.source, conn.onBehalfOf, conn.via = r.Source, r.OnBehalfOf, r.Via
	conn.sink = func(context.Context, string, bool) events.Sink {
		return func(b *events.Batch) error { return send(b.All()) }
	}
	c := &call{Server: s, ctx: conn.ctx, conn: conn, method: s.methods[r.Method], caller: caller, here: true}
	result, failure := s.dispatch(c, r.Params)
	if failure != nil && s.closing.Err() != nil && failure.Code == wire.CodeUnavailable {
		failure = wire.Unreachable(s.Node, c.method.is(changes), "the node %q is shutting down", s.Node)
	}
	if c.afterReply == nil {
		return encodeReply(result, failure)
	}
	_ = send(slices.Values([][]byte{encodeReply(result, nil)})) // it fails only once ctx has ended
	c.afterReply()
	conn.work.Wait()
	if cause := context.Cause(conn.ctx); s.closing.Err() != nil {
		failure = wire.Unreachable(s.Node, false, "the node %q is shutting down", s.Node)
	} else if cause != nil {
		failure = Failure(cause)
	}
	return append([]byte("\n"), encodeReply(nil, failure)...)
}

// ask sends a request that has one reply.
func ask[R any](ctx context.Context, fleet Fleet, node string, request peerRequest) (R, error) {
	result, exchange, err := begin[R](ctx, fleet, node, request)
	if err == nil {
		exchange.Close()
	}
	return result, err
}

// begin sends a request, and reads its reply. Unless it fails, the exchange must be closed.
func begin[R any](ctx context.Context, fleet Fleet, node string, request peerRequest) (result R, exchange Exchange, err error) {
	encoded, err := json.Marshal(request)
	if err == nil {
		exchange, err = fleet.Open(ctx, node, encoded)
	}
	if err != nil {
		return result, nil, err
	}
	if result, err = receiveReply[R](ctx, exchange); err != nil {
		exchange.Close()
	}
	return result, exchange, err
}

func receiveReply[R any](ctx context.Context, exchange Exchange) (R, error) {
	var reply peerReply[R]
	message, _, err := exchange.Receive(ctx)
	if err == nil {
		err = json.Unmarshal(message, &reply)
	}
	if reply.Error != nil {
		err = reply.Error
	}
	return reply.Result, err
}

// A peerSource is a subscription on another node.
type peerSource struct {
	Exchange
	start wire.Subscription
}

func (p peerSource) Start() wire.Subscription { return p.start }

func (p peerSource) Run(ctx context.Context, sink events.Sink) error {
	var batch events.Batch
	for {
		event, more, err := p.Receive(ctx)
		if err != nil {
			return err
		} else if len(event) > 0 {
			batch.Add(event)
		}
		if len(batch.Joined()) > 0 && (!more || len(event) == 0) {
			if err := sink(&batch); err != nil {
				return err
			}
			batch.Reset()
		}
		if len(event) == 0 {
			_, err := receiveReply[wire.Empty](ctx, p)
			return err
		}
	}
}
