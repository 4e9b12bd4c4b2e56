package agents

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// A record is all that is stored of an agent, but for its input and its log.
type record struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Owner     string    `json:"owner"`
	Profile   string    `json:"profile,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// Job is the job that started the agent, if one did.
	Job string `json:"job,omitempty"`
	// FirstSeq is the event that announced the agent.
	FirstSeq    uint64      `json:"first_seq"`
	Idempotency idempotency `json:"idempotency,omitzero"`
	// RestoreID names the latest restore from a backup that the agent came through.
	RestoreID string `json:"restore_id,omitempty"`
	// Overrides is what callers asked for. Spec is that, laid over the profile
	// as it was at the last start that a caller asked for.
	Overrides wire.Spec `json:"overrides"`
	Spec      wire.Spec `json:"spec"`

	State  wire.State  `json:"state"`
	Reason wire.Reason `json:"reason,omitempty"`
	Detail string      `json:"detail,omitempty"`
	// Line is the last line before the last change of state.
	Line uint64 `json:"line"`
	// ReservedLine is the highest line that a lost attempt may have shown to readers, when its
	// log cannot tell. The lines of the next attempt are numbered after it.
	ReservedLine uint64 `json:"reserved_line,omitempty"`
	// Deadline is when SIGKILL is due while stopping, and the next attempt in backoff.
	Deadline time.Time `json:"deadline,omitzero"`
	// Grace is the time that the stop allowed.
	Grace time.Duration `json:"grace,omitempty"`
	// Restart is the spec to start with once stopped, when that is why it is stopping.
	Restart *wire.Spec `json:"restart,omitempty"`
	// PendingAudit is the audit record of a start or restart whose outcome is still open.
	PendingAudit *wire.AuditRecord `json:"cause,omitempty"`

	Attempt  attempt `json:"run"`
	Restarts int     `json:"restarts,omitempty"`
	// Streak counts the automatic restarts in a row.
	Streak    int       `json:"streak,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExitCode  *int      `json:"exit_code,omitempty"`
	Signal    string    `json:"signal,omitempty"`

	Progress float64 `json:"progress,omitempty"`
	Task     string  `json:"task,omitempty"`
	// Spent covers all attempts, and CPUTimeMS and Runtime those that have ended.
	Spent     spending      `json:"spent,omitzero"`
	CPUTimeMS int64         `json:"cpu_time_ms,omitempty"`
	Runtime   time.Duration `json:"runtime,omitempty"`
	// RefusedHosts are the latest that its sandbox has refused, since a caller last started it.
	RefusedHosts []string `json:"refused_hosts,omitempty"`
}

// An attempt is one execution of an agent's command.
type attempt struct {
	Number int `json:"number"`
	// Boot is the id of the machine's boot, without which Shim and Main identify no process.
	Boot string           `json:"boot"`
	Shim proctree.Process `json:"shim,omitzero"`
	Main proctree.Process `json:"main,omitzero"`
	// FromBackup marks an attempt that belongs to the daemon whose backup this is.
	FromBackup bool `json:"disowned,omitempty"`
	// Warnings are for the result of the call that started the attempt.
	Warnings []string `json:"warnings,omitempty"`
	// Counted is how much of the attempt's reports and model calls is in the record and the budget.
	Counted spending `json:"counted,omitzero"`
	// CallLine is the last line of the attempt's call log that is in them too.
	CallLine uint64 `json:"call_line,omitempty"`
	// PauseAudit is the last audit record of a pause or resume that was taken from the shim's status.
	PauseAudit json.RawMessage `json:"note,omitempty"`
	// StopNote is the stopNote of the first caller to stop the attempt. The shim keeps a
	// copy, so that the stop is audited even if the daemon dies before it can store it.
	StopNote json.RawMessage `json:"stop_note,omitempty"`
	// Paused is the length of the pauses that have ended, and PausedAt the start
	// of one that has not. The shim knows better, but it may be lost.
	Paused   time.Duration `json:"paused,omitempty"`
	PausedAt time.Time     `json:"paused_at,omitzero"`
}

