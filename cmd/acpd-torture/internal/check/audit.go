package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A trail is the audit trail, filed for each way in which it is looked up.
type trail struct {
	byTrace map[string][]*api.AuditRecord
	// changes holds the records of changes, by method and target.
	changes map[change][]*api.AuditRecord
	// halfRestarts holds the times of the restarts that only stopped their agent, by agent id.
	halfRestarts map[string][]time.Time
	// refusals holds the times of the other records, in order.
	refusals map[refusalKind][]time.Time
}

// A change is a method, and the id or the name of what it was called on.
type change struct{ method, target string }

// A refusalKind is what refusals have in common that share a record.
type refusalKind struct{ caller, method, agentID, outcome string }

// isChange is true of a failed start as well, since that leaves an agent.
func isChange(r *api.AuditRecord) bool {
	return r.Outcome == api.OK || r.Outcome == "start_failed" && r.Count == 0
}

// isHalfRestart is true of a restart that stopped its agent and could not start it. A mere refusal has a count.
func isHalfRestart(r *api.AuditRecord) bool {
	return r.Method == "restart" && r.Outcome == "unavailable" && r.Count == 0
}

func describeRecord(r *api.AuditRecord) string {
	return fmt.Sprintf("the audit record of %s by %s on %q at %s (%s)", r.Method, r.Caller, r.AgentID+r.Subject, clock(r.Time), r.Outcome)
}

func newTrail(records []api.AuditRecord) *trail {
	t := &trail{
		byTrace: map[string][]*api.AuditRecord{}, changes: map[change][]*api.AuditRecord{},
		halfRestarts: map[string][]time.Time{}, refusals: map[refusalKind][]time.Time{},
	}
	for i := range records {
		r := &records[i]
		t.byTrace[r.TraceID] = append(t.byTrace[r.TraceID], r)
		if isHalfRestart(r) {
			t.halfRestarts[r.AgentID] = append(t.halfRestarts[r.AgentID], r.Time)
		}
		if !isChange(r) {
			kind := refusalKind{r.Caller, r.Method, r.AgentID, r.Outcome}
			t.refusals[kind] = append(t.refusals[kind], r.Time)
			continue
		}
		key := change{r.Method, r.AgentID}
		switch r.Method {
		case "prompt":
			key.target = r.RunID
		case "approval.decide":
			key.target = r.Subject
		}
		t.changes[key] = append(t.changes[key], r)
	}
	for _, times := range t.refusals {
		slices.SortFunc(times, time.Time.Compare)
	}
	return t
}

// auditTrail compares the trail with what callers were told, and with the journal.
func (c *checker) auditTrail() {
	t := newTrail(c.Access.Trail)
	c.Checked["audit records"] = len(c.Access.Trail)
	traced := map[string]bool{}
	holders := map[string]bool{}
	triesOn := map[string][]history.Call{}
	for _, r := range slices.Concat(c.Access.Requests, c.Spending.Requests) {
		traced[r.TraceID], holders[r.Holder] = true, true
		c.auditOfRequest(&r, t)
		if r.Whose != "" && r.AgentID != "" && denial(&r) == "" {
			triesOn[r.AgentID] = append(triesOn[r.AgentID], r.Tries...)
		}
	}
	for i := range c.Access.Trail {
		if r := &c.Access.Trail[i]; holders[r.Caller] && !traced[r.TraceID] {
			c.find(Invented, "%s is of no call", describeRecord(r))
		}
	}
	for _, a := range c.ownAgents() {
		c.auditOfOwnersCalls(a, t)
		c.auditOfStates(a, a.calls, t)
	}
	for _, r := range c.Spending.Agents {
		delete(triesOn, r.AgentID) // its budgets pause and resume it
	}
	for id, tries := range triesOn {
		if a := c.agents[id]; a != nil {
			c.auditOfStates(a, tries, t)
		}
	}
	c.auditOfAgents(t)
	c.auditOfRuns(t)
}

var (
	// changesOnce are the methods of which a repeat changes nothing.
	changesOnce = []string{"start", "remove", "token.revoke", "session.create", "session.remove"}
	// changesAlways are those of which every try that gets through is a change.
	changesAlways = []string{"restart", "token.create", "budget.set"}
	// changesMaybe are those whose change the journal tells of, if there is one.
	changesMaybe = []string{"stop", "pause", "resume", "prompt"}
)

// auditOfRequest checks the records that have a request's trace id.
func (c *checker) auditOfRequest(r *history.Request, t *trail) {
	changes := 0
	for _, record := range t.byTrace[r.TraceID] {
		if !fitsRequest(record, r) {
			c.find(Invented, "%s is of a %s by %s on %q that did not end so", describeRecord(record), r.Method, r.Holder, r.AgentID+r.Subject)
		}
		if isChange(record) {
			changes++
		}
	}
	least, most := changesOf(r)
	if changes < least {
		c.find(Lost, "%s by %s on %q was acknowledged at %s, and has no audit record", r.Method, r.Holder, r.AgentID+r.Subject, clock(r.Window().To))
	} else if changes > most {
		c.find(Repeated, "%s by %s at %s made at most %d changes, and has %d audit records", r.Method, r.Holder, clock(r.Window().To), most, changes)
	}
	c.Checked["acknowledged changes with a trace id in the audit trail"] += least
	for _, try := range r.Tries {
		c.auditOfRefusal(r.Holder, try, t)
	}
}

