//go:build linux

package main

import (
	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// inFleet has each sabotage run in the scene fleet, with no more kills than fit in its time.
func inFleet(sabotages map[string]sabotage) map[string]sabotage {
	for name, s := range sabotages {
		s.only, s.flags = scene.Fleet, []string{"-kills", "1"}
		sabotages[name] = s
	}
	return sabotages
}

// stopResident has a node stop the agent that lives on it through every fault.
const stopResident = `f.host.Answer(ctx, []byte("{\"call\": {\"method\": \"stop\", \"params\": {\"agent_id\": \"resident-"+f.options.Node+` +
	`"\"}, \"caller\": {\"name\": \"owner\", \"role\": \"owner\", \"permissions\": [\"agent:write\"]}}}"), nil)`

var fleetSabotages = inFleet(map[string]sabotage{
	"a retry is not sent to its key's owner": {
		file:   "daemon/fleet/keyowners.go",
		sound:  "return p.Node, nil",
		broken: "return node, nil",
		kind:   check.RunTwice, about: "with the key .* ran on the nodes",
	},
	"every node fires each scheduled time": {
		file:   "daemon/jobs/fleet.go",
		sound:  "return owner == s.options.Node, err",
		broken: `return owner != "", err`,
		kind:   check.RunTwice, about: "fired on the nodes",
	},
	"a forwarded stop is acknowledged and not done": {
		file:   "rpc/internal/routing/forward.go",
		sound:  "return nodeRequest{Call: &ForwardedCall{",
		broken: `if call.Method == "stop" { call.Method = "inspect" }; return nodeRequest{Call: &ForwardedCall{`,
		kind:   check.Lost, about: "the stop of .* left it running",
	},
	"a log that is followed through another node repeats lines": {
		file:   "rpc/internal/routing/forward.go",
		sound:  "batch.Add(event)",
		broken: "batch.Add(event); if more { batch.Add(event) }",
		kind:   check.Repeated, about: "that the follower of",
	},
	"some events are not published to the fleet": {
		file:   "daemon/fleet/publish.go",
		sound:  "lines = longer",
		broken: "if r.Seq != 9 { lines = longer }",
		kind:   check.Lost, about: "the events of the node",
	},
	"a node that joins again publishes its last event again": {
		file:   "daemon/fleet/publish.go",
		sound:  "self.Published = m.Last",
		broken: "self.Published = m.Last - 1",
		kind:   check.Repeated, about: "the events of the node",
	},
	"a fleet subscription does not wait for NATS": {
		file:   "daemon/fleet/subscribe.go",
		sound:  "err := s.read(connected, sink)",
		broken: "err := s.read(connected, sink); if err != nil { err = finalError{err} }",
		kind:   check.Refused, about: "broke off a fleet subscription",
	},
	"a node stops an agent when it is cut off": {
		file:   "daemon/fleet/join.go",
		sound:  "f.notJoined.Store(&err)",
		broken: "f.notJoined.Store(&err); " + stopResident,
		kind:   check.WrongExit, about: "which nobody had asked for",
	},
	"some calls are not forwarded": {
		file:   "daemon/fleet/calls.go",
		sound:  "if m == nil {",
		broken: "if m == nil || len(request) > 200 && f.self.get().Published%3 == 0 {",
		kind:   check.Refused, about: "has left the fleet",
	},
	"a node does not dial NATS again": {
		file:   "daemon/fleet/link.go",
		sound:  "nats.MaxReconnects(-1)",
		broken: "nats.NoReconnect()",
		kind:   check.Stalled, about: "healing",
	},
	"a revocation holds only on its own node": {
		file:   "daemon/fleet/tokens.go",
		sound:  "displaced, err := f.options.Keyring.Adopt(r)",
		broken: `if r.Hash == "" { return nil }; displaced, err := f.options.Keyring.Adopt(r)`,
		kind:   check.Lost, about: "the revocation of the token",
	},
})
