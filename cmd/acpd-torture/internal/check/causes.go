package check

import (
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// refusalsOf checks each refusal that a principal got as it would one of the owner's.
func (c *checker) refusalsOf(principal string) {
	for _, call := range c.Calls {
		if call.Principal == principal && call.Refusal != nil {
			c.refusal(call, nil)
		}
	}
}

// diskRefused reports whether the daemon may have been unable to store something in a window.
func (c *checker) diskRefused(w history.Window) bool {
	return c.couldNotWrite(c.lately(w))
}

// daemonDied reports whether a daemon ended in a window, for whatever reason.
func (c *checker) daemonDied(w history.Window) bool {
	next, _ := slices.BinarySearchFunc(c.Kills, w.From, time.Time.Compare)
	if next < len(c.Kills) && !c.Kills[next].After(w.To) {
		return true
	}
	return during(c.PowerCuts, w) || slices.ContainsFunc(c.Exits, func(e history.Exit) bool { return e.Overlaps(w) })
}

// processWasHarmed reports whether a fault may have ended the process that an agent had at a time, or kept it from starting.
func (c *checker) processWasHarmed(agentID string, at time.Time) bool {
	a := c.agents[agentID]
	if a == nil || a.launchAt(at) == nil {
		return false
	}
	l := a.launchAt(at)
	life := history.Window{From: l.From, To: at}
	return c.mayHaveDied(agentID, life) || l.running == nil && c.hadShortage(life)
}