// idempotency recognises a retry of the start that made an agent.
type idempotency struct {
	// Key is the caller's name and key.
	Key string `json:"key"`
	// Hash is that of the params.
	Hash string `json:"digest"`
}

// enter returns a copy of r in another state.
func (r *record) enter(state wire.State, reason wire.Reason) *record {
	next := *r
	next.State, next.Reason = state, reason
	next.Detail = ""
	if state != wire.StateStopping {
		next.Deadline, next.Grace = time.Time{}, 0
		next.Restart = nil
	}
	if state == wire.StatePaused {
		next.Attempt.PausedAt = time.Now().UTC()
	} else if state == wire.StateRunning && r.State == wire.StatePaused {
		next.Attempt.Paused += time.Since(r.Attempt.PausedAt)
		next.Attempt.PausedAt = time.Time{}
	}
	if state.Final() {
		next.EndedAt = time.Now().UTC()
	}
	return &next
}

// nextAttempt returns a copy of r that is starting its next attempt.
func (r *record) nextAttempt(boot string, reason wire.Reason) *record {
	next := r.enter(wire.StateStarting, reason)
	next.Attempt = attempt{Number: r.Attempt.Number + 1, Boot: boot}
	next.Restarts = r.Attempt.Number
	next.EndedAt = time.Time{}
	next.Progress, next.Task = 0, ""
	next.ExitCode, next.Signal = nil, ""
	return next
}

// restartedWith is nextAttempt for a caller's restart, which also resets the streak and
// the runtime. What the agent has spent still counts.
func (r *record) restartedWith(spec wire.Spec, boot string) *record {
	next := r.nextAttempt(boot, wire.ReasonRequested)
	next.Spec = spec
	next.Streak = 0
	next.Runtime = 0
	next.RefusedHosts = nil
	return next
}

// cancelRestart drops the restart that was to follow a stop, from a record that is not committed yet.
// The restart's audit record is still stored when the agent has stopped, since its caller may have gone.
func (r *record) cancelRestart() {
	r.Restart = nil
	if r.PendingAudit != nil {
		r.PendingAudit = new(*r.PendingAudit)
		r.PendingAudit.Outcome = wire.CodeConflict.String()
	}
}

// estimateRuntime returns how long an attempt whose shim cannot say has been running.
func (r *record) estimateRuntime() time.Duration {
	return max(cmp.Or(r.Attempt.PausedAt, time.Now()).Sub(r.StartedAt)-r.Attempt.Paused, 0)
}

// hasProcesses reports whether the agent's command is known to be executing.
func (r *record) hasProcesses() bool {
	return r.State == wire.StateRunning || r.State == wire.StatePaused || r.State == wire.StateStopping
}

// hasGateway reports whether the agent's attempts have gateways, and so call logs.
func (r *record) hasGateway() bool { return launch.HasGateway(r.Spec) }

// metered reports whether a gateway counts the agent's tokens and cost.
func (r *record) metered() bool { return len(r.Spec.Providers) > 0 }

// needsControlFormat reports whether the spec has keys that an earlier release would ignore, and so leave the agent unchecked.
func (r *record) needsControlFormat() bool {
	return r.metered() || r.Spec.Sandbox.IsOn() || r.Spec.Preset != "" || r.Spec.Limits.MaxCostUSD > 0 || len(r.Spec.Rules) > 0
}

func (r *record) qualifiedName() string { return r.Owner + "/" + r.Name }

func (r *record) event(e wire.Event) *events.Event {
	return &events.Event{Event: e, Line: r.Line, Subject: r.subject()}
}

func (r *record) subject() events.Subject {
	return events.Subject{AgentID: r.ID, Owner: r.Owner, Labels: r.Spec.Labels}
}

// orNil returns nil for the zero value, which is null on the wire.
func orNil[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
