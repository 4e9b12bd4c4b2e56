package rpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/auth"
)

// A call is one invocation of a method.
type call struct {
	*Server
	ctx    context.Context
	conn   *conn
	method *Method
	caller *auth.Principal // nil until the connection has authenticated
	// actor is who really calls, when caller is the principal that they act for.
	actor string
	// record is the audit record of a handler that learns what the call is about as it goes.
	record *wire.AuditRecord
	// agent is the one that agent_id names, for a method that takes it.
	agent *agents.Agent
	// afterReply runs once the reply has been sent.
	afterReply func()
	// queues is set for a call that must wait for a slot in a lane, and lane once it has one.
	queues bool
	lane   *lane

	// here is set for a call that has been routed to this node already.
	here bool
	// auditedElsewhere is set once another node has had the call.
	auditedElsewhere bool
	// afterRun runs once the call has been carried out, on whichever node.
	afterRun func()
}

func (c *call) scope() agents.Scope {
	return agents.Scope{Principal: c.caller.Name, All: c.caller.SeesAll()}
}

// need returns forbidden unless the caller has a permission.
func (c *call) need(permission wire.Permission, purpose string) error {
	if c.caller.Can(permission) {
		return nil
	}
	return wire.Errorf(wire.CodeForbidden, "%s needs the permission %s, which %s (%s) lacks: use another token", purpose, permission, c.caller.Name, c.caller.Role)
}

// cause returns the call's audit record, to be stored with its change.
func (c *call) cause() *wire.AuditRecord {
	r := &wire.AuditRecord{
		Time: time.Now().UTC(), Source: c.conn.source, Caller: c.caller.Name, Method: c.method.Name,
		Outcome: wire.OutcomeOK, TraceID: c.conn.traceID, Via: c.conn.via,
	}
	if r.TraceID == "" {
		var id [16]byte
		rand.Read(id[:])
		r.TraceID = hex.EncodeToString(id[:])
	}
	if c.actor != "" {
		r.Caller, r.OnBehalfOf = c.actor, c.caller.Name
	}
	if c.agent != nil {
		r.AgentID = new(c.agent.ID())
	}
	return r
}

// dispatch carries out a call.
func (s *Server) dispatch(c *call, params json.RawMessage) (_ any, failure *wire.Error) {
	if s.Observe != nil {
		began := time.Now()
		defer func() { s.Observe(c.method.Name, time.Since(began), failure) }()
	}
	result, err := c.run(params)
	if err == nil {
		return result, nil
	}
	// A refusal is audited even if the caller has not stayed to hear it.
	failure, known := errors.AsType[*wire.Error](err)
	if !known && c.ctx.Err() != nil {
		return nil, wire.Errorf(wire.CodeUnavailable, "the connection has ended")
	} else if !known {
		s.Log.Error("a call failed", "method", c.method.Name, "error", err)
		failure = wire.Errorf(wire.CodeInternal, "%s failed inside the daemon, whose log has the cause", c.method.Name)
	}
	c.auditRefusal(failure.Code, params)
	return nil, failure
}

func (c *call) run(params json.RawMessage) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	m := c.method
	if !m.is(anonymous) && (c.caller == nil || c.caller.Valid().Err() != nil) {
		return nil, wire.Errorf(wire.CodeUnauthenticated, `%s needs a token: send "Authorization: Bearer TOKEN", or call authenticate first`, m.Name)
	}
	inv, err := m.decode(params)
	if err == nil && !m.is(anonymous) {
		var node string
		if node, err = c.route(inv); c.afterRun != nil {
			defer c.afterRun()
		}
		if err == nil {
			err = c.enterLane(node, inv)
		}
		if err == nil && node != c.Node {
			return c.forward(node, inv)
		}
	}
	if m.Needs != "" {
		err = cmp.Or(c.need(m.Needs, m.Name), err)
	}
	if err == nil {
		err = c.actFor(inv.principal(c.conn))
	}
	if err == nil {
		result, err = c.invoke(inv)
	}
	if err == nil && c.Fleet != nil {
		result = c.stamp(result)
	}
	return result, err
}

// invoke runs the handler, with the agent that the call names.
func (c *call) invoke(inv invocation) (_ any, err error) {
	m := c.method
	if inv.fleet && c.Fleet != nil {
		return inv.run(c) // the agent may be anywhere
	}
	if inv.agentID != "" && m.NamesAgent() {
		if c.agent, err = c.Registry.Find(inv.agentID, c.scope()); err != nil {
			return nil, err
		}
	} else if m.is(onAgent) {
		return nil, wire.Errorf(wire.CodeInvalidParams, "%s needs agent_id: an agent's id, NAME or OWNER/NAME", m.Name)
	}
	return inTurn(c, m.is(laborious), func() (any, error) { return inv.run(c) })
}

// encode returns the JSON of the call's result.
func (c *call) encode(result any) ([]byte, error) {
	if r, ok := result.(forwarded); ok {
		return r.RawMessage, nil
	}
	_, isRun := result.(wire.Run)
	return inTurn(c, c.method.is(bulky) || isRun, func() ([]byte, error) { return json.Marshal(result) })
}

// inTurn runs part of a call, within the caller's share of the processors if it is heavy.
func inTurn[R any](c *call, heavy bool, part func() (R, error)) (result R, err error) {
	if !heavy {
		return part()
	}
	err = context.Canceled
	c.conn.share.work(c.ctx, func() { result, err = part() })
	return result, err
}

// actFor makes the call one for another principal, with the rights that both have.
func (c *call) actFor(name string) error {
	if name == "" || name == c.caller.Name {
		return nil
	} else if err := c.need(wire.PermImpersonate, "acting for another principal"); err != nil {
		return err
	}
	other, err := c.Keyring.Lookup(name)
	if err != nil {
		return err
	}
	c.actor, c.caller = c.caller.Name, c.caller.ActingFor(other)
	if c.method.Needs == "" {
		return nil
	}
	return c.need(c.method.Needs, c.method.Name)
}

func (c *call) auditRefusal(code wire.Code, params json.RawMessage) {
	refused := c.method.is(changes) || code != wire.CodeInvalidParams
	// A failed start's record is stored with the agent's failure. That of a prompt has none.
	if c.caller == nil || !refused || c.auditedElsewhere || code == wire.CodeStartFailed && c.method.Needs == wire.PermWrite {
		return
	}
	if ref := (wire.AgentRef{}); c.agent == nil && c.method.NamesAgent() && json.Unmarshal(params, &ref) == nil {
		// The trail says which agent was meant, although the caller was not told that it exists.
		c.agent, _ = c.Registry.Find(ref.AgentID, agents.Scope{Principal: c.caller.Name, All: true})
	}
	record := c.cause()
	if c.record != nil {
		record = c.record
	}
	record.Outcome = code.String()
	c.Audit.Refuse(*record)
}

func (s *Server) methodNotFound(name string) *wire.Error {
	known := slices.Sorted(maps.Keys(s.methods))
	if likely, ok := config.Suggest(name[:min(len(name), 64)], known); ok {
		return protocolError(wire.CodeMethodNotFound, "there is no method %.64q: did you mean %q?", name, likely)
	}
	return protocolError(wire.CodeMethodNotFound, "there is no method %.64q, only %q", name, known)
}
