package rpc

import (
	"cmp"
	"encoding/json"
	"reflect"

	"github.com/acpd/acpd/config/wire"
)

// An invocation is a handler bound to its params, and what dispatch needs of those.
type invocation struct {
	params  any
	encoded json.RawMessage
	run     func(*call) (any, error)

	agentID, onBehalfOf, node string
	fleet                     bool
	target                    target
}

// inspectParams returns a function that reads the fields that mean the same in every method.
func inspectParams(params reflect.Type) func(reflect.Value) invocation {
	field := func(name string) []int {
		f, _ := params.FieldByName(name)
		return f.Index
	}
	agent, onBehalfOf, node, fleet := field("AgentID"), field("OnBehalfOf"), field("Node"), field("Fleet")
	// An agent comes last, because only that can be named by something other than an id.
	kinds := []string{"session", "run", "approval", "agent"}
	targets := [][]int{field("SessionID"), field("RunID"), field("ApprovalID"), agent}
	return func(v reflect.Value) invocation {
		text := func(index []int) string {
			if index == nil {
				return ""
			}
			return v.FieldByIndex(index).String()
		}
		inv := invocation{agentID: text(agent), onBehalfOf: text(onBehalfOf), node: text(node), fleet: fleet != nil && v.FieldByIndex(fleet).Bool()}
		for i, index := range targets {
			if ref := text(index); ref != "" {
				inv.target = target{kinds[i], ref}
				break
			}
		}
		return inv
	}
}

// principal returns whom the call is to act for, or "".
func (inv invocation) principal(c *conn) string { return cmp.Or(inv.onBehalfOf, c.onBehalfOf) }

// streams reports whether the call opens a subscription, and whether that is batched.
func (inv invocation) streams() (batched, streams bool) {
	switch p := inv.params.(type) {
	case wire.SubscribeParams:
		return p.Batch, true
	case wire.LogsParams:
		return p.Batch, p.Follow
	}
	return false, false
}
