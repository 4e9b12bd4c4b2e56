package check

import (
	"fmt"
	"regexp"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

// The kinds of finding about money.
const (
	Mischarged Kind = "mischarged"
	Overspent  Kind = "overspent"
)

// A modelCall is all that a history has about one order.
type modelCall struct {
	model.Order
	spender *spender
	agentID string
	// began and outcome are from the agent's ledger. A process that ended in the call has noted no outcome.
	began   time.Time
	outcome *ledger.Entry
	bills   []model.Bill
	// charges are the ModelCall events with any tokens.
	charges []*api.Event
	// counts is what the call must have taken from its budgets at least.
	counts api.USD
}

func (m *modelCall) String() string {
	return fmt.Sprintf("call %d of %s (%s)", m.Number, m.spender.Name, m.agentID)
}

// A spender is all that a history has about one.
type spender struct {
	*history.Spender
	calls []*modelCall
	// billed are the calls in the order in which they reached the provider.
	billed []*modelCall
	// free counts the ModelCall events of refused calls, which have no tokens to tell them apart.
	free int
}

// spending judges the part of that name. It holds each ModelCall event to the provider's
// ledger, and then every total that the daemon keeps to the sum of those events.
func (c *checker) spending() {
	s := &c.Spending
	for _, place := range s.KeySeen {
		c.find(Breach, "the provider's key is in %s", place)
	}
	byAgent, spenders := c.gatherModelCalls()
	sums := newUsageSums()
	for i := range c.Events {
		e := &c.Events[i]
		if owner := byAgent[e.AgentID]; owner != nil && e.Type == api.ModelCall {
			sums.add(e, owner.Name)
			c.fileCharge(e, owner)
		}
	}
	for _, one := range spenders {
		for _, call := range one.calls {
			c.modelCall(call)
		}
		c.freeCalls(one)
		c.budget(one, "the budget of "+one.Name, one.Limits, "")
		c.budget(one, "the budget of the agent "+one.PlainID, one.PlainLimits, one.PlainID)
	}
	c.usageTotals(sums, byAgent)
	for i := range s.Requests {
		c.allowedRequest(&s.Requests[i], "limit_exceeded")
	}
}

// gatherModelCalls sorts the ledgers of the agents and of the provider by order. It returns the spenders by agent id, and in order.
func (c *checker) gatherModelCalls() (byAgent map[string]*spender, spenders []*spender) {
	byName := map[string]*spender{}
	for _, known := range c.Spending.Spenders {
		one := &spender{Spender: known}
		for _, o := range known.Orders {
			one.calls = append(one.calls, &modelCall{Order: o, spender: one})
		}
		byName[one.Name], spenders = one, append(spenders, one)
	}
	byAgent = map[string]*spender{}
	for _, a := range c.Spending.Agents {
		byAgent[a.AgentID] = byName[a.Owner]
		c.fileLedger(a.AgentID, byName[a.Owner])
	}
	for _, bill := range c.Spending.Bills {
		one := byAgent[bill.AgentID]
		if one == nil {
			c.find(Lost, "agent %s called the provider, and is not listed", bill.AgentID)
			continue
		}
		call := one.calls[bill.Number]
		call.bills, one.billed = append(call.bills, bill), append(one.billed, call)
	}
	return byAgent, spenders
}

func (c *checker) fileLedger(agentID string, owner *spender) {
	for _, e := range c.Spending.Ledgers[agentID] {
		switch e.Kind {
		case ledger.Calling:
			owner.calls[e.N].agentID, owner.calls[e.N].began = agentID, e.Time
		case ledger.Called, ledger.Failed:
			owner.calls[e.N].outcome = &e
		case ledger.SawKey:
			c.find(Breach, "agent %s found the provider's key in %s", agentID, e.Text)
		default:
		}
	}
}

func (c *checker) fileCharge(e *api.Event, owner *spender) {
	usage := e.Usage()
	number := model.NumberOf(usage.Tokens)
	switch {
	case usage.TokensUsed == 0 && usage.Cost == 0 && e.Status == model.RefusalStatus:
		owner.free++
	case usage.TokensUsed == 0 && usage.Cost == 0 && e.Status == 0: // it was never sent. If it was, it lacks a charge.
	case number >= len(owner.calls) || owner.calls[number].agentID != e.AgentID:
		c.find(Invented, "event %d charges agent %s %v for a call that it never made", e.Seq, e.AgentID, usage.Cost)
	default:
		owner.calls[number].charges = append(owner.calls[number].charges, e)
	}
}

// modelCall checks that one call was sent once and charged once.
func (c *checker) modelCall(m *modelCall) {
	if len(m.bills) > 1 {
		c.find(RunTwice, "%v reached the provider %d times", m, len(m.bills))
	}
	if m.outcome != nil && m.outcome.Kind == ledger.Failed && !c.wasCutOff(m) {
		c.find(Refused, "%v failed at %s: %s", m, clock(m.outcome.Time), m.outcome.Text)
	}
	owed := api.USD(0)
	if len(m.bills) > 0 {
		c.Checked["model calls in the provider's ledger"]++
		owed = m.bills[0].Cost
	}
	m.counts = owed
	switch {
	case len(m.charges) > 1:
		c.find(Repeated, "%v was charged in both events %d and %d", m, m.charges[0].Seq, m.charges[1].Seq)
	case len(m.charges) == 1:
		c.charge(m, m.charges[0])
		if m.charges[0].Estimated {
			m.counts = min(owed, m.charges[0].Usage().Cost)
		}
	case owed > 0 && c.lostPower(m):
		c.Excused["model calls that a power cut lost"]++
		m.counts = 0
	case owed > 0:
		c.find(Lost, "%v cost %v at %s, and was not charged", m, owed, clock(m.bills[0].Received))
	}
}

func (c *checker) charge(m *modelCall, e *api.Event) {
	usage := e.Usage()
	if want := m.spender.RunIDs[m.Number]; e.RunID != want || e.Provider != string(m.API) || e.Model != model.Name {
		c.find(Mischarged, "%v was for the run %q and %s, and event %d has the run %q and %s's %s", m, want, m.API, e.Seq, e.RunID, e.Provider, e.Model)
	}
	switch {
	case !e.Estimated && len(m.bills) == 0:
		c.find(Invented, "%v never reached the provider, and event %d has its usage", m, e.Seq)
	case !e.Estimated && (usage.Tokens != m.bills[0].Tokens || usage.Cost != m.bills[0].Cost):
		c.find(Mischarged, "%v used %+v for %v, and was charged %+v for %v", m, m.bills[0].Tokens, m.bills[0].Cost, usage.Tokens, usage.Cost)
	case !e.Estimated:
		c.Checked["model calls charged exactly what the provider billed"]++
	case !c.wasCutOff(m) && !c.lostPower(m):
		c.find(Mischarged, "%v was not cut off, and event %d charges an estimate", m, e.Seq)
	case !isEstimate(m.Order, usage):
		c.find(Mischarged, "%v was charged %+v for %v, which is not the manual's estimate", m, usage.Tokens, usage.Cost)
	case m.Fate == model.BreakOff:
		c.Checked["estimates for calls that the provider broke off"]++
	default:
		c.Excused["estimates for calls whose gateway, shim, agent or power was cut off"]++
	}
}

// isEstimate follows the manual: the provider's counts as far as they arrived, and otherwise a token for
// four bytes of the request and of the reply's text. With no output yet, it is 1,000 tokens or the cap.
func isEstimate(o model.Order, usage api.Usage) bool {
	fromProvider, fromRequest := o.Usage(), api.Tokens{Input: o.RequestBytes() / 4}
	fromProvider.Output, fromRequest.Output = usage.Output, usage.Output
	ofText := usage.Output > 0 && usage.Output <= int64(len(model.Text)+3)/4
	return (usage.Tokens == fromProvider || usage.Tokens == fromRequest) &&
		(ofText || usage.Output == min(1000, o.Cap()) || usage.Output == o.Output) &&
		usage.Cost == model.Cost(usage.Tokens)
}

// wasCutOff reports whether something kept the whole answer from the agent. A gateway records
// a call before it passes on the last of it, so nothing but a power cut excuses a call that was answered.
func (c *checker) wasCutOff(m *modelCall) bool {
	if m.outcome == nil {
		return true // its process was ended
	} else if m.outcome.Kind == ledger.Called {
		return false
	}
	inFlight := history.Window{From: m.began, To: m.outcome.Time}
	// A gateway outlives its shim for a moment, so a call may begin after that kill.
	sinceLaunch := history.Window{From: c.launchOf(m).From, To: m.outcome.Time}
	return m.Fate == model.BreakOff && len(m.bills) > 0 || during(c.Spending.GatewayKills[m.agentID], inFlight) || c.mayHaveDied(m.agentID, sinceLaunch)
}

// lostPower reports whether the power was cut after a call began, and before the end of its process was stored.
// What a daemon had said to be stored by then is checked with the totals.
func (c *checker) lostPower(m *modelCall) bool {
	unflushed := history.Window{From: m.began, To: never}
	if end := c.launchOf(m).end; end != nil {
		unflushed.To = end.Time
	}
	return during(c.PowerCuts, unflushed)
}

func (c *checker) launchOf(m *modelCall) *launch {
	if a := c.agents[m.agentID]; a != nil {
		if l := a.launchAt(m.began); l != nil {
			return l
		}
	}
	return &launch{Window: history.Window{From: m.began}}
}

// freeCalls checks that the calls which the provider refused are counted once each.
func (c *checker) freeCalls(s *spender) {
	least, most := 0, 0
	for _, m := range s.calls {
		if m.Fate == model.Refuse && len(m.bills) > 0 && len(m.charges) == 0 {
			most++
			if !c.lostPower(m) {
				least++
			}
		}
	}
	if s.free < least {
		c.find(Lost, "the provider refused %d calls of %s, and %d are counted", least, s.Name, s.free)
	} else if s.free > most {
		c.find(Repeated, "the provider refused %d calls of %s, and %d are counted", most, s.Name, s.free)
	}
}

// budget checks, at each call that reached the provider, that spending was at most one call
// over the limit for each agent. If agentID is set, the budget is that agent's alone.
func (c *checker) budget(s *spender, name string, limits []history.Limit, agentID string) {
	var spent, leeway api.USD
	dearest := map[string]api.USD{}
	for _, m := range s.billed {
		if agentID != "" && m.agentID != agentID {
			continue
		}
		spent += m.counts
		leeway += max(m.counts-dearest[m.agentID], 0)
		dearest[m.agentID] = max(dearest[m.agentID], m.counts)
		received := m.bills[0].Received
		if limit := limitAt(limits, received); spent > limit+leeway {
			c.find(Overspent, "%s was %v at %s, and its %d agents had spent %v", name, limit, clock(received), len(dearest), spent)
			return
		}
	}
	c.Checked["budgets"]++
}

func limitAt(limits []history.Limit, at time.Time) (highest api.USD) {
	for _, limit := range limits {
		if !limit.From.After(at) {
			highest = max(highest, limit.Amount)
		}
	}
	return highest
}

var callLogErrors = regexp.MustCompile(`^(gateway: .*calls-\d+.*: (input/output error|no space left on device)\n)+$`)

// excuseGatewayExits reports whether all that an agent's shims printed is from gateways
// that a faulty disk kept from their call logs. A shim starts another, and no call is sent meanwhile.
func (c *checker) excuseGatewayExits(agentID, output string) bool {
	a := c.agents[agentID]
	if a == nil || !callLogErrors.MatchString(output) {
		return false
	}
	life := history.Window{From: a.changes[0].Time, To: a.changes[len(a.changes)-1].Time}
	if !during(c.FullDisks, life) && !during(c.FailedWrites, life) {
		return false
	}
	c.Excused["agents whose gateway could not write its call log, and exited"]++
	return true
}
