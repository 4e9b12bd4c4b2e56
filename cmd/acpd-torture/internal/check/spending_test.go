package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

// TestAModelCallIsExcusedOnlyByItsOwnFault has one call, from second 2 to second 4, in a process that ends at second 6.
func TestAModelCallIsExcusedOnlyByItsOwnFault(t *testing.T) {
	second := func(n int64) time.Time { return time.Unix(n, 0) }
	moment := func(n int64) []history.Window { return []history.Window{{From: second(n), To: second(n)}} }
	order := model.Order{API: model.Anthropic, Fate: model.Answer, Output: 300}
	estimate := &api.Metered{
		Provider: "anthropic", Model: model.Name, InputTokens: 200, OutputTokens: 600, CostUSD: new(0.00914), Estimated: true,
	}
	tooLow := *estimate
	tooLow.OutputTokens = 100

	for name, test := range map[string]struct {
		outcome                 ledger.Kind
		charge                  *api.Metered
		gatewayKills, powerCuts []history.Window
		want                    string
	}{
		"an estimate for a killed gateway":     {ledger.Failed, estimate, moment(3), nil, ""},
		"not the manual's estimate":            {ledger.Failed, &tooLow, moment(3), nil, "not the manual's estimate"},
		"an estimate for an earlier kill":      {ledger.Failed, estimate, moment(1), nil, "was not cut off"},
		"an estimate for a call with a reply":  {ledger.Called, estimate, moment(3), nil, "was not cut off"},
		"no charge for a killed gateway":       {ledger.Failed, nil, moment(3), nil, "was not charged"},
		"no charge after a power cut":          {ledger.Called, nil, nil, moment(5), ""},
		"no charge after a cut that came late": {ledger.Called, nil, nil, moment(7), "was not charged"},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history.History{PowerCuts: test.powerCuts, Spending: history.Spending{GatewayKills: map[string][]history.Window{"a": test.gatewayKills}}}
			only := &launch{Window: history.Window{From: second(0), To: never}, end: &api.Event{Time: second(6)}}
			c := newChecker(h)
			c.agents = map[string]*agent{"a": {launches: []*launch{only}}}
			call := &modelCall{
				Order: order, spender: &spender{Spender: &history.Spender{}}, agentID: "a", began: second(2),
				outcome: &ledger.Entry{Kind: test.outcome, Time: second(4)},
				bills:   []model.Bill{{Tokens: order.Usage(), Cost: model.Cost(order.Usage())}},
			}
			if test.charge != nil {
				call.charges = []*api.Event{{Metered: test.charge}}
			}
			c.modelCall(call)
			found := slices.ContainsFunc(c.Findings, func(f Finding) bool { return strings.Contains(f.Text, test.want) })
			if found != (test.want != "") {
				t.Errorf("want %q, and got %v", test.want, c.Findings)
			}
		})
	}
}
