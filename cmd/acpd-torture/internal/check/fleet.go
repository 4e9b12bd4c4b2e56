package check

import (
	"cmp"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A fleetChecker judges what only a fleet promises. Its checker has the callers' history, and the report.
type fleetChecker struct {
	checker
	fleet   *history.Fleet
	outages outages
	// nodeOf has the node of each agent and run, by id.
	nodeOf map[string]string
	work   map[string]keyedWork
}

// Fleet judges the history of a fleet. Each node is judged as a lone daemon would be, by its own
// journal and by all that callers were told of its agents and runs, through whichever node.
func Fleet(h *history.Fleet) Report {
	c := &fleetChecker{fleet: h, outages: outagesOf(h), nodeOf: map[string]string{}}
	c.History, c.Report = &h.Callers, Report{Checked: map[string]int{}, Excused: map[string]int{}}
	for _, n := range h.Nodes {
		for _, status := range n.Stored.Agents {
			c.nodeOf[status.AgentID] = n.Name
		}
		for _, run := range n.Stored.Runs {
			c.nodeOf[run.RunID] = n.Name
		}
	}
	c.work = c.workByKey()
	for _, n := range h.Nodes {
		c.node(n)
	}
	c.processes()
	c.keys()
	c.schedule()
	c.stops()
	c.failures()
	c.tokenChanges()
	for _, s := range h.Subscribers {
		c.stream(s)
	}
	return c.Report
}

// node judges one node by itself.
func (c *fleetChecker) node(n *history.FleetNode) {
	// What no node has is given to the first, which is then found to have lost it.
	has := func(id string) bool { return cmp.Or(c.nodeOf[id], c.fleet.Nodes[0].Name) == n.Name }
	h := n.Stored
	h.Ledgers = map[string][]ledger.Entry{}
	for id, entries := range c.Ledgers {
		if has(id) {
			h.Ledgers[id] = entries
		}
	}
	for _, call := range c.Calls {
		if has(call.AgentID) {
			h.Calls = append(h.Calls, call)
		}
	}
	for _, t := range c.Turns {
		if has(t.RunID) {
			h.Turns = append(h.Turns, t)
		}
	}
	for _, follower := range c.Subscribers {
		if has(follower.AgentID) {
			h.Subscribers = append(h.Subscribers, follower)
		}
	}
	alone := &checker{History: &h, Report: Report{Checked: map[string]int{}, Excused: c.Excused}}
	alone.core()
	for what, count := range alone.Checked {
		c.Checked["fleet: "+what] += count
	}
	for _, f := range alone.Findings {
		c.find(f.Kind, "on the node %s, %s", n.Name, f.Text)
	}
}

// stops checks that an agent was stopped if that was acknowledged.
func (c *fleetChecker) stops() {
	for _, call := range c.Calls {
		if call.Method == "stop" && call.Status != nil && !call.Status.State.Final() {
			c.find(Lost, "the stop of %s was acknowledged at %s, and left it %s", call.AgentID, clock(call.To), call.Status.State)
		}
	}
}

// stream checks that a subscriber got each node's journal once and in order.
func (c *fleetChecker) stream(s *history.FleetSubscriber) {
	byNode := map[string][]history.Receipt{}
	var latest uint64
	for _, r := range s.Receipts {
		switch {
		case r.GapTo != 0:
			c.find(Lost, "%s got a gap in the fleet's events, up to %d", s.Name, r.GapTo)
			continue
		case r.FleetSeq <= latest:
			c.find(Reordered, "%s got the fleet's event %d after %d", s.Name, r.FleetSeq, latest)
		}
		latest = r.FleetSeq
		byNode[r.Node] = append(byNode[r.Node], r.Receipt)
	}
	c.Checked["fleet: events delivered to subscribers of the whole fleet"] += len(s.Receipts)
	for _, n := range c.fleet.Nodes {
		journal := n.Stored.Events // which is checked to count up from 1
		stored := uint64(len(journal))
		var seqs []uint64
		for _, r := range byNode[n.Name] {
			seqs = append(seqs, r.Seq)
			if r.Seq > 0 && r.Seq <= stored && r.Digest != history.ReceiptFor(journal[r.Seq-1]).Digest {
				c.find(Invented, "%s got an event %d of the node %s that is not the stored one", s.Name, r.Seq, n.Name)
			}
		}
		c.sequence(seqs, n.Due, stored, "the events of the node %s that %s got", n.Name, s.Name)
		delete(byNode, n.Name)
	}
	for name := range byNode {
		c.find(Invented, "%s got events of a node %q", s.Name, name)
	}
}
