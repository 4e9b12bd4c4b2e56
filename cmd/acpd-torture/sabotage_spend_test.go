//go:build linux

package main

import "github.com/acpd/acpd/cmd/acpd-torture/internal/check"

const (
	addCharge   = "charges = append(charges, charge{spending: more, at: at, call: &e.Call})"
	commitToken = "return k.journal.Commit(events.Change{"
)

var spendSabotages = map[string]sabotage{
	"some model calls are charged twice": {
		file:   "agents/modelcalls.go",
		sound:  addCharge,
		broken: addCharge + "; if e.Line%3 == 0 { " + addCharge + " }",
		only:   "spending", kind: check.Repeated, about: "was charged in both events",
	},
	"some model calls are not charged": {
		file:   "agents/modelcalls.go",
		sound:  addCharge,
		broken: "if e.Line%3 != 0 { " + addCharge + " }",
		only:   "spending", kind: check.Lost, about: "and was not charged",
	},
	"cached input is free": {
		file:   "agents/internal/gateway/proxy/charge.go",
		sound:  "call.CostUSD = new(price.Cost(tokens))",
		broken: "tokens.CacheReadTokens = 0; call.CostUSD = new(price.Cost(tokens))",
		only:   "spending", kind: check.Mischarged, about: "used .* and was charged",
	},
	"a run has the tokens of its last call only": {
		file:   "agents/turns/modelcalls.go",
		sound:  "r.Tokens += e.Call.Total()",
		broken: "r.Tokens = e.Call.Total()",
		only:   "spending", kind: check.Mischarged, about: "the run .* and its calls make",
	},
	"a gateway ignores its share": {
		file:   "agents/internal/gateway/meter.go",
		sound:  `return !m.order.Hold && total.Reaches(m.order.Share) == ""`,
		broken: "return !m.order.Hold",
		only:   "spending", kind: check.Overspent, about: "agents had spent",
	},
	"a reply keeps the provider's key": {
		file:   "agents/internal/gateway/proxy/replybody.go",
		sound:  "b.mask.pass(scratch[:n], isLast)",
		broken: "scratch[:n]",
		only:   "spending", kind: check.Breach, about: "the provider's key is in the file",
	},
	"a revocation is not stored": {
		file:   "rpc/auth/manage.go",
		sound:  commitToken,
		broken: `if r.Hash == "" { k.set(r); return nil }; ` + commitToken,
		only:   "access", kind: check.Breach, about: "must be unauthenticated, and was carried out",
	},
	"the tokens of services are not stored": {
		file:   "rpc/auth/manage.go",
		sound:  commitToken,
		broken: "if r.Role == wire.RoleService { k.set(r); return nil }; " + commitToken,
		only:   "access", kind: check.Lost, about: "was acknowledged, and is refused",
	},
	"every role reaches all agents": {
		file:   "rpc/call.go",
		sound:  "All: c.caller.SeesAll()}",
		broken: "All: true}",
		only:   "access", kind: check.Breach, about: "must be not_found, and was carried out",
	},
	"a stop leaves no audit record": {
		file:   "rpc/agents.go",
		sound:  "p.Timeout, c.auditRecord())",
		broken: "p.Timeout, nil)",
		only:   "access", kind: check.Lost, about: "stops .* and that has no audit record",
	},
	"audit records name the wrong holder": {
		file:   "rpc/call.go",
		sound:  "Caller: c.tokenHolder.Name,",
		broken: "Caller: auth.OwnerName,",
		only:   "access", kind: check.Invented, about: "the audit record of .* that did not end so",
	},
}
