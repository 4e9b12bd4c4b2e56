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

// retryInterval paces what waits for room on the disk, or for a free descriptor.
const retryInterval = time.Second

// reconcile brings the record up to date with the shim, and the shim with the
// record. It returns when it must be called again even if the shim says
// nothing, or the zero time. The caller holds mu.
func (a *Agent) reconcile() (due time.Time) {
	st, ok := a.shim.link.Status()
	if !ok || a.busy {
		return time.Time{}
	}
	a.recordStatus(st)
	if a.busy {
		return time.Time{} // the status was postponed
	}
	rev := a.latest.Load()
	if st.Exit != nil {
		if st.WriteError != "" && !rev.provisional {
			// Every process has gone, so callers need not wait for the disk. The
			// record does wait, since the last lines must come before its event.
			a.publish(revision{record: a.record.afterExit(*st.Exit), provisional: true})
		}
		return time.Time{} // recordExit takes over when the shim has gone
	}
	if st.StuckProcess != rev.stuck {
		a.publish(revision{record: a.record, stuck: st.StuckProcess})
	}
	a.updateShim(st)
	// The two early returns below are due soon, so they need not consider when the budget renews.
	if delay := a.reportDelay(st.Report); delay > 0 {
		return time.Now().Add(delay)
	}
	if a.storeReport(st.Report, events.Ordinary) != nil {
		return time.Now().Add(retryInterval)
	}
	return a.registry.budgets.standing(a.record).nextRenewal()
}

// recordStatus records the changes of state that a shim's status shows. If one of
// them must follow a report that may not be stored yet, it postpones both, and
// leaves the agent busy until then. The caller holds mu.
func (a *Agent) recordStatus(st shim.Status) {
	if a.needsReportFirst(st) {
		if delay := a.reportDelay(st.Report); delay > 0 {
			a.postponeStatus(st, delay)
			return
		}
	}
	a.recordStatusNow(st)
}

// postponeStatus has a status recorded after a delay. The caller holds mu.
func (a *Agent) postponeStatus(st shim.Status, delay time.Duration) {
	a.shim.postponed = &st
	a.setBusy(true)
	a.registry.after(delay, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.shim != nil && a.shim.postponed == &st {
			a.recordPostponedStatus()
		}
	})
}

// recordPostponedStatus does nothing unless a status is postponed. The caller holds mu.
func (a *Agent) recordPostponedStatus() {
	if st := a.shim.postponed; st != nil {
		a.shim.postponed = nil
		a.recordStatusNow(*st)
		a.setBusy(false)
	}
}

// recordStatusNow commits what is new in a status. Each commit is an [events.Fact]: a
// full disk can delay it but not refuse it. It fails only as the daemon exits, and the
// next daemon does it again, so its error is ignored. The caller holds mu.
func (a *Agent) recordStatusNow(st shim.Status) {
	a.recordRunning(st)
	if a.needsReportFirst(st) {
		_ = a.storeReport(st.Report, events.Fact)
	}
	a.recordStateChange(st)
	a.recordStopNote(st)
}

// recordRunning records that the command has been executed.
func (a *Agent) recordRunning(st shim.Status) {
	if a.record.State != wire.StateStarting || st.Main.PID == 0 {
		return
	}
	next := a.record.enter(wire.StateRunning, "")
	next.Attempt.Shim = st.Shim
	next.Attempt.Main = st.Main
	next.Attempt.Warnings = a.shim.warnings
	next.StartedAt = st.StartedAt
	next.ExitCode, next.Signal = nil, ""
	_ = a.commit(next, commitOptions{kind: events.Fact})
}

// compareWithShim reports whether the shim is in another state than the record,
// and whether it has the audit record of a pause or resume that is not stored.
func (r *record) compareWithShim(st shim.Status) (newState, newPauseAudit bool) {
	if !r.hasProcesses() {
		return false, false
	}
	return r.State != wire.StateStopping && r.State != st.State, !bytes.Equal(r.Attempt.PauseAudit, st.PauseAudit)
}

// needsReportFirst reports whether a status shows a pause or a stop that is not
// recorded. The counts that reached a limit must be stored before their effect.
func (a *Agent) needsReportFirst(st shim.Status) bool {
	newState, newPauseAudit := a.record.compareWithShim(st)
	return (newState || newPauseAudit) && st.State != wire.StateRunning
}

// recordStateChange records a pause, a resume or the beginning of a stop.
func (a *Agent) recordStateChange(st shim.Status) {
	newState, newPauseAudit := a.record.compareWithShim(st)
	if !newState && !newPauseAudit {
		return
	}
	next := new(*a.record)
	if newState {
		next = a.record.enter(st.State, st.Reason)
	}
	next.Attempt.PauseAudit = st.PauseAudit
	opts := commitOptions{kind: events.Fact}
	if newPauseAudit && json.Unmarshal(st.PauseAudit, &opts.auditRecord) != nil {
		opts.auditRecord = nil
	}
	_ = a.commit(next, opts)
}

// recordStopNote stores the note of a stop that reached the shim, but that an
// earlier daemon could not store before it died.
func (a *Agent) recordStopNote(st shim.Status) {
	var note stopNote
	if !a.record.hasProcesses() || a.record.Attempt.StopNote != nil || json.Unmarshal(st.StopNote, &note) != nil {
		return
	}
	next := new(*a.record)
	next.Attempt.StopNote = st.StopNote
	next.cancelRestart()
	_ = a.commit(next, note.commitOptions(next))
}

// updateShim posts what the record asks of the shim, unless that has been posted: a stop, or else its
// share and its allowance. It posts no share or allowance while the last one is pending, so that they do
// not pile up behind a frozen shim. It returns the stop, if it has posted one. The caller holds mu.
func (a *Agent) updateShim(st shim.Status) *postedCommand {
	r := a.record
	conn := a.shim
	if redials := conn.link.Redials(); redials != conn.redials {
		// What was sent while the link was down may not have arrived.
		conn.redials = redials
		conn.deadline = time.Time{}
		conn.allowance = nil
		conn.share = nil
	}
	if r.State == wire.StateStopping {
		if r.Deadline.IsZero() || r.Deadline.Equal(conn.deadline) {
			a.updateShare()
			return nil
		}
		timeout := time.Until(r.Deadline)
		if st.State != wire.StateStopping {
			timeout = r.Grace // however long the daemon was away, the stop signal comes first
		}
		conn.deadline = r.Deadline
		return a.post(shim.Command{
			Op: shim.OpStop, Reason: r.Reason, Timeout: timeout, Note: r.Attempt.StopNote, FlushDelay: a.registry.stops.delayFlush(conn.link),
		})
	}
	if conn.countCommand.timedOut() {
		a.postCounts()
	}
	a.updateShare()
	allowance := a.registry.budgets.standing(r).allowance(r)
	if !conn.allowCommand.isPending() && !reflect.DeepEqual(conn.allowance, &allowance) {
		conn.allowance = &allowance
		conn.allowCommand = a.post(shim.Command{Op: shim.OpAllow, Allowance: allowance})
	}
	return nil
}
