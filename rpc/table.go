package rpc

import (
	"encoding/json"
	"reflect"

	"github.com/acpd/acpd/config/wire"
)

// Methods returns the method table.
func Methods() []*Method {
	const (
		read  = wire.PermRead
		write = wire.PermWrite
		admin = wire.PermAdmin
	)
	return []*Method{
		define("start", write, changes, start),
		define("stop", write, changes|onAgent, stop),
		define("pause", write, changes|onAgent, pause),
		define("resume", write, changes|onAgent, resume),
		define("restart", write, changes|onAgent, restart),
		define("remove", write, changes|onAgent, remove),
		define("inspect", read, onAgent, inspect),
		define("wait", read, onAgent, wait),
		define("logs", read, onAgent|bulky|laborious, logs),
		define("list", read, bulky|laborious, list),
		define("profile.list", read, 0, listProfiles),
		define("subscribe", read, mayNameAgent, subscribe),
		define("prompt", wire.PermPrompt, changes|mayNameAgent, prompt),
		define("run.get", read, bulky, getRun),
		define("run.wait", read, 0, waitRun),
		define("run.events", read, 0, runEvents),
		define("run.cancel", wire.PermPrompt, changes, cancelRun),
		define("run.list", read, bulky, listRuns),
		define("session.create", wire.PermPrompt, changes, createSession),
		define("session.get", read, 0, getSession),
		define("session.configure", wire.PermPrompt, changes, configureSession),
		define("session.list", read, bulky, listSessions),
		define("approval.list", read, bulky, listApprovals),
		define("approval.decide", wire.PermApprove, changes, decideApproval),
		define("node.list", read, 0, listNodes),
		define("node.forget", admin, changes, forgetNode),
		define("unsubscribe", "", 0, unsubscribe),
		define("authenticate", "", anonymous, authenticate),
		define("whoami", "", 0, whoami),
		define("rpc.discover", "", bulky, discover),
		define("signin.create", "", changes, createSignIn),
		define("token.create", admin, changes, createToken),
		define("token.list", admin, 0, listTokens),
		define("token.revoke", admin, changes, revokeToken),
		define("backup", admin, changes, takeBackup),
		define("audit.list", admin, bulky, listAudit),
	}
}

// A Method is a row of the table.
type Method struct {
	Name string
	// Needs is the permission to call it, or "" if any token will do.
	Needs          wire.Permission
	Params, Result reflect.Type

	traits trait
	decode func(params json.RawMessage) (invocation, error)
}

type trait uint8

const (
	// changes marks a method whose every failure is audited. Of other methods,
	// invalid_params is not.
	changes trait = 1 << iota
	// onAgent needs agent_id and mayNameAgent allows it. The handler gets the agent.
	onAgent
	mayNameAgent
	// bulky marks a method whose reply may be megabytes.
	bulky
	// laborious marks a handler that computes much and waits for nothing. It runs
	// within its caller's share of the processors, as the folding of any run does.
	laborious
	// anonymous marks the method that needs no token.
	anonymous
)

func (m *Method) is(t trait) bool { return m.traits&t != 0 }

// NamesAgent reports whether the method acts on the agent in its agent_id.
func (m *Method) NamesAgent() bool { return m.is(onAgent | mayNameAgent) }

func define[P, R any](name string, needs wire.Permission, traits trait, handler func(*call, P) (R, error)) *Method {
	m := &Method{Name: name, Needs: needs, Params: reflect.TypeFor[P](), Result: reflect.TypeFor[R](), traits: traits}
	read := inspectParams(m.Params)
	m.decode = func(raw json.RawMessage) (invocation, error) {
		var params P
		if err := decodeParams(raw, &params); err != nil {
			return invocation{}, err
		}
		inv := read(reflect.ValueOf(&params).Elem())
		inv.params, inv.encoded = params, raw
		inv.run = func(c *call) (any, error) { return handler(c, params) }
		return inv, nil
	}
	return m
}
