package check

import (
	"slices"
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A fleetSample is a made-up history of the nodes a, b and c, which tests add to.
type fleetSample struct{ history.Fleet }

func newFleetSample() *fleetSample {
	return &fleetSample{history.Fleet{
		Callers: history.History{Ledgers: map[string][]ledger.Entry{}},
		Nodes:   []*history.FleetNode{{Name: "a"}, {Name: "b"}, {Name: "c"}},
	}}
}

// start has a try through a node, at a second, start an agent with the key "key" on that node.
func (s *fleetSample) start(second int, via, placement string) {
	id := "on-" + via
	stored := &s.Nodes[via[0]-'a'].Stored
	stored.Events = []api.Event{
		stateChange(second, id, "", api.Starting, "requested", nil),
		stateChange(second, id, api.Starting, api.Running, "", nil),
		stateChange(second+1, id, api.Running, api.Completed, "exited", new(0)),
	}
	for i := range stored.Events {
		stored.Events[i].Seq, stored.Events[i].Name = uint64(i+1), "key"
	}
	stored.Agents = []api.Status{{AgentID: id, Owner: api.Owner, State: api.Completed}}
	s.Callers.Ledgers[id] = []ledger.Entry{note(1, second, ledger.Began, "", 0), note(1, second, ledger.Exiting, "", 0)}
	s.Tries = append(s.Tries, history.FleetTry{Window: between(second, second), Method: "start", Via: via, Node: placement, Key: "key", Made: id})
}

// refuse has the node a refuse, at second 20, to stop an agent of the node home.
func (s *fleetSample) refuse(home, reason string) {
	call := refused(20, "stop", reason)
	s.Tries = append(s.Tries, history.FleetTry{Window: call.Window, Method: call.Method, Via: "a", Node: home, Refusal: call.Refusal})
}

// cut and kill add an outage of two seconds around a second.
func (s *fleetSample) cut(node string, second int) {
	s.Outages = append(s.Outages, history.Outage{Window: between(second-1, second+1), Node: node})
}

func (s *fleetSample) kill(node string, second int) {
	s.cut(node, second)
	s.Outages[len(s.Outages)-1].Killed = true
}

func (s *fleetSample) revokeLate(via, late string) {
	s.TokenChanges = []history.FleetTokenChange{{Window: between(20, 20), Name: "t", Via: via, Revoked: true, Late: []string{late}}}
}

func TestWhatAFleetsFaultsExcuse(t *testing.T) {
	for name, c := range map[string]struct {
		want Kind
		add  func(*fleetSample)
	}{
		"a retry with no node, on a node that is cut off": {"", func(s *fleetSample) { s.start(10, "a", ""); s.cut("b", 20); s.start(20, "b", "") }},
		"a first try on a node that is cut off":           {"", func(s *fleetSample) { s.cut("a", 10); s.start(10, "a", ""); s.start(20, "b", "") }},
		"a retry with auto":                               {RunTwice, func(s *fleetSample) { s.start(10, "a", "auto"); s.cut("b", 20); s.start(20, "b", "auto") }},
		"a retry while another node is cut off":           {RunTwice, func(s *fleetSample) { s.start(10, "a", ""); s.cut("c", 20); s.start(20, "b", "") }},
		"a retry after a cut":                             {RunTwice, func(s *fleetSample) { s.start(10, "a", ""); s.cut("b", 15); s.start(20, "b", "") }},
		"a retry on a node that is only killed":           {RunTwice, func(s *fleetSample) { s.start(10, "a", ""); s.kill("b", 20); s.start(20, "b", "") }},
		"a start on another node than the one named":      {Invented, func(s *fleetSample) { s.cut("a", 10); s.start(10, "a", "b") }},
		"an acknowledged start that no node has":          {Lost, func(s *fleetSample) { s.start(10, "a", ""); s.Tries[0].Made = "other" }},

		"a refusal for a node that is down": {"", func(s *fleetSample) {
			s.kill("b", 5)
			s.kill("b", 20)
			s.kill("b", 30)
			s.refuse("b", "unavailable")
		}},
		"a refusal on a machine that stood still": {"", func(s *fleetSample) {
			s.SlowTimes = []history.Window{between(19, 21)}
			s.refuse("b", "unavailable")
		}},
		"a refusal between two outages":             {Refused, func(s *fleetSample) { s.kill("b", 15); s.kill("b", 25); s.refuse("b", "unavailable") }},
		"a refusal while a third node is down":      {Refused, func(s *fleetSample) { s.kill("c", 20); s.refuse("b", "unavailable") }},
		"a refusal about a cut-off node's own":      {Refused, func(s *fleetSample) { s.cut("a", 20); s.refuse("a", "unavailable") }},
		"an agent that a cut has made not_found":    {Refused, func(s *fleetSample) { s.cut("b", 20); s.refuse("b", "not_found") }},
		"a late revocation on a cut-off node":       {"", func(s *fleetSample) { s.cut("b", 20); s.revokeLate("a", "b") }},
		"a late revocation on the node that did it": {Lost, func(s *fleetSample) { s.cut("a", 20); s.revokeLate("a", "a") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFleetSample()
			c.add(s)
			findings := Fleet(&s.Fleet).Findings
			if c.want != "" && len(findings) == 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind != c.want }) {
				t.Errorf("want only %q, and got %q", c.want, findings)
			}
		})
	}
}
