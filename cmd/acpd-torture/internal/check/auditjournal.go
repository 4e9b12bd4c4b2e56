package check

import (
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// auditOfStates compares an agent's changes of state with its audit records, given all tries at calls on it.
func (c *checker) auditOfStates(a *agent, tries []history.Call, t *trail) {
	made := map[string]int{}
	for _, e := range a.changes {
		switch {
		case e.NewState == api.Paused:
			made["pause"]++
		case e.NewState == api.Running && e.OldState == api.Paused:
			made["resume"]++
		case e.NewState == api.Starting && e.OldState != "" && e.Reason == "requested":
			made["restart"]++
		}
	}
	methods := []string{"pause", "resume"}
	if len(t.changes[change{"start", a.id}]) > 0 {
		methods = append(methods, "restart") // an agent that a prompt has started, a prompt may start again
	}
	for _, method := range methods {
		records := t.changes[change{method, a.id}]
		c.Checked["changes of state in the audit trail"] += made[method]
		switch {
		case len(records) < made[method]:
			c.find(Lost, "%s changed %v %d times, and has %d audit records", method, a, made[method], len(records))
		case len(records) == made[method]:
		case method != "restart" && len(records) <= made[method]+c.unstoredTries(method, tries):
			c.Checked["pauses and resumes on a full disk that only the audit trail has"]++
		default:
			c.find(Invented, "%s changed %v %d times, and has %d audit records", method, a, made[method], len(records))
		}
	}
	c.auditOfStops(a, tries, t)
}

// unstoredTries counts the tries that may have acted while the daemon could not store that.
func (c *checker) unstoredTries(method string, tries []history.Call) (count int) {
	for _, try := range tries {
		if try.Method == method && mayHaveActed(try) && (try.Status == nil || !try.Status.Stored()) && c.couldNotStore(try.Window) {
			count++
		}
	}
	return count
}

// auditOfStops checks that each stop that was asked for has a record, and that each record has its stop.
func (c *checker) auditOfStops(a *agent, tries []history.Call, t *trail) {
	records := t.changes[change{"stop", a.id}]
	for _, record := range records {
		ends := func(e api.Event) bool { return e.NewState == api.Stopped && !e.Time.Before(record.Time) }
		if !a.was(api.Stopping, history.Window{From: record.Time, To: never}) && !slices.ContainsFunc(a.changes, ends) {
			c.find(Invented, "%s is of a stop that no event tells of", describeRecord(record))
		}
	}
	var lastStopped time.Time
	for _, e := range a.changes {
		if e.NewState != api.Stopped || e.Reason != "requested" {
			continue
		}
		since := history.Window{From: lastStopped, To: e.Time}
		lastStopped = e.Time
		within := slices.DeleteFunc(slices.Clone(tries), func(try history.Call) bool { return !try.Overlaps(since) })
		// A restart outlives its call if the daemon dies, so the disk may refuse its start at any time until the event.
		cutShort := func(asked time.Time) bool {
			return since.Overlaps(history.Window{From: asked, To: asked}) && c.couldNotStore(history.Window{From: asked, To: e.Time})
		}
		switch {
		case slices.ContainsFunc(records, func(r *api.AuditRecord) bool { return since.Overlaps(history.Window{From: r.Time, To: r.Time}) }):
			c.Checked["changes of state in the audit trail"]++
		case slices.ContainsFunc(t.halfRestarts[a.id], cutShort):
			c.Checked["restarts in the audit trail whose start the disk refused"]++
		case c.unstoredTries("stop", within) > 0 && (e.OldState != api.Stopping || c.mayHaveDied(a.id, since)):
			c.Excused["audit records of stops on a full disk that no shim kept"]++
		default:
			c.find(Lost, "event %d stops %v, and that has no audit record", e.Seq, a)
		}
	}
}

// auditOfAgents checks the records of starts and removals, whoever made them.
func (c *checker) auditOfAgents(t *trail) {
	for key, records := range t.changes {
		if key.method != "start" && key.method != "remove" {
			continue
		}
		a := c.agents[key.target]
		switch {
		case len(records) > 1:
			c.find(Repeated, "%s is the second of that change", describeRecord(records[1]))
		case a == nil, key.method == "remove" && a.removal == nil:
			c.find(Invented, "%s is of a change that no event tells of", describeRecord(records[0]))
		case key.method == "start" && failedToStart(a) != (records[0].Outcome == "start_failed"):
			c.find(Invented, "%s has another outcome than the agent's events", describeRecord(records[0]))
		}
	}
}

func failedToStart(a *agent) bool { return len(a.changes) > 1 && a.changes[1].Reason == "start_failed" }

// auditOfRuns checks that each run of any principal has one record, and so has each decision of the owner's.
func (c *checker) auditOfRuns(t *trail) {
	begun := map[string]bool{}
	for i := range c.Events {
		if e := &c.Events[i]; e.Type == api.RunChange && e.OldState == "" {
			begun[e.RunID] = true
			c.oneRecord(t, change{"prompt", e.RunID}, e.AgentID)
		}
	}
	decided := map[string]bool{}
	for _, run := range c.Runs {
		for _, approval := range run.Approvals {
			decided[approval.ApprovalID] = approval.State == api.Approved || approval.State == api.Denied
			if decided[approval.ApprovalID] && c.own[run.AgentID] {
				c.oneRecord(t, change{"approval.decide", approval.ApprovalID}, run.AgentID)
			}
		}
	}
	for key, records := range t.changes {
		if key.method == "prompt" && !begun[key.target] || key.method == "approval.decide" && c.own[records[0].AgentID] && !decided[key.target] {
			c.find(Invented, "%s is of a change that is not stored", describeRecord(records[0]))
		}
	}
}

func (c *checker) oneRecord(t *trail, of change, agentID string) {
	c.Checked["runs and decisions in the audit trail"]++
	switch records := t.changes[of]; {
	case len(records) == 0:
		c.find(Lost, "the %s of %s is stored, and has no audit record", of.method, of.target)
	case len(records) > 1:
		c.find(Repeated, "%s is the second of that change", describeRecord(records[1]))
	case records[0].AgentID != agentID || c.own[agentID] && records[0].Caller != api.Owner:
		c.find(Invented, "%s is of a change to the agent %s by another", describeRecord(records[0]), agentID)
	}
}
