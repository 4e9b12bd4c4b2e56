package agents

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

// An Agent is a command and every process descended from it, across its restarts.
type Agent struct {
	registry *Registry
	id       string

	view atomic.Pointer[view]
	// unstored counts the facts that are applied but wait for room on the disk.
	unstored atomic.Int32
	// leaving is set while a stop is on its way to the record.
	leaving atomic.Bool
	usage   usageCache
	// stale asks for the record and the shim to be reconciled.
	stale chan struct{}

	mu     sync.Mutex
	record *record     // nil until first stored, and again once removed
	shim   *attachment // nil between runs
}

// A view is a record as readers see it, and a link in the chain of all later ones.
type view struct {
	*record
	// provisional marks an ending that its shim has not been able to write yet.
	provisional bool
	// stuck names a process that a stop cannot end.
	stuck string

	replaced chan struct{}
	next     *view
}

// ID returns the agent's id.
func (a *Agent) ID() string { return a.id }

// Profile returns the name of the agent's profile, or "".
func (a *Agent) Profile() string { return a.view.Load().Profile }

// Owner returns the principal whose agent it is.
func (a *Agent) Owner() string { return a.view.Load().Owner }

// Finished reports whether the agent is in a final state.
func (a *Agent) Finished() bool { return a.view.Load().State.Final() }

// EndedAt returns when a finished agent ended.
func (a *Agent) EndedAt() time.Time { return a.view.Load().EndedAt }

// Converses reports whether the agent speaks the Agent Client Protocol.
func (a *Agent) Converses() bool { return a.view.Load().Spec.Protocol == wire.ProtocolACP }

// Feed returns the agent's log.
func (a *Agent) Feed() (*events.Feed, error) {
	if feed := a.registry.journal.Feed(a.id); feed != nil {
		return feed, nil
	}
	return nil, a.errRemoved()
}

func (a *Agent) errRemoved() error {
	return wire.Errorf(wire.CodeNotFound, "agent %s has been removed", a.id)
}

// show makes v what readers see. The caller holds mu.
func (a *Agent) show(v view) {
	v.replaced = make(chan struct{})
	if old := a.view.Swap(&v); old != nil {
		old.next = &v
		close(old.replaced)
	}
}

// await returns the first view, from v on, that done accepts. It misses none,
// however briefly it held.
func (v *view) await(ctx context.Context, done func(*view) bool) (*view, error) {
	for ; !done(v); v = v.next {
		select {
		case <-v.replaced:
		case <-ctx.Done():
			return v, ctx.Err()
		}
	}
	return v, nil
}

// over reports whether the run with that number has ended.
func (v *view) over(run int) bool {
	return v.Run.Number != run || v.State.Final() || v.State == wire.StateBackoff
}

// A step is what goes into a transaction with a new record.
type step struct {
	kind  events.Kind
	cause *wire.AuditRecord
	// progress adds a ProgressUpdate.
	progress bool
	// budget changes the agent's budget.
	budget func(budget) budget
	write  func(store.Tx) error
}

// commit stores next in place of the agent's record, with the events and audit
// records that follow from the difference. The caller holds mu.
func (a *Agent) commit(next *record, s step) error {
	old, reg := a.record, a.registry
	var announced []*events.Event
	if s.progress {
		announced = append(announced, next.event(wire.Event{Type: wire.EventProgressUpdate, ProgressUpdate: &wire.ProgressUpdate{
			Progress: next.Progress, CurrentTask: orNil(next.Task), TokensUsed: next.Spent.Tokens, ToolCalls: next.Spent.ToolCalls,
		}}))
	}
	if old == nil || old.State != next.State {
		announced = append(announced, a.stateChange(next))
	}
	settled := next.settleCause()
	err := reg.journal.Commit(events.Change{
		Kind:   s.kind,
		Events: announced,
		Write: func(tx store.Tx) error {
			if old == nil {
				next.FirstSeq = announced[0].Seq
			}
			err := errors.Join(tx.Put(store.Agents, []byte(a.id), next), audit.Append(tx, settled), audit.Append(tx, s.cause))
			if s.budget != nil {
				err = errors.Join(err, storeBudget(tx, next.budgetKey(), s.budget))
			}
			if s.write != nil {
				err = errors.Join(err, s.write(tx))
			}
			return err
		},
		Stored: func() {
			a.unstored.Add(-1)
			reg.tally(old, next)
		},
		Apply: func() {
			a.unstored.Add(1)
			if s.budget != nil {
				reg.budgets.change(next.budgetKey(), s.budget)
			}
			reg.index.apply(a, old, next, func() { a.show(view{record: next}) })
		},
	})
	if err != nil {
		return err
	}
	a.record = next
	if s.budget != nil {
		reg.shareBudget(next)
	}
	return nil
}

// stateChange fixes where in the log next begins, and returns its event.
func (a *Agent) stateChange(next *record) *events.Event {
	change := &wire.StateChange{Name: next.Name, NewState: next.State, Reason: orNil(next.Reason)}
	if old := a.record; old != nil {
		change.OldState = &old.State
		if old.State != wire.StateBackoff { // its exit was announced on the way in
			change.ExitCode = next.ExitCode
		}
		if old.State != wire.StateStarting || next.State != wire.StateRunning {
			next.Line = a.registry.journal.Feed(a.id).Head()
		}
	}
	return next.event(wire.Event{Type: wire.EventStateChange, StateChange: change})
}

// settleCause takes the pending audit record out of r, if r is the outcome of its call.
func (r *record) settleCause() *wire.AuditRecord {
	if r.Cause == nil || r.State == wire.StateStarting || r.State == wire.StateStopping {
		return nil
	}
	settled := *r.Cause
	if r.Reason == wire.ReasonStartFailed {
		settled.Outcome = wire.CodeStartFailed.String()
	}
	r.Cause = nil
	return &settled
}
