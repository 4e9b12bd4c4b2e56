package rpc

import (
	"context"
	"iter"
	"slices"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/internal/routing"
	"github.com/acpd/acpd/rpc/internal/transport"
)

// Answer carries out another node's request, until ctx ends. It returns the last
// message of the answer, and gives any before that to send.
func (s *Server) Answer(ctx context.Context, request []byte, send func(iter.Seq[[]byte]) error) (last []byte) {
	closed := s.transport.Track(func() { last = s.router.Answer(ctx, nodeDispatcher{s}, request, send) })
	if closed != nil {
		return routing.ErrorMessage(s.errShuttingDown(false))
	}
	return last
}

func (s *Server) errShuttingDown(mayHaveTakenEffect bool) *wire.Error {
	return wire.Unreachable(s.options.Node, mayHaveTakenEffect, "the node %q is shutting down", s.options.Node)
}

// nodeDispatcher is the [routing.Dispatcher], for the calls that other nodes forward.
type nodeDispatcher struct{ server *Server }

func (n nodeDispatcher) HasMethod(name string) bool { return n.server.methods[name] != nil }

// AnswerCall dispatches a forwarded call like any other, on a connection of its own.
func (n nodeDispatcher) AnswerCall(ctx context.Context, call *routing.ForwardedCall, send func(iter.Seq[[]byte]) error) []byte {
	s := n.server
	tokenHolder, err := s.options.Keyring.Accept(call.TokenHolder)
	if err != nil {
		return routing.ErrorMessage(Failure(err))
	}
	conn := s.transport.NewConn(tokenHolder, transport.Origin{Source: call.Source, TraceID: call.TraceID, Via: call.Via, OnBehalfOf: call.OnBehalfOf})
	defer conn.Close()
	stop := conn.EndWith(ctx)
	defer stop()
	conn.SendEventsTo(send)
	resources := conn.NewCall()
	defer resources.Release()

	d := s.newDispatch(conn.Context(), resources, s.methods[call.Method], call.Params)
	d.routed = true
	result, failure := d.run()
	if failure != nil {
		if failure.Code == wire.CodeUnavailable && s.transport.Closing() {
			failure = s.errShuttingDown(d.method.changes)
		}
		return routing.ErrorMessage(failure)
	}
	sendOne := func(message []byte) error { return send(slices.Values([][]byte{message})) }
	if d.decoded.streams {
		return n.streamEvents(resources, result, sendOne)
	}
	encoded, err := d.encode(result)
	if err != nil {
		return routing.ErrorMessage(wire.Unreachable(s.options.Node, d.method.changes, "the node %q could not send its result (%v)", s.options.Node, err))
	}
	if !call.InPieces || encoded.Size() <= transport.PieceBytes {
		return routing.ResultMessage(encoded)
	}
	_ = resources.SendToNode(routing.SizeMessage(encoded.Size()), encoded, sendOne) // if it fails, the other node finds pieces missing
	return nil
}

// streamEvents sends the start of a subscription, waits while its events are sent, and says why it ended.
func (n nodeDispatcher) streamEvents(resources *transport.CallResources, start result, send func([]byte) error) []byte {
	encoded, _ := start.encode()             // plain data
	_ = send(routing.ResultMessage(encoded)) // it fails only once the other node has gone, which ends the connection
	resources.ReplySent()
	resources.Wait()
	if n.server.transport.Closing() {
		return routing.EndMessages(n.server.errShuttingDown(false))
	}
	if why := context.Cause(resources.Context()); why != nil {
		return routing.EndMessages(Failure(why))
	}
	return routing.EndMessages(nil)
}
