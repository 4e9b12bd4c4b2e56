package agents

import (
	"cmp"
	"encoding/json"
	"time"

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
	// Deadline is when SIGKILL is due while stopping, and the next run in backoff.
	Deadline time.Time `json:"deadline,omitzero"`
	// Grace is the time that the stop allowed.
	Grace time.Duration `json:"grace,omitempty"`
	// Restart is the spec to start with once stopped, when that is why it is stopping.
	Restart *wire.Spec `json:"restart,omitempty"`
	// Cause is the audit record of a start or restart whose outcome is still open.
	Cause *wire.AuditRecord `json:"cause,omitempty"`

	Run      run `json:"run"`
	Restarts int `json:"restarts,omitempty"`
	// Streak counts the automatic restarts in a row.
	Streak    int       `json:"streak,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExitCode  *int      `json:"exit_code,omitempty"`
	Signal    string    `json:"signal,omitempty"`

	Progress float64 `json:"progress,omitempty"`
	Task     string  `json:"task,omitempty"`
	// Spent covers all runs, and CPUTimeMS and Runtime those that have ended.
	Spent     spending      `json:"spent,omitzero"`
	CPUTimeMS int64         `json:"cpu_time_ms,omitempty"`
	Runtime   time.Duration `json:"runtime,omitempty"`
}

// A run is one execution of an agent's command.
type run struct {
	Number int `json:"number"`
	// Boot is the boot within which Shim and Main mean something.
	Boot string           `json:"boot"`
	Shim proctree.Process `json:"shim,omitzero"`
	Main proctree.Process `json:"main,omitzero"`
	// Disowned marks a run that belongs to the daemon whose backup this is.
	Disowned bool `json:"disowned,omitempty"`
	// Counted is how much of the run's reports is in the record and the budget.
	Counted spending `json:"counted,omitzero"`
	// Note is the shim's last note that is in the audit trail.
	Note json.RawMessage `json:"note,omitempty"`
	// StopNote is the stopNote of the first caller to stop the run.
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
	// Digest is a hash of the params.
	Digest string `json:"digest"`
}

// enter returns a copy of r in another state.
func (r *record) enter(state wire.State, reason wire.Reason) *record {
	next := *r
	next.State, next.Reason, next.Detail = state, reason, ""
	if state != wire.StateStopping {
		next.Deadline, next.Grace, next.Restart = time.Time{}, 0, nil
	}
	if state == wire.StatePaused {
		next.Run.PausedAt = time.Now().UTC()
	} else if state == wire.StateRunning && r.State == wire.StatePaused {
		next.Run.Paused, next.Run.PausedAt = r.Run.Paused+time.Since(r.Run.PausedAt), time.Time{}
	}
	if state.Final() {
		next.EndedAt = time.Now().UTC()
	}
	return &next
}

// nextRun returns a copy of r that is about to run.
func (r *record) nextRun(boot string, reason wire.Reason) *record {
	next := r.enter(wire.StateStarting, reason)
	next.Run = run{Number: r.Run.Number + 1, Boot: boot}
	next.Restarts = r.Run.Number
	next.EndedAt, next.Progress, next.Task = time.Time{}, 0, ""
	next.ExitCode, next.Signal = nil, ""
	return next
}

// restartedWith is nextRun for a caller's restart, which wipes the slate of all but spending.
func (r *record) restartedWith(spec wire.Spec, boot string) *record {
	next := r.nextRun(boot, wire.ReasonRequested)
	next.Spec, next.Streak, next.Runtime = spec, 0, 0
	return next
}

// estimateRuntime returns how long a run whose shim cannot say has been running.
func (r *record) estimateRuntime() time.Duration {
	return max(cmp.Or(r.Run.PausedAt, time.Now()).Sub(r.StartedAt)-r.Run.Paused, 0)
}

// hasProcesses reports whether the agent's command is known to have a run under way.
func (r *record) hasProcesses() bool {
	return r.State == wire.StateRunning || r.State == wire.StatePaused || r.State == wire.StateStopping
}

func (r *record) qualifiedName() string { return r.Owner + "/" + r.Name }

func (r *record) event(e wire.Event) *events.Event {
	return &events.Event{Event: e, Line: r.Line, Subject: events.Subject{AgentID: r.ID, Owner: r.Owner, Labels: r.Spec.Labels}}
}

// orNil returns nil for the zero value, which is null on the wire.
func orNil[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
