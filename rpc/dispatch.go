package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/rpc/auth"
	"github.com/acpd/acpd/rpc/internal/routing"
	"github.com/acpd/acpd/rpc/internal/transport"
)

// A dispatch is one call on its way to its handler, which is given only the [call].
type dispatch struct {
	call
	server *Server
	// resources is what the call holds until it is answered: its connection, and the memory for its reply.
	resources *transport.CallResources
	params    json.RawMessage
	decoded   decodedCall // once the params are decoded

	// routed is set from the start if the call is known to belong on this node.
	routed bool
	// answeredElsewhere is set once another node has answered the call, and so has audited it.
	answeredElsewhere bool
}

func (s *Server) newDispatch(ctx context.Context, resources *transport.CallResources, method *Method, params json.RawMessage) *dispatch {
	// The layers below reserve memory and wait for a processor through the context.
	ctx = events.WithReserver(ctx, resources.ReserveReply)
	ctx = turns.WithThrottle(ctx, resources.Throttle)
	job := resources.Origin.Job
	if job != "" {
		ctx = agents.WithJob(ctx, job)
	}
	caller := resources.Caller()
	return &dispatch{
		call:   call{ctx: ctx, method: method, origin: resources.Origin, tokenHolder: caller, caller: caller},
		server: s, resources: resources, params: params, routed: job != "",
	}
}

// run carries out the call, counts it in the metrics, and audits a refusal.
func (d *dispatch) run() (_ result, failure *wire.Error) {
	options := &d.server.options
	if options.Observe != nil {
		began := time.Now()
		defer func() { options.Observe(d.method.Name, time.Since(began), failure) }()
	}
	result, err := d.routeAndRun()
	if err == nil {
		return result, nil
	}
	// A refusal is audited even if the caller has not stayed to hear it.
	failure, isRefusal := errors.AsType[*wire.Error](err)
	if !isRefusal {
		if d.ctx.Err() != nil {
			return nil, wire.Errorf(wire.CodeUnavailable, "the connection has ended")
		}
		options.Log.Error("a call failed", "method", d.method.Name, "error", err)
		failure = wire.Errorf(wire.CodeInternal, "%s failed inside the daemon, whose log has the cause", d.method.Name)
	}
	if !agents.IsAudited(err) {
		d.auditRefusal(failure.Code)
	}
	return nil, failure
}

// routeAndRun carries out the call on the node where it belongs.
func (d *dispatch) routeAndRun() (_ result, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	if !d.method.anonymous && (d.caller == nil || d.caller.Valid().Err() != nil) {
		return nil, wire.Errorf(wire.CodeUnauthenticated, `%s needs a token: send "Authorization: Bearer TOKEN", or call authenticate first`, d.method.Name)
	}
	d.decoded, err = d.method.decode(d.params)
	if err != nil {
		return nil, d.forbiddenOr(err)
	}
	node, done, err := d.route()
	defer done()
	if err == nil {
		err = d.waitForSlot(node)
	}
	if err != nil {
		return nil, d.forbiddenOr(err)
	}
	if node != d.server.options.Node {
		return d.forward(node)
	}
	if err := d.authorize(); err != nil {
		return nil, err
	}
	return d.decoded.runHere(d) // row.runHere in invoke.go, which calls the handler
}

// route returns the node that is to take the call. done must be called once the call has ended.
func (d *dispatch) route() (node string, done func(), err error) {
	if d.routed || d.method.anonymous {
		return d.server.options.Node, func() {}, nil
	}
	call := d.withParams()
	// If the caller may not act for that principal, the node that takes the call says so.
	if principal, err := d.actingPrincipal(); err == nil {
		call.Caller = principal
	}
	return d.server.router.Route(d.ctx, call, d.decoded.address)
}

// withParams returns the call as the router takes it, with its params.
func (d *dispatch) withParams() routing.Call {
	call := d.forRouting()
	call.Params = d.params
	return call
}

// coversFleet reports whether the call is for every node of a fleet.
func (d *dispatch) coversFleet() bool {
	return d.decoded.address.WholeFleet && d.server.router.InFleet()
}

