package check

import (
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// recovery is how long after a shortage the daemon may still refuse for it,
// since what waits for room is tried again each second.
const recovery = 2 * time.Second

// races holds the refusal that each method may get because an agent or a run moved on first.
var races = map[string]string{
	"pause":           "invalid_state",
	"resume":          "invalid_state",
	"approval.decide": "conflict",
}

// needsNoRoom holds methods that the manual promises on a full disk.
var needsNoRoom = map[string]bool{"stop": true, "pause": true, "list": true, "inspect": true, "wait": true, "logs": true}

// calls checks each reply to the owner by itself, and files the calls by agent.
func (c *checker) calls() {
	for _, call := range c.Calls {
		if call.Principal != "" || !c.own[call.AgentID] {
			continue
		}
		a := c.agents[call.AgentID]
		if call.Refusal != nil {
			c.refusal(call, a)
		}
		if a == nil {
			if call.Status != nil {
				c.find(Lost, "%s was acknowledged for agent %s, which has no events", call.Method, call.AgentID)
			}
			continue
		}
		a.calls = append(a.calls, call)
		if call.Status != nil {
			c.Checked["acknowledged calls on agents"]++
			c.reply(call, a)
		}
	}
}

func (c *checker) refusal(call history.Call, a *agent) {
	switch reason := call.Refusal.Data.Reason; {
	case reason != "" && races[call.Method] == reason:
	case reason == "not_found" && call.Method == "remove" && a != nil && a.removal != nil: // an earlier try got through
	case isOvertakenPrompt(call):
		c.Excused["prompts whose restart a stop overtook"]++
	case reason == "start_failed": // the failed launch is judged with the exits
	case c.excuseRefusal(call):
	default:
		c.find(Refused, "%s %s at %s: %v", call.Method, call.AgentID, clock(call.To), call.Refusal)
	}
}

// isOvertakenPrompt reports whether a prompt was refused because the agent that it had started ended first.
func isOvertakenPrompt(call history.Call) bool {
	return call.Method == "prompt" && call.Refusal.Data.Reason == "conflict" && strings.Contains(call.Refusal.Message, "overtaken by a stop")
}

// anyShimKilled is for a refusal that does not name its agent.
func (c *checker) anyShimKilled(w history.Window) bool {
	for _, kills := range c.ShimKills {
		if during(kills, w) {
			return true
		}
	}
	return false
}

// lately widens a window by the time that the daemon has to recover in, of which it has none while it is frozen.
func (c *checker) lately(w history.Window) history.Window {
	w.From = w.From.Add(-recovery)
	for _, freeze := range slices.Backward(c.Freezes) {
		if freeze.Overlaps(w) {
			w.From = w.From.Add(-freeze.To.Sub(freeze.From))
		}
	}
	return w
}

// excuseRefusal reports whether a fault explains why a call was refused, and if so counts it.
func (c *checker) excuseRefusal(call history.Call) bool {
	lately := c.lately(call.Window)
	if isOvertakenPrompt(call) && c.anyShimKilled(lately) {
		c.Excused["prompts whose new agent lost its shim"]++
		return true
	}
	if call.Refusal.Data.Reason != "unavailable" {
		return false
	}
	if during(c.Shortages, lately) || during(c.FullDisks, lately) && !needsNoRoom[call.Method] {
		c.Excused["calls refused for lack of room or descriptors"]++
		return true
	}
	if during(c.FailedWrites, lately) && !needsNoRoom[call.Method] {
		c.Excused["calls refused on a failing disk"]++
		return true
	}
	return false
}

func (c *checker) reply(call history.Call, a *agent) {
	if len(call.Survivors) > 0 {
		c.find(LeftRunning, "%v was %s at %s, with the processes %v alive", a, call.Status.State, clock(call.To), call.Survivors)
	}
	switch {
	case call.Method == "remove":
		if a.removal == nil || a.removal.Time.After(call.To) {
			c.find(Lost, "the removal of %v was acknowledged at %s, and not stored", a, clock(call.To))
		}
	case !call.Status.Stored():
		if !c.couldNotWrite(c.lately(call.Window)) {
			c.find(Refused, "%s of %v was not durable at %s, on a sound disk with room", call.Method, a, clock(call.To))
		}
		c.Checked["replies that were not durable"]++
	case !a.was(call.Status.State, call.Window):
		c.find(Lost, "%s had %v %s at %s, and no event stored by then does", call.Method, a, call.Status.State, clock(call.To))
	}
}

// was reports whether the journal had the agent in a state at some time in a window.
func (a *agent) was(state api.State, w history.Window) bool {
	until := never
	for _, e := range slices.Backward(a.changes) {
		if e.NewState == state && w.Overlaps(history.Window{From: e.Time, To: until}) {
			return true
		}
		until = e.Time
	}
	return false
}

// orders checks that what an agent was told held until it was told otherwise.
// Each agent has one caller, so its calls are in order.
func (c *checker) orders(a *agent) {
	least, most := 1, 1
	for i, call := range a.calls {
		if call.Method == "restart" {
			most++
		}
		if call.Status == nil {
			continue
		}
		switch call.Method {
		case "restart":
			least++
		case "stop":
			c.stayedStopped(a, call, history.Window{From: call.To, To: next(a.calls[i:], "restart")})
		case "pause":
			c.stayedFrozen(a, call.From, history.Window{From: call.To, To: next(a.calls[i:], "resume", "restart", "stop")})
		}
	}
	requested := 0
	for _, l := range a.launches {
		if l.starting.Reason == "requested" {
			requested++
		}
		if l.stopping != nil && next(a.calls, "stop", "restart").After(l.stopping.Time) {
			c.find(WrongExit, "event %d stops %v (%s), which nobody had asked for", l.stopping.Seq, a, l.stopping.Reason)
		}
	}
	if requested < least {
		c.find(Lost, "%v had %d starts acknowledged, and %d stored", a, least, requested)
	} else if requested > most {
		c.find(RunTwice, "%v was asked to start %d times, and did %d times", a, most, requested)
	}
}

// next returns when the first call of one of the methods was sent.
func next(calls []history.Call, methods ...string) time.Time {
	for _, call := range calls {
		if slices.Contains(methods, call.Method) {
			return call.From
		}
	}
	return never
}

func (c *checker) stayedStopped(a *agent, stop history.Call, w history.Window) {
	for _, l := range a.launches {
		if !l.From.After(w.From) || !l.From.Before(w.To) {
			continue
		}
		switch {
		case !stop.Status.Stored() && during(c.PowerCuts, history.Window{From: stop.From, To: l.From}):
			c.Excused["stops that were not durable when the power was cut"]++
		case !stop.Status.Stored() && slices.Contains(c.UnmarkedStops, a.id):
			c.Excused["stops that a full disk had no room even to mark"]++
		default:
			c.find(Lost, "the stop of %v was acknowledged at %s, and event %d starts it again", a, clock(w.From), l.starting.Seq)
		}
		return
	}
}

// stayedFrozen looks for any activity from a process that was there when a pause was sent.
func (c *checker) stayedFrozen(a *agent, sent time.Time, w history.Window) {
	for _, e := range c.Ledgers[a.id] {
		if l := a.attempts[e.Attempt]; l != nil && l.began.Before(sent) && e.Time.After(w.From) && e.Time.Before(w.To) {
			c.find(LeftRunning, "%v was paused at %s, and at work at %s", a, clock(w.From), clock(e.Time))
			return
		}
	}
}
