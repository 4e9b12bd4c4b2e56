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
			c := &checker{History: &s.History, Report: Report{Checked: map[string]int{}, Excused: map[string]int{}}}
			c.core()
			tries := []history.Call{{Window: between(48, 49), Method: "restart", AgentID: "plain"}}
			c.auditOfStops(c.agents["plain"], tries, newTrail(test.records))
			if lost := len(c.Findings) > 0; lost != test.lost {
				t.Errorf("the findings are %q", c.Findings)
			}
		})
	}
}
