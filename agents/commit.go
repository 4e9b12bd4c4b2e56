package agents

import (
	"errors"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

// commitOptions say how a new record is committed, and what is stored with it.
type commitOptions struct {
	kind        events.Kind
	auditRecord *wire.AuditRecord
	// refusals are the audit records of what the agent's sandbox has refused.
	refusals []*wire.AuditRecord
	// progress adds a ProgressUpdate.
	progress bool
	// charges are added to the agent's budgets and to the daily totals.
	charges []charge
	// grant changes the limits in the agent's budget. A commit has that or charges, not both.
	grant func(budget) budget
	// write stores anything else that belongs in the same transaction.
	write func(store.Tx) error
}

// commit stores next in place of the agent's record, with the events and audit
// records that follow from the difference. The caller holds mu.
func (a *Agent) commit(next *record, opts commitOptions) error {
	old := a.record
	reg := a.registry
	announced := next.callEvents(opts.charges)
	changeBudget := opts.budgetChange(next)
	if opts.progress {
		announced = append(announced, next.event(wire.Event{Type: wire.EventProgressUpdate, ProgressUpdate: &wire.ProgressUpdate{
			Progress: next.Progress, CurrentTask: orNil(next.Task), TokensUsed: next.Spent.Tokens, ToolCalls: next.Spent.ToolCalls,
		}}))
	}
	if old == nil || old.State != next.State {
		announced = append(announced, a.stateChange(next))
	}
	finished := next.takeFinishedAudit(old)
	var alerts []wire.BudgetAlert
	err := reg.journal.Commit(events.Change{
		Kind:   opts.kind,
		Events: announced,
		Write: func(tx store.Tx) error {
			if old == nil {
				next.FirstSeq = announced[0].Seq
			}
			err := errors.Join(tx.Put(store.Agents, []byte(a.id), next), audit.Append(tx, finished), audit.Append(tx, opts.auditRecord))
			for _, refusal := range opts.refusals {
				err = errors.Join(err, audit.Append(tx, refusal))
			}
			if changeBudget != nil {
				var failed error
				alerts, failed = next.storeSpending(tx, opts)
				err = errors.Join(err, failed)
			}
			if next.needsControlFormat() {
				err = errors.Join(err, tx.RequireFormat(store.ControlFormat))
			}
			if opts.write != nil {
				err = errors.Join(err, opts.write(tx))
			}
			return err
		},
		LateEvents: func() []*events.Event { return alertEvents(alerts, next.subject()) },
		// These two usually run together, and cancel out in unstored. On a full disk
		// Apply runs first, and the count stays up until Stored does.
		Stored: func() {
			a.unstored.Add(-1)
			reg.reportCounts(old, next, opts.charges)
		},
		Apply: func() {
			a.unstored.Add(1)
			if changeBudget != nil {
				reg.budgets.change(next, changeBudget, opts.charges)
			}
			reg.index.apply(a, old, next, func() { a.publish(revision{record: next}) })
		},
	})
	// A fact that cannot be stored has still been applied in memory.
	applied := err == nil || opts.kind == events.Fact && wire.CodeOf(err) == wire.CodeInternal
	if !applied {
		return err
	}
	a.record = next
	if changeBudget != nil {
		reg.announceBudgets(next.Owner)
	}
	return nil
}

// budgetChange returns what a commit does to r's budget, or nil if that is nothing.
func (opts commitOptions) budgetChange(r *record) func(budget) budget {
	if len(opts.charges) == 0 {
		return opts.grant
	}
	return func(b budget) budget { return b.charged(opts.charges, r.Spec.Limits) }
}

// stateChange returns the event for a change of state, and sets in next the line of the log that it follows.
func (a *Agent) stateChange(next *record) *events.Event {
	change := &wire.StateChange{Name: next.Name, NewState: next.State, Reason: orNil(next.Reason)}
	if old := a.record; old != nil {
		change.OldState = &old.State
		if old.State != wire.StateBackoff { // the event that began the backoff gave the exit code
			change.ExitCode = next.ExitCode
		}
		// The event that the command runs keeps the old line, so that its first output comes after it.
		commandBegan := old.State == wire.StateStarting && next.State == wire.StateRunning
		if !commandBegan {
			next.Line = max(next.Line, a.registry.journal.Feed(a.id).Head())
		}
		if next.State == wire.StateStarting {
			next.Line = max(next.Line, next.ReservedLine)
			next.ReservedLine = 0
		}
	}
	event := next.event(wire.Event{Type: wire.EventStateChange, StateChange: change})
	if next.Spec.Protocol != wire.ProtocolACP && (next.State == wire.StateCompleted || next.State == wire.StateFailed) {
		event.Ending = &events.Ending{Profile: next.Profile, Job: next.Job, Signal: next.Signal, Detail: next.Detail}
	}
	return event
}

// takeFinishedAudit removes the pending audit record from r and returns it, if r
// shows how that start or restart came out. Otherwise it returns nil. r follows old, which is nil for a new agent.
func (r *record) takeFinishedAudit(old *record) *wire.AuditRecord {
	if r.PendingAudit == nil || r.State == wire.StateStarting || r.State == wire.StateStopping {
		return nil
	}
	finished := *r.PendingAudit
	switch {
	case r.Reason == wire.ReasonStartFailed:
		finished.Outcome = wire.CodeStartFailed.String()
	case old != nil && old.State == wire.StateStopping && finished.Outcome == wire.OutcomeOK:
		// A restart has got no further than its stop, though no other stop has cancelled it.
		finished.Outcome = wire.CodeUnavailable.String()
	}
	r.PendingAudit = nil
	return &finished
}
