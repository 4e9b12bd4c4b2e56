package agents

import (
	"cmp"
	"errors"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/logfile"
)

const (
	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second
	// A run this long ends a streak of restarts.
	healthyRuntime = time.Minute
	// strayTimeout bounds the effort to end what a dead shim left behind.
	strayTimeout = 2 * time.Second
)

// conclude records the end of a run whose shim has gone. The caller holds mu.
func (a *Agent) conclude() {
	r, reg := a.record, a.registry
	st, err := shim.ReadRecord(a.dir(), r.Run.Number)
	neverRan := errors.Is(err, shim.ErrNeverStarted) && r.State == wire.StateStarting && r.Run.Boot == reg.boot
	switch {
	case neverRan && a.markedStop() != nil:
		a.endRun(shim.Exit{StartError: "it was stopped before it could run", At: time.Now().UTC()})
		return
	case neverRan && a.shim.adopted:
		a.launch() // the daemon died between storing the start and acting on it
		return
	case neverRan && !a.shim.greetedYet():
		a.endRun(shim.Exit{StartError: "its shim died before it could run the command", At: time.Now().UTC()})
		return
	case err != nil && !osfile.Starved(err):
		st, err = a.salvage(err)
	}
	if err != nil {
		reg.after(retryInterval, func() { // neither a record nor a process may be overlooked for lack of descriptors
			a.mu.Lock()
			defer a.mu.Unlock()
			a.conclude()
		})
		return
	}
	reg.journal.Feed(a.id).Advance(st.Line)
	a.follow(st)
	a.takeReport(st.Report, events.Fact)
	a.endRun(*st.Exit)
}

// salvage ends what is left of a run with no exit record, and returns what is
// known of it. If its shim never told of an exit, the Exit has no cause. It fails
// only for lack of descriptors.
func (a *Agent) salvage(cause error) (shim.Status, error) {
	r, reg := a.record, a.registry
	st := shim.Status{State: r.State, Reason: r.Reason, Main: r.Run.Main, Note: r.Run.Note}
	if a.shim.greetedYet() {
		st, _ = a.shim.link.Status()
	}
	if st.Exit == nil {
		reg.options.Log.Warn("an agent is lost", "agent_id", a.id, "name", r.Name, "cause", cause)
		if r.Run.Boot == reg.boot {
			if err := proctree.KillStrays(st.Main, r.marks(), strayTimeout); err != nil {
				reg.options.Log.Error("cannot end a lost agent", "agent_id", a.id, "error", err)
				if osfile.Starved(err) {
					return st, err
				}
			}
		}
		st.Exit = &shim.Exit{At: time.Now().UTC()}
		if r.hasProcesses() {
			st.Exit.Runtime = r.estimateRuntime()
		}
	}
	last, err := logfile.LastLine(a.dir())
	if osfile.Starved(err) { // readers will be told of any other failure
		return st, err
	}
	st.Line = max(st.Line, last)
	return st, nil
}

// endRun stores how a run ended, and sets off whatever follows. The caller holds mu.
func (a *Agent) endRun(exit shim.Exit) {
	r, reg := a.record, a.registry
	a.shim = nil
	exit.CPUTimeMS = max(exit.CPUTimeMS, a.usage.lastCPUTime(r.Run.Shim))
	ended := r.afterExit(exit)
	if r.Run.Boot != reg.boot && exit.Code == nil && exit.Signal == "" {
		ended.Runtime = r.Runtime // nothing tells the run from the time that the machine was off
	}
	if r.Restart != nil && a.markedStop() == nil {
		next := ended.restartedWith(*r.Restart, reg.boot)
		next.ExitCode, next.Signal = ended.ExitCode, ended.Signal // no other event will tell
		_, err := a.beginRun(next, nil)
		if err == nil {
			return
		}
		ended.Detail = "it was not started again: " + err.Error()
	}
	if a.commit(ended, step{kind: events.Fact}) == nil && ended.State == wire.StateBackoff {
		a.scheduleRun(time.Until(ended.Deadline))
	}
}

// afterExit is the state machine's rule for the end of a run. An exit with no
// code, signal or start error means that the run was lost.
func (r *record) afterExit(exit shim.Exit) *record {
	state, reason := wire.StateFailed, wire.ReasonLost
	switch {
	case exit.StartError != "":
		reason = wire.ReasonStartFailed
	case exit.Signal != "":
		reason = wire.ReasonSignaled
	case exit.Code != nil && *exit.Code == 0:
		state, reason = wire.StateCompleted, wire.ReasonExited
	case exit.Code != nil:
		reason = wire.ReasonExited
	}
	streak := r.Streak
	if exit.Runtime >= healthyRuntime {
		streak = 0
	}
	policy := r.Spec.Restart
	switch {
	case r.State == wire.StateStopping:
		if state = wire.StateFailed; r.Reason == wire.ReasonRequested || r.Reason == wire.ReasonShutdown || r.Reason == wire.ReasonIdle {
			state = wire.StateStopped
		}
		if reason != wire.ReasonLost {
			reason = r.Reason
		}
	case reason == wire.ReasonStartFailed && r.Reason == wire.ReasonRequested:
		// The caller has been told, and would not expect it to start later after all.
	case r.Run.Disowned:
		// The original may still be at work, and only a person knows whether it is.
	case policy == wire.RestartNever, policy == wire.RestartOnFailure && state == wire.StateCompleted:
	case streak >= *r.Spec.MaxRestarts:
		state, reason = wire.StateFailed, wire.ReasonMaxRestarts
	default:
		state = wire.StateBackoff
	}

	next := r.enter(state, reason)
	next.ExitCode, next.Signal, next.Detail = exit.Code, exit.Signal, cmp.Or(exit.StartError, r.Detail)
	next.CPUTimeMS, next.Runtime = r.CPUTimeMS+exit.CPUTimeMS, r.Runtime+exit.Runtime
	if state == wire.StateBackoff {
		next.Streak = streak + 1
		next.Deadline = exit.At.Add(min(minBackoff<<min(streak, 16), maxBackoff))
	} else {
		next.EndedAt = exit.At
	}
	return next
}

// scheduleRun ends the current backoff after a delay. The caller holds mu.
func (a *Agent) scheduleRun(delay time.Duration) {
	waiting := a.record
	if note := a.markedStop(); note != nil {
		_ = a.commit(waiting.enter(wire.StateStopped, wire.ReasonRequested), note.step(waiting)) // a fact
		return
	}
	a.registry.after(min(delay, maxBackoff), func() { // bounded, in case the clock was set back
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.record != waiting {
			return // a caller has stopped or restarted it
		}
		if _, err := a.beginRun(waiting.nextRun(a.registry.boot, ""), nil); err != nil {
			a.scheduleRun(retryInterval)
		}
	})
}
