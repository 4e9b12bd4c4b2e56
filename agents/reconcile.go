package agents

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

const (
	// reportInterval allows an agent ten ProgressUpdates a second.
	reportInterval = 100 * time.Millisecond
	// retryInterval paces what waits for room on the disk.
	retryInterval = time.Second
)

// reconcile brings the record up to date with the shim, and the shim with the
// record. It returns when it must be called again even if the shim says
// nothing, or the zero time. The caller holds mu.
func (a *Agent) reconcile() (due time.Time) {
	st, ok := a.shim.link.Status()
	if !ok {
		return due
	}
	a.follow(st)
	switch v := a.view.Load(); {
	case st.Exit != nil && st.Stalled != "" && !v.provisional:
		// Every process has gone, so callers need not wait for the disk. The
		// record does wait, since the last lines must come before its event.
		ended := a.record.afterExit(*st.Exit)
		a.show(view{record: ended, provisional: true})
	case st.Exit == nil && st.Stuck != v.stuck:
		a.show(view{record: a.record, stuck: st.Stuck})
	}
	if st.Exit != nil {
		return due // conclude takes over when the shim has gone
	}
	if err := a.instruct(st); err != nil && wire.CodeOf(err) != wire.CodeInvalidState {
		a.registry.options.Log.Warn("cannot instruct an agent's shim", "agent_id", a.id, "error", err)
	}
	due = a.registry.budgets.of(a.record).renewsAt(a.record.Spec.Limits)
	if next := a.takeReport(st.Report, events.Ordinary); !next.IsZero() {
		due = next // soon enough to stand in for a renewal too
	}
	return due
}

// follow records the changes of state that a shim's status shows. They are
// facts, whose commits fail only as the daemon exits; the next one redoes them.
func (a *Agent) follow(st shim.Status) {
	if a.record.State == wire.StateStarting && st.Main.PID != 0 {
		next := a.record.enter(wire.StateRunning, "")
		next.Run.Shim, next.Run.Main, next.StartedAt = st.Shim, st.Main, st.StartedAt
		next.ExitCode, next.Signal = nil, ""
		_ = a.commit(next, step{kind: events.Fact})
	}
	a.followState(st)
	var note stopNote
	if a.record.hasProcesses() && a.record.Run.StopNote == nil && json.Unmarshal(st.StopNote, &note) == nil {
		next := new(*a.record)
		next.Run.StopNote, next.Restart, next.Cause = st.StopNote, nil, nil
		_ = a.commit(next, note.step(next))
	}
}

// followState records a pause, a resume or the beginning of a stop.
func (a *Agent) followState(st shim.Status) {
	moved := a.record.State != wire.StateStopping && a.record.State != st.State
	noted := !bytes.Equal(a.record.Run.Note, st.Note)
	if !a.record.hasProcesses() || !moved && !noted {
		return
	}
	if st.State != wire.StateRunning {
		a.takeReport(st.Report, events.Fact) // what led to a limit comes before its effect
	}
	next, s := new(*a.record), step{kind: events.Fact}
	if moved {
		next = a.record.enter(st.State, st.Reason)
	}
	if next.Run.Note = st.Note; noted && json.Unmarshal(st.Note, &s.cause) != nil {
		s.cause = nil
	}
	_ = a.commit(next, s)
}

// instruct tells the shim what the record asks of it, and it has not heard yet.
func (a *Agent) instruct(st shim.Status) error {
	r, at := a.record, a.shim
	if r.State == wire.StateStopping {
		if r.Deadline.IsZero() || r.Deadline.Equal(at.deadline) {
			return nil
		}
		timeout := time.Until(r.Deadline)
		if st.State != wire.StateStopping {
			timeout = r.Grace // however long the daemon was away, SIGTERM comes first
		}
		at.deadline = r.Deadline
		return a.tell(shim.Command{Op: shim.OpStop, Reason: r.Reason, Timeout: timeout, Note: r.Run.StopNote})
	}
	allowance := a.registry.budgets.of(r).allowance(r)
	if reflect.DeepEqual(at.allowance, &allowance) {
		return nil
	}
	at.allowance = &allowance
	return a.tell(shim.Command{Op: shim.OpAllow, Allowance: allowance})
}

// takeReport stores what is new in a report. If that is too soon after the
// last, it waits when the kind is Fact, and otherwise returns when to try again.
func (a *Agent) takeReport(report shim.Report, kind events.Kind) (due time.Time) {
	if a.shim.report != nil {
		report = *a.shim.report
	}
	r := a.record
	next, s := r.count(report)
	if report.Progress != nil {
		next.Progress = *report.Progress
	}
	if report.Task != nil {
		next.Task = *report.Task
	}
	if next.Progress == r.Progress && next.Task == r.Task && s.budget == nil && !a.shim.unannounced {
		return due
	}
	if allowed := a.shim.reportedAt.Add(reportInterval); time.Now().Before(allowed) {
		if kind != events.Fact {
			return allowed
		}
		time.Sleep(time.Until(allowed))
	}
	s.kind, s.progress = kind, true
	err := a.commit(next, s)
	a.shim.reportedAt = time.Now()
	if err != nil {
		return time.Now().Add(retryInterval)
	}
	a.shim.unannounced = false
	return due
}

// count returns a copy of r with what is new in a report's counts, and the step
// that adds that to its budget. The step is empty if nothing is new.
func (r *record) count(report shim.Report) (next *record, s step) {
	next = new(*r)
	more := spending{max(report.Tokens-r.Run.Counted.Tokens, 0), max(report.ToolCalls-r.Run.Counted.ToolCalls, 0)}
	if more != (spending{}) {
		next.Spent, next.Run.Counted = r.Spent.plus(more), r.Run.Counted.plus(more)
		s.budget = spend(more, r.Spec.Limits)
	}
	return next, s
}
