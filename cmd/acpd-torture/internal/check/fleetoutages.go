package check

import (
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A timeline is windows that are in order and do not overlap.
type timeline []history.Window

// with returns the timeline with a window that begins no earlier than any in it.
func (t timeline) with(w history.Window) timeline {
	if len(t) == 0 || t[len(t)-1].To.Before(w.From) {
		return append(t, w)
	}
	if last := &t[len(t)-1]; last.To.Before(w.To) {
		last.To = w.To
	}
	return t
}

func (t timeline) overlaps(w history.Window) bool {
	i, _ := slices.BinarySearchFunc(t, w.From, func(in history.Window, from time.Time) int { return in.To.Compare(from) })
	return i < len(t) && t[i].Overlaps(w)
}

// outages says what was wrong with each node of a fleet, and when.
type outages struct {
	killed, cutOff map[string]timeline
	slow           timeline
}

func outagesOf(h *history.Fleet) outages {
	o := outages{killed: map[string]timeline{}, cutOff: map[string]timeline{}}
	for _, outage := range h.Outages {
		kind := o.cutOff
		if outage.Killed {
			kind = o.killed
		}
		kind[outage.Node] = kind[outage.Node].with(outage.Window)
	}
	for _, w := range h.SlowTimes {
		o.slow = o.slow.with(w)
	}
	return o
}

// hit reports whether one of some nodes was killed or cut off in a window.
func (o outages) hit(w history.Window, nodes ...string) bool {
	return slices.ContainsFunc(nodes, func(node string) bool { return o.killed[node].overlaps(w) || o.cutOff[node].overlaps(w) })
}

// mayLackNATS reports whether a node's requests to NATS may have gone unanswered in a window.
func (o outages) mayLackNATS(node string, w history.Window) bool {
	return o.cutOff[node].overlaps(w) || o.slow.overlaps(w)
}

// excuseSilence reports whether a fault explains why some nodes did not hear each other, and if so counts that.
func (c *fleetChecker) excuseSilence(what string, w history.Window, nodes ...string) bool {
	switch {
	case c.outages.hit(w, nodes...):
		c.Excused["fleet: "+what+" while a node was down or cut off"]++
	case c.outages.slow.overlaps(w):
		c.Excused["fleet: "+what+" while the machine stood still"]++
	default:
		return false
	}
	return true
}

// failures checks that a fault of the nodes concerned explains each refusal and each broken connection.
func (c *fleetChecker) failures() {
	for _, try := range c.fleet.Tries {
		switch {
		case try.Refusal != nil && !c.excuseFleetRefusal(try):
			c.find(Refused, "%s %s through the node %s at %s: %v", try.Method, try.Key+try.AgentID, try.Via, clock(try.To), try.Refusal)
		case try.Broken == "" || c.outages.killed[try.Via].overlaps(try.Window):
		case try.Method == "logs" && c.excuseSilence("followers dropped", try.Window, try.Via, try.Node):
		default:
			c.find(Refused, "the node %s broke off a %s at %s: %s", try.Via, try.Method, clock(try.To), try.Broken)
		}
	}
}

func (c *fleetChecker) excuseFleetRefusal(try history.FleetTry) bool {
	aboutItsOwn := try.Via == try.Node && try.Key == ""
	if try.Refusal.Data.Reason != "unavailable" || aboutItsOwn {
		return false
	}
	other := try.Node
	if other == "" || other == api.AutoNode {
		other = try.Refusal.Data.Node
	}
	return c.excuseSilence("calls refused", try.Window, try.Via, other)
}

// tokenChanges checks that a change held at once on each node that was in touch, and that no revocation was undone.
func (c *fleetChecker) tokenChanges() {
	revoked := map[string]bool{}
	for _, change := range c.fleet.TokenChanges {
		c.Checked["fleet: changes of tokens"]++
		revoked[change.Name] = change.Revoked
		for _, node := range change.Late {
			if node != change.Via && c.excuseSilence("changes of tokens heard late", change.Window, change.Via, node) {
				continue
			}
			what := "making"
			if change.Revoked {
				what = "revocation"
			}
			c.find(Lost, "the %s of the token %s through the node %s at %s did not hold on %s", what, change.Name, change.Via, clock(change.To), node)
		}
	}
	for _, n := range c.fleet.Nodes {
		for _, name := range n.Tokens {
			if revoked[name] {
				c.find(Lost, "the token %s was revoked, and the node %s has it in the end", name, n.Name)
			}
		}
	}
}
