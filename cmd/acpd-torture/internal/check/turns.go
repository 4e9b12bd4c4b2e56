package check

import (
	"slices"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A topic is a kind of entry in the ledgers, about one turn or tool.
type topic struct {
	kind ledger.Kind
	key  string
}

// A turn is a prompt, with its stored run.
type turn struct {
	*history.Turn
	run    api.Run
	events []api.Event
	agent  *agent
	noted  map[topic][]ledger.Entry
}

func (t turn) String() string {
	return "turn " + t.Name + " (by " + t.Route + ", run " + t.run.RunID + ")"
}

func (c *checker) turns() {
	noted := map[topic][]ledger.Entry{}
	for _, entries := range c.Ledgers {
		for _, e := range entries {
			if e.Kind == ledger.Prompted || e.Kind == ledger.Answered || e.Kind == ledger.Replied {
				noted[topic{e.Kind, e.Key}] = append(noted[topic{e.Kind, e.Key}], e)
			}
		}
	}
	runs, events := map[string][]api.Run{}, map[string][]api.Event{}
	for _, run := range c.Runs {
		runs[run.Prompt()] = append(runs[run.Prompt()], run)
	}
	for _, e := range c.Events {
		if e.RunID != "" {
			events[e.RunID] = append(events[e.RunID], e)
		}
	}
	for _, sent := range c.Turns {
		stored, heard := runs[sent.Prompt], len(noted[topic{ledger.Prompted, sent.Name}])
		switch {
		case len(stored) > 1 || heard > 1:
			c.find(RunTwice, "turn %s (by %s) has %d runs, and agents got it %d times", sent.Name, sent.Route, len(stored), heard)
		case len(stored) == 1 && c.agents[stored[0].AgentID] != nil:
			run := stored[0]
			c.turn(turn{Turn: sent, run: run, events: events[run.RunID], agent: c.agents[run.AgentID], noted: noted})
		case sent.Accepted || heard > 0:
			c.find(Lost, "turn %s (by %s) was taken, and has no run", sent.Name, sent.Route)
		}
	}
}

func (c *checker) turn(t turn) {
	c.Checked["runs"]++
	if t.RunID != "" && t.RunID != t.run.RunID || t.Outcome != "" && t.Outcome != t.run.State {
		c.find(Lost, "%v is %s, and its caller was told of run %s that was %q", t, t.run.State, t.RunID, t.Outcome)
	}
	var least, most uint64
	chunks := ledger.ParseChunks(t.Name, t.run.Content)
	for _, heard := range t.noted[topic{ledger.Prompted, t.Name}] {
		if l := t.agent.attempts[heard.Attempt]; l != nil {
			least, most = c.mustBeKept(l, t.Name, len(chunks)), l.printing[t.Name]
			if t.run.State == api.Completed {
				least = most
			}
		}
	}
	c.Checked["stored chunks"] += len(chunks)
	c.sequence(chunks, least, most, "the stored reply of %v", t)

	var announced strings.Builder
	var state api.State
	for _, e := range t.events {
		if e.Update != nil {
			announced.WriteString(e.Update.Content.Text)
		} else if e.Type == api.RunChange {
			state = e.NewState
		}
	}
	if state != t.run.State {
		c.find(Lost, "%v is %s, and %q by its events", t, t.run.State, state)
	}
	all := uint64(len(chunks))
	c.sequence(ledger.ParseChunks(t.Name, announced.String()), all, all, "the events of %v", t)

	delivered := ledger.ParseChunks(t.Name, t.Text)
	c.Checked["chunks delivered to callers"] += len(delivered)
	var due uint64
	if t.Whole {
		due = t.saidBeforeEnd()
	}
	c.sequence(delivered, due, all, "the delivered reply of %v", t)
	c.outcome(t)
	c.approvals(t)
}

// saidBeforeEnd counts the chunks that a caller must be sent. Others may trail the final state.
func (t turn) saidBeforeEnd() (count uint64) {
	for _, e := range t.events {
		if e.NewState.Final() {
			break
		} else if e.Update != nil {
			count += uint64(len(ledger.ParseChunks(t.Name, e.Update.Content.Text)))
		}
	}
	return count
}

// outcome checks that a run's final state has a cause.
func (c *checker) outcome(t turn) {
	replies := t.noted[topic{ledger.Replied, t.Name}]
	l := t.agent.launchAt(t.run.EndedAt)
	var explained bool
	switch t.run.State {
	case api.Completed:
		explained = len(t.noted[topic{ledger.Prompted, t.Name}]) > 0 && (len(replies) == 0 || replies[0].Text == "end_turn")
	case api.Cancelled:
		explained = t.Cancelled
	case api.Denied:
		explained = slices.ContainsFunc(t.run.Approvals, func(a api.Approval) bool { return a.State == api.Denied })
	case api.Interrupted, api.Failed:
		if l != nil {
			stopped := l.stopping != nil && l.stopping.Reason == "requested" && !next(t.agent.calls, "stop").After(t.run.EndedAt)
			crashedFirst := l.stopping == nil && l.attempt != nil && l.attempt.code != nil && len(replies) == 0
			neverStarted := l.running == nil && l.attempt == nil && c.hadShortage(history.Window{From: l.From, To: t.run.EndedAt})
			explained = l.shimKilled || l.endedAfterCut || stopped || crashedFirst || neverStarted
		}
	default:
		c.find(LeftRunning, "%v is still %s", t, t.run.State)
		return
	}
	if !explained {
		c.find(WrongExit, "%v is %s (%.200q), and nothing that happened explains it", t, t.run.State, t.run.Error)
	}
}

func (c *checker) approvals(t turn) {
	stored := map[string]api.State{}
	for _, a := range t.run.Approvals {
		if stored[a.ToolID] != "" {
			c.find(Repeated, "%v has two approvals for %s", t, a.ToolID)
		}
		stored[a.ToolID] = a.State
		c.Checked["approvals"]++
	}
	for tool, approved := range t.Verdicts {
		want, state, answers := api.Denied, stored[tool], t.noted[topic{ledger.Answered, tool}]
		if approved {
			want = api.Approved
		}
		switch {
		case len(answers) > 1:
			c.find(Repeated, "the agent got %d answers about %s in %v", len(answers), tool, t)
		case state != want && slices.Contains(t.Decided, tool):
			c.find(Lost, "%s in %v was acknowledged as %s, and is %q", tool, t, want, state)
		case state != want && state != api.Cancelled && state != "":
			c.find(Invented, "%s in %v is %s, which nobody decided", tool, t, state)
		case len(answers) == 1 && (answers[0].Text == api.Allow) != (state == api.Approved):
			c.find(Invented, "%s in %v is %q, and the agent was told %q", tool, t, state, answers[0].Text)
		}
	}
}