func fitsRequest(record *api.AuditRecord, r *history.Request) bool {
	if record.Caller != r.Holder || record.Method != r.Method {
		return false
	}
	if isChange(record) {
		// The target of a call that makes one is known only from its result.
		return (r.AgentID == "" || record.AgentID == r.AgentID) && (r.Subject == "" || record.Subject == r.Subject)
	}
	return slices.ContainsFunc(r.Tries, func(try history.Call) bool {
		return try.Refusal != nil && try.Refusal.Data.Reason == record.Outcome
	}) || unansweredTries(r) > 0
}

func unansweredTries(r *history.Request) (count int) {
	for i, try := range r.Tries {
		if try.Refusal == nil && (!r.Acknowledged || i < len(r.Tries)-1) {
			count++
		}
	}
	return count
}

// changesOf returns how few and how many changes a request can have made.
func changesOf(r *history.Request) (least, most int) {
	for _, try := range r.Tries {
		// A resume stores its limits before it finds that the agent has ended.
		raised := r.Limits && try.Refusal != nil && strings.Contains(try.Refusal.Message, "it has just ended")
		if (mayHaveActed(try) || raised) && denial(r) == "" {
			most++
		}
	}
	if r.Acknowledged && most > 0 {
		least = 1
	}
	switch {
	case slices.Contains(changesOnce, r.Method):
		return least, min(most, 1)
	case slices.Contains(changesAlways, r.Method), r.Limits:
		return least, most
	case slices.Contains(changesMaybe, r.Method):
		return 0, most
	}
	return 0, 0
}

// mayHaveActed is false of a try that was refused, unless that can happen once an agent has been acted on.
func mayHaveActed(try history.Call) bool {
	if try.Refusal == nil {
		return true
	}
	reason := try.Refusal.Data.Reason
	return reason == "start_failed" || reason == "unavailable" && slices.Contains([]string{"start", "restart", "stop", "pause", "resume"}, try.Method)
}

// sharedRecord is how long refusals of one kind share a record: a minute, and the wait for the daemon to notice.
const sharedRecord = 90 * time.Second

// auditOfRefusal checks that a try, if it was refused, has a record of its own or shares an earlier one.
func (c *checker) auditOfRefusal(holder string, try history.Call, t *trail) {
	if try.Refusal == nil || try.Refusal.Data.Reason == "unauthenticated" || try.Refusal.Data.Reason == "start_failed" {
		return
	}
	kind := refusalKind{holder, try.Method, try.AgentID, try.Refusal.Data.Reason}
	has := func(kind refusalKind) bool {
		times := t.refusals[kind]
		i, _ := slices.BinarySearchFunc(times, try.From.Add(-sharedRecord), time.Time.Compare)
		return i < len(times) && !times[i].After(try.To)
	}
	found := has(kind)
	if a := c.agents[try.AgentID]; !found && a != nil && a.removal != nil {
		kind.agentID = "" // the daemon no longer knows which was meant
		found = has(kind)
	}
	switch {
	case found:
		c.Checked["refusals in the audit trail"]++
	case c.couldNotStore(try.Window):
		c.Excused["audit records of refusals that a daemon could not store before it died"]++
	default:
		c.find(Lost, "%s by %s was refused as %s at %s, and has no audit record", try.Method, holder, kind.outcome, clock(try.To))
	}
}

// couldNotStore reports whether the disk may have refused a write in a window, or so lately that the write
// still waited. So may a disk whose power had gone by the window's end, while the daemon had a moment left.
func (c *checker) couldNotStore(w history.Window) bool {
	lately := c.lately(w)
	return during(c.FullDisks, lately) || during(c.FailedWrites, lately) || during(c.PowerCuts, history.Window{From: w.To, To: w.To})
}

// agentMethods are those that change an agent.
var agentMethods = []string{"start", "stop", "pause", "resume", "restart", "remove"}

// auditOfOwnersCalls holds the records about one of the owner's agents to the calls on it. Those have no
// trace ids, but they were made one at a time, so a record is of the call in whose time it was made.
func (c *checker) auditOfOwnersCalls(a *agent, t *trail) {
	for _, method := range agentMethods {
		var previous *history.Call
		for _, record := range t.changes[change{method, a.id}] {
			try := tryOf(record, a.calls)
			switch {
			case record.Caller != api.Owner, method != "start" && (try == nil || !mayHaveActed(*try)):
				c.find(Invented, "%s is of no call", describeRecord(record))
			case try != nil && try == previous:
				c.find(Repeated, "%s is the second of its call", describeRecord(record))
			}
			previous = try
		}
	}
	for _, call := range a.calls {
		if call.Status != nil && (call.Method == "start" || call.Method == "remove") && len(t.changes[change{call.Method, a.id}]) == 0 {
			c.find(Lost, "%s of %v was acknowledged at %s, and has no audit record", call.Method, a, clock(call.To))
		}
		if slices.Contains(agentMethods, call.Method) {
			c.auditOfRefusal(api.Owner, call, t)
		}
	}
}

// tryOf returns the try in whose time a record was made, or nil.
func tryOf(record *api.AuditRecord, tries []history.Call) *history.Call {
	for i, try := range tries {
		if try.Method == record.Method && try.Overlaps(history.Window{From: record.Time, To: record.Time}) {
			return &tries[i]
		}
	}
	return nil
}
