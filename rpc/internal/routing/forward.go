package routing

import (
	"context"
	"errors"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

func (r *Router) requestFor(call Call) nodeRequest {
	return nodeRequest{Call: &ForwardedCall{
		Method: call.Method, Params: call.Params, TokenHolder: call.TokenHolder.Credential(), OnBehalfOf: call.OnBehalfOf,
		Source: call.Source, TraceID: call.TraceID, Via: r.self, InPieces: true,
	}}
}

// Forward has another node carry out a call, and returns the result as the parts of
// its JSON. Before it receives a large result, it calls reserve with the size.
func (r *Router) Forward(ctx context.Context, node string, call Call, reserve events.Reserver) ([][]byte, error) {
	exchange, err := open(ctx, r.fleet, node, r.requestFor(call))
	if err != nil {
		return nil, err
	}
	defer exchange.Close()
	first, err := receiveReply(ctx, exchange)
	if err != nil {
		return nil, err
	}
	if first.Size == 0 {
		return [][]byte{first.Result}, nil
	}
	if err := reserve(ctx, first.Size); err != nil {
		return nil, err
	}
	return receivePieces(ctx, exchange, first.Size)
}

// IsUnanswered reports whether err says that a node did not answer. Any other
// error of a forwarded call is the node's own answer.
func IsUnanswered(err error) bool {
	failure, known := errors.AsType[*wire.Error](err)
	// wire.Unreachable sets this field, to true or false, and nothing else does.
	return known && failure.Data.MayHaveTakenEffect != nil
}

// NodeDidNotAnswer is given the error of a forwarded call for which [IsUnanswered]
// holds, and returns the error for the caller.
func (r *Router) NodeDidNotAnswer(node string, call Call, err error) error {
	r.locations.dropNode(node) // its data may turn up on another node, from a backup
	failure, _ := errors.AsType[*wire.Error](err)
	if *failure.Data.MayHaveTakenEffect && !call.Changes {
		// A call that only reads has no effect to warn of.
		return wire.Unreachable(node, false, "the node %q has fallen silent", node)
	}
	return err
}

// ForwardSubscription has a node carry out a call that opens a subscription.
func (r *Router) ForwardSubscription(ctx context.Context, node string, call Call) (Source, error) {
	exchange, err := open(ctx, r.fleet, node, r.requestFor(call))
	if err != nil {
		return nil, err
	}
	source := &remoteSource{Exchange: exchange}
	if err := receiveInto(ctx, exchange, &source.start); err != nil {
		exchange.Close()
		return nil, err
	}
	return source, nil
}

// A remoteSource is a subscription on another node.
type remoteSource struct {
	Exchange
	start wire.Subscription
}

func (s *remoteSource) Start() wire.Subscription { return s.start }

// Run passes on the events that have arrived together as one batch.
func (s *remoteSource) Run(ctx context.Context, sink events.Sink) error {
	var batch events.Batch
	for {
		event, more, err := s.Receive(ctx)
		if err != nil {
			return err
		}
		ended := len(event) == 0
		if !ended {
			batch.Add(event)
		}
		if len(batch.Joined()) > 0 && (!more || ended) {
			if err := sink(&batch); err != nil {
				return err
			}
			batch.Reset()
		}
		if ended {
			_, err := receiveReply(ctx, s)
			return err
		}
	}
}
