package check

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// keyedWork is all that came of one retry key in the whole fleet.
type keyedWork struct {
	// stored has the ids of the agents or runs that were made for it.
	stored []string
	// executions is how often the ledgers say that it was carried out.
	executions int
}

// workByKey relies on a plain agent's name being its key, and on a script's turn being its prompt's.
func (c *fleetChecker) workByKey() map[string]keyedWork {
	work := map[string]keyedWork{}
	add := func(key string, executions int, stored ...string) {
		work[key] = keyedWork{append(work[key].stored, stored...), work[key].executions + executions}
	}
	names := map[string]string{}
	for _, n := range c.fleet.Nodes {
		for _, e := range n.Stored.Events {
			if e.Type == api.StateChange && e.OldState == "" {
				names[e.AgentID] = e.Name
				add(e.Name, 0, e.AgentID)
			}
		}
		for _, run := range n.Stored.Runs {
			var script struct{ Turn string }
			if json.Unmarshal([]byte(run.Prompt()), &script) != nil {
				c.find(Invented, "run %s of the node %s has the prompt %.100q, which nobody sent", run.RunID, n.Name, run.Prompt())
			}
			add(script.Turn, 0, run.RunID)
		}
	}
	for id, entries := range c.Ledgers {
		for _, e := range entries {
			switch e.Kind {
			case ledger.Began:
				add(names[id], 1)
			case ledger.Prompted:
				add(e.Key, 1)
			}
		}
	}
	return work
}

// keys checks that each start, prompt and delivery ran at most once, and once if it was acknowledged.
func (c *fleetChecker) keys() {
	tries := map[string][]history.FleetTry{}
	for _, try := range c.fleet.Tries {
		if try.Key != "" {
			tries[try.Key] = append(tries[try.Key], try)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tries)) {
		c.Checked["fleet: keys of starts, prompts and deliveries"]++
		c.key(tries[key], c.work[key])
	}
}

func (c *fleetChecker) key(tries []history.FleetTry, work keyedWork) {
	what := "the " + tries[0].Method + " with the key " + tries[0].Key
	c.ranOnceEach(what, work)
	// A node that cannot reach NATS carries out a call with no node itself, and does not know of other tries.
	unpinned := map[string]bool{}
	for _, try := range tries {
		if try.Node == "" && try.Method != history.HookDelivery && c.outages.mayLackNATS(try.Via, try.Window) {
			unpinned[try.Via] = true
		}
		switch {
		case try.Made == "":
		case !slices.Contains(work.stored, try.Made):
			c.find(Lost, "%s was acknowledged at %s with %s, which no node has", what, clock(try.To), try.Made)
		case try.Node != "" && try.Node != api.AutoNode && try.Node != c.nodeOf[try.Made]:
			c.find(Invented, "%s named the node %s, and ran on %s", what, try.Node, c.nodeOf[try.Made])
		}
	}
	var nodes []string
	pinned := 0
	for _, id := range work.stored {
		node := c.nodeOf[id]
		nodes = append(nodes, node)
		if !unpinned[node] {
			pinned++
		}
	}
	if pinned > 1 {
		c.find(RunTwice, "%s ran on the nodes %v", what, nodes)
	} else if len(nodes) > 1 {
		c.Excused["fleet: calls with no node that also ran on a node without NATS"] += len(nodes) - 1
	}
}

// ranOnceEach compares what the nodes have stored with what the agents did.
func (c *fleetChecker) ranOnceEach(what string, work keyedWork) {
	if work.executions > len(work.stored) {
		c.find(RunTwice, "%s is stored %d times, and ran %d times", what, len(work.stored), work.executions)
	} else if work.executions < len(work.stored) {
		c.find(Lost, "%s is stored %d times, and ran %d times", what, len(work.stored), work.executions)
	}
}

// schedule checks that each scheduled time fired on one node at most, and that a firing and its run go together.
func (c *fleetChecker) schedule() {
	firedOn := map[time.Time]string{}
	var started []string
	for _, n := range c.fleet.Nodes {
		for _, e := range n.Stored.Events {
			firing, scheduled := e.ScheduledFiring()
			if !scheduled {
				continue
			}
			c.Checked["fleet: scheduled firings"]++
			if first := firedOn[firing.Time]; first != "" {
				c.find(RunTwice, "the time %s fired on the nodes %s and %s", clock(firing.Time), first, n.Name)
			}
			firedOn[firing.Time] = n.Name
			if firing.RunID != "" {
				started = append(started, firing.RunID)
			}
		}
	}
	c.ranOnceEach("the scheduled job", c.work[history.ScheduledTurn])
	runs := c.work[history.ScheduledTurn].stored
	if len(runs) > len(started) {
		c.find(RunTwice, "the scheduled job has %d runs for %d firings", len(runs), len(started))
	}
	for _, id := range started {
		if c.nodeOf[id] == "" {
			c.find(Lost, "the scheduled job fired with the run %s, which no node has", id)
		}
	}
}