// waitForSlot waits until the connection may await one more large reply, if this call has one.
func (d *dispatch) waitForSlot(node string) error {
	if !d.method.weight.has(largeReply) {
		return nil
	}
	if d.coversFleet() {
		node = transport.AllNodes
	}
	return d.resources.WaitForSlot(node)
}

// forward has another node carry out the call.
func (d *dispatch) forward(node string) (answer result, err error) {
	router := d.server.router
	call := d.withParams()
	if d.decoded.streams {
		answer, err = d.subscribe(func() (Source, error) { return router.ForwardSubscription(d.ctx, node, call) })
	} else {
		var parts [][]byte
		parts, err = router.Forward(d.ctx, node, call, d.resources.ReserveForwarded)
		answer = forwardedResult(parts)
	}
	if !routing.IsUnanswered(err) {
		d.answeredElsewhere = true
		return answer, err
	}
	if d.ctx.Err() != nil {
		return nil, d.ctx.Err() // it is the caller that has gone, and not the node
	}
	d.resources.NodeDidNotAnswer()
	return nil, router.NodeDidNotAnswer(node, call, err)
}

// subscribe opens a subscription on the call's connection.
func (d *dispatch) subscribe(open opener) (result, error) {
	start, err := d.resources.Subscribe(d.decoded.batched, len(d.params), func() (transport.Source, error) { return open() })
	return localResult[wire.Subscription]{value: start}, err
}

// authorize checks the method's permission, and makes the call one for the principal
// that it acts for, who needs that permission too.
func (d *dispatch) authorize() error {
	if err := d.checkPermission(); err != nil {
		return err
	}
	principal, err := d.actingPrincipal()
	if err != nil {
		return err
	}
	d.caller = principal
	return d.checkPermission()
}

func (d *dispatch) checkPermission() error {
	if d.method.Needs == "" {
		return nil
	}
	return d.need(d.method.Needs, d.method.Name)
}

// forbiddenOr returns err, unless the caller lacks the method's permission and so is to learn nothing else.
func (d *dispatch) forbiddenOr(err error) error { return cmp.Or(d.checkPermission(), err) }

// actingPrincipal returns whose rights apply to the call. That is the holder of its
// token, or the principal that it acts for, with only the rights that both have.
func (d *dispatch) actingPrincipal() (*auth.Principal, error) {
	name := cmp.Or(d.decoded.onBehalfOf, d.origin.OnBehalfOf)
	if name == "" || name == d.tokenHolder.Name {
		return d.tokenHolder, nil
	}
	if err := d.need(wire.PermImpersonate, "acting for another principal"); err != nil {
		return nil, err
	}
	other, err := d.server.options.Keyring.Lookup(name)
	if err != nil {
		return nil, err
	}
	return d.tokenHolder.ActingFor(other), nil
}

// encode returns the JSON of the call's result.
func (d *dispatch) encode(r result) (transport.Payload, error) {
	slow := d.method.weight.has(largeReply|slowToEncode) && !d.answeredElsewhere
	return throttleIf(d, slow, r.encode)
}

// throttleIf runs work, within the caller's quota of processors if it is heavy.
func throttleIf[T any](d *dispatch, heavy bool, work func() (T, error)) (value T, err error) {
	if !heavy {
		return work()
	}
	err = context.Canceled // unless work gets to run
	d.resources.Throttle(d.ctx, func() { value, err = work() })
	return value, err
}

// auditRefusal adds a refusal to the audit trail, unless it is not one that belongs there.
func (d *dispatch) auditRefusal(code wire.Code) {
	harmlessMistake := code == wire.CodeInvalidParams && !d.method.changes
	if d.caller == nil || harmlessMistake || slices.Contains(d.method.unaudited, code) || d.answeredElsewhere {
		return
	}
	// The trail says which agent was meant, although the caller was not told that it exists.
	// agent_id is read here by itself, since the rest of the params may be what was refused.
	var ref wire.AgentRef
	if d.agent == nil && d.method.takesAgent && json.Unmarshal(d.params, &ref) == nil {
		d.agent, _ = d.server.options.Registry.Find(ref.AgentID, agents.Scope{Principal: d.caller.Name, All: true})
	}
	record := d.refusalRecord
	if record == nil {
		record = d.auditRecord()
	}
	record.Outcome = code.String()
	d.server.options.Audit.Refuse(*record)
}
