package rpc

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/acpd/acpd/config/wire"
)

// route returns the node that is to carry out a call. That node checks the
// caller's rights, so until then they only decide what the caller may learn.
func (c *call) route(inv invocation) (string, error) {
	if c.here || inv.fleet && inv.node == "" {
		return c.Node, nil
	} else if inv.fleet {
		return "", invalidParams("give node or fleet, not both")
	}
	if inv.node != "" && inv.node != wire.NodeAuto && inv.node != c.Node {
		if err := c.checkMember(inv.node); err != nil {
			return "", err
		}
	}
	if c.Fleet == nil {
		return c.Node, nil
	}
	acting := *c
	_ = acting.actFor(inv.principal(c.conn)) // the node that has the call refuses it
	switch work := placementOf(inv.params, acting.caller.Name); {
	case inv.target != target{} && (inv.node == "" || inv.node == wire.NodeAuto):
		return c.locate(inv, acting.scope())
	case work != nil && inv.target == target{}:
		return c.place(inv.node, *work, acting.caller)
	case inv.node == wire.NodeAuto:
		return "", invalidParams("%s needs a node's name, and not %q", c.method.Name, wire.NodeAuto)
	case inv.node != "":
		return inv.node, nil
	}
	return c.Node, nil
}

// request returns a call of the same caller's, for another node.
func (c *call) request(params json.RawMessage) peerRequest {
	return peerRequest{Call: &peerCall{
		Method: c.method.Name, Params: params, Caller: c.conn.caller.Load().Credential(), OnBehalfOf: c.conn.onBehalfOf,
		Source: c.conn.source, TraceID: c.conn.traceID, Via: c.Node,
	}}
}

// forwarded is another node's result, which stays encoded.
type forwarded struct{ json.RawMessage }

// forward has another node carry out a call.
func (c *call) forward(node string, inv invocation) (result any, err error) {
	if batched, streams := inv.streams(); streams {
		result, err = c.stream(batched, func() (Source, error) { return c.subscribeAt(c.ctx, node, inv.encoded) })
	} else {
		result, err = ask[forwarded](c.ctx, c.Fleet, node, c.request(inv.encoded))
	}
	failure, known := errors.AsType[*wire.Error](err)
	if !known || failure.Data.MayHaveTakenEffect == nil {
		c.auditedElsewhere = true
		return result, err
	} else if c.ctx.Err() != nil {
		return nil, c.ctx.Err() // it is the caller that has gone
	}
	c.locations.drop(node) // its data may turn up on another, from a backup
	if c.lane != nil {
		c.lane.silences.Add(1)
	}
	if *failure.Data.MayHaveTakenEffect && !c.method.is(changes) {
		err = wire.Unreachable(node, false, "the node %q has fallen silent", node)
	}
	return result, err
}

func (c *call) subscribeAt(ctx context.Context, node string, params json.RawMessage) (Source, error) {
	start, exchange, err := begin[wire.Subscription](ctx, c.Fleet, node, c.request(params))
	return peerSource{exchange, start}, err
}

// resultAs returns the result of a call that may have been forwarded.
func resultAs[R any](value any) (result R, err error) {
	if r, ok := value.(forwarded); ok {
		err = json.Unmarshal(r.RawMessage, &result)
		return result, err
	}
	return value.(R), nil
}
