package check

import (
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// The sample's agent is stopped at 51. Here that is by a restart, whose daemon died at 49.
func TestTheAuditRecordOfARestartThatOnlyStops(t *testing.T) {
	restart := func(second int, outcome string, count int) []api.AuditRecord {
		return []api.AuditRecord{{Time: at(second), Method: "restart", AgentID: "plain", Outcome: outcome, Count: count}}
	}
	afterTheCall, duringTheCall := []history.Window{between(50, 52)}, []history.Window{between(48, 52)}
	cases := map[string]struct {
		records      []api.AuditRecord
		failedWrites []history.Window
		lost         bool
	}{
		"the disk failed after the call":  {records: restart(48, "unavailable", 0), failedWrites: afterTheCall},
		"the disk failed during the call": {records: restart(48, "unavailable", 0), failedWrites: duringTheCall},
		"the disk never failed":           {records: restart(48, "unavailable", 0), lost: true},
		"no record":                       {failedWrites: duringTheCall, lost: true},
		"a record of success":             {records: restart(48, api.OK, 0), failedWrites: duringTheCall, lost: true},
		"a record of a refusal":           {records: restart(48, "unavailable", 1), failedWrites: duringTheCall, lost: true},
		"a record of a later restart":     {records: restart(52, "unavailable", 0), failedWrites: duringTheCall, lost: true},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			s := newSample()
			s.FailedWrites = test.failedWrites
			c := newChecker(&s.History)
			c.core()
			tries := []history.Call{{Window: between(48, 49), Method: "restart", AgentID: "plain"}}
			c.auditOfStops(c.agents["plain"], tries, newTrail(test.records))
			if lost := len(c.Findings) > 0; lost != test.lost {
				t.Errorf("the findings are %q", c.Findings)
			}
		})
	}
}

func TestAResumeMayLackItsEventOnlyIfItWasNotDurable(t *testing.T) {
	for _, durable := range []bool{true, false} {
		s := newSample()
		s.FullDisks = []history.Window{between(44, 46)}
		c := newChecker(&s.History)
		c.core()
		var records []api.AuditRecord
		for method, second := range map[string]int{"pause": 40, "resume": 45, "stop": 50} {
			records = append(records, api.AuditRecord{Time: at(second), Method: method, AgentID: "plain", Outcome: api.OK})
		}
		resume := history.Call{Window: between(45, 45), Method: "resume", AgentID: "plain", Status: &api.Status{Durable: &durable}}
		c.auditOfStates(c.agents["plain"], []history.Call{resume}, newTrail(records))
		if found := len(c.Findings) > 0; found != durable {
			t.Errorf("with durable %v, the findings are %q", durable, c.Findings)
		}
	}
}
