package check

import "github.com/acpd/acpd/cmd/acpd-torture/internal/api"

// usageSums are the sums of the spenders' ModelCall events.
type usageSums struct{ byAgent, byRun, byPrincipal, byProvider map[string]api.Usage }

func newUsageSums() usageSums {
	return usageSums{map[string]api.Usage{}, map[string]api.Usage{}, map[string]api.Usage{}, map[string]api.Usage{}}
}

func (s usageSums) add(e *api.Event, principal string) {
	usage := e.Usage()
	s.byAgent[e.AgentID] = s.byAgent[e.AgentID].Plus(usage)
	s.byRun[e.RunID] = s.byRun[e.RunID].Plus(usage)
	s.byPrincipal[principal] = s.byPrincipal[principal].Plus(usage)
	s.byProvider[e.Provider] = s.byProvider[e.Provider].Plus(usage)
}

// usageTotals compares each total that the daemon keeps with the sum of its calls.
func (c *checker) usageTotals(sums usageSums, spenderOf map[string]*spender) {
	s := &c.Spending
	for _, a := range s.Agents {
		want, owner := sums.byAgent[a.AgentID].Spent, spenderOf[a.AgentID]
		compareTotal(c, "the status of the agent "+a.AgentID, a.Metrics, want)
		if a.AgentID == owner.PlainID {
			compareTotal(c, "the budget of the agent "+a.AgentID, valueOrZero(a.RestartBudget), want)
		}
		if told := owner.Told[a.AgentID]; a.Metrics.Cost < told {
			c.find(Lost, "a status said that agent %s had spent %v, and only %v is stored", a.AgentID, told, a.Metrics.Cost)
		}
	}
	for _, run := range s.Runs {
		compareTotal(c, "the run "+run.RunID, run.Spent, sums.byRun[run.RunID].Spent)
	}
	budgets, reported := map[string]api.PrincipalBudget{}, map[string]api.Usage{}
	for _, b := range s.Budgets {
		budgets[b.Principal] = b
	}
	for _, row := range s.ByPrincipal {
		reported["principal "+row.Principal] = row.Usage
	}
	for _, row := range s.ByProvider {
		reported["provider "+row.Provider] = row.Usage
	}
	for _, one := range s.Spenders {
		want := api.PrincipalBudget{Principal: one.Name, Limit: limitAt(one.Limits, never), Cost: sums.byPrincipal[one.Name].Cost}
		compareTotal(c, "the budget of "+one.Name, budgets[one.Name], want)
		compareTotal(c, "the usage report of "+one.Name, reported["principal "+one.Name], sums.byPrincipal[one.Name])
	}
	for provider, want := range sums.byProvider {
		compareTotal(c, "the usage report of "+provider, reported["provider "+provider], want)
	}
}

func compareTotal[T comparable](c *checker, name string, stored, want T) {
	c.Checked["totals of spending"]++
	if stored != want {
		c.find(Mischarged, "%s has %+v, and its calls make %+v", name, stored, want)
	}
}

func valueOrZero(spent *api.Spent) api.Spent {
	if spent == nil {
		return api.Spent{}
	}
	return *spent
}
