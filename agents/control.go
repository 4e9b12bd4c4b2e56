package agents

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// act runs one caller's stimulus under the agent's lock, once the agent is not
// starting. The stimulus returns the view from which to await its result.
func (a *Agent) act(ctx context.Context, stimulus func() (*view, error)) (*view, error) {
	for {
		if _, err := a.view.Load().settle(ctx); err != nil {
			return nil, err
		}
		a.mu.Lock()
		if a.record == nil || a.view.Load().State != wire.StateStarting {
			break
		}
		a.mu.Unlock()
	}
	defer a.mu.Unlock()
	if a.record == nil {
		return nil, a.errRemoved()
	}
	return stimulus()
}

// cannot puts a failure into a sentence about the agent, keeping its code.
func (v *view) cannot(verb string, err error) error {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return wire.Errorf(failure.Code, "cannot %s %s: %s", verb, v.Name, failure.Message)
	}
	return err
}

func (v *view) wrongState(verb, remedy string) error {
	return wire.Errorf(wire.CodeInvalidState, "cannot %s %s in the state %s: %s", verb, v.Name, v.State, remedy)
}

// errProvisional refuses a change to an agent whose ending is not stored yet.
var errProvisional = events.Unavailable(errors.New("the end of its log is still waiting for room on the disk"))

// Stop ends every process of the agent, and returns once they have gone. A nil
// timeout means the spec's.
func (a *Agent) Stop(ctx context.Context, timeout *wire.Duration, cause *wire.AuditRecord) (wire.Status, error) {
	return a.stop(ctx, wire.ReasonRequested, timeout, cause)
}

func (a *Agent) stop(ctx context.Context, reason wire.Reason, timeout *wire.Duration, cause *wire.AuditRecord) (wire.Status, error) {
	v, err := a.act(ctx, func() (*view, error) {
		r, v := a.record, a.view.Load()
		if v.State.Final() {
			return v, nil
		}
		a.leaving.Store(true)
		defer a.leaving.Store(false)
		note := stopNote{Cause: cause, Hold: reason == wire.ReasonRequested && a.registry.isLastAutostarted(a)}
		if r.State == wire.StateBackoff {
			err := a.commit(r.enter(wire.StateStopped, reason), note.step(r))
			return a.view.Load(), err
		}
		next := r.stopping(reason, timeout)
		next.Restart, next.Cause = nil, nil // a restart that this overtakes is refused
		if next.Run.StopNote == nil {
			next.Run.StopNote, _ = json.Marshal(note) // plain data
			a.shim.deadline = time.Time{}             // so that it is sent even if the deadline stands
		}
		return a.beginStop(next, note.step(r))
	})
	if err == nil {
		v, err = v.stopped(ctx)
	}
	if err != nil {
		return wire.Status{}, err
	}
	status := a.status(v)
	if status.Durable != nil && reason == wire.ReasonRequested {
		a.markStop(v.Run.Number)
	}
	return status, nil
}

// A stopNote is what is stored with a stop. The shim keeps a copy, because on
// a full disk the daemon may die before it has stored anything.
type stopNote struct {
	Cause *wire.AuditRecord `json:"cause,omitempty"`
	// Hold keeps the agent's profile from being autostarted.
	Hold bool `json:"hold,omitempty"`
}

func (n stopNote) step(r *record) step {
	s := step{kind: events.Fact, cause: n.Cause}
	if n.Hold {
		s.write = func(tx store.Tx) error { return tx.Put(store.Held, []byte(r.Profile), true) }
	}
	return s
}

// stopping returns a copy of r that is to be stopped. If it already is, the
// first reason and the earlier deadline stand.
func (r *record) stopping(reason wire.Reason, timeout *wire.Duration) *record {
	if timeout == nil {
		timeout = r.Spec.StopTimeout
	}
	if r.State == wire.StateStopping {
		reason = r.Reason
	}
	next, grace := r.enter(wire.StateStopping, reason), time.Duration(*timeout)
	if deadline := time.Now().UTC().Add(grace); r.Deadline.IsZero() || deadline.Before(r.Deadline) {
		next.Deadline, next.Grace = deadline, grace
	}
	return next
}

// beginStop stores next, which is stopping, and only then tells the shim.
func (a *Agent) beginStop(next *record, s step) (*view, error) {
	if err := a.commit(next, s); err != nil {
		return nil, err
	}
	v := a.view.Load()
	st, _ := a.shim.link.Status()
	err := a.instruct(st)
	poke(a.stale)
	if err != nil && wire.CodeOf(err) != wire.CodeInvalidState { // that it has just ended is no failure
		return nil, v.cannot("stop", err)
	}
	return v, nil
}

// stopped returns the first view, from v on, that is not stopping.
func (v *view) stopped(ctx context.Context) (*view, error) {
	v, err := v.await(ctx, func(v *view) bool { return v.State != wire.StateStopping || v.stuck != "" })
	if err == nil && v.stuck != "" {
		err = wire.Errorf(wire.CodeUnavailable, "cannot stop %s: %s; end it yourself, and the agent will then be stopped", v.Name, v.stuck)
	}
	return v, err
}

// Pause freezes every process of the agent.
func (a *Agent) Pause(ctx context.Context, cause *wire.AuditRecord) (wire.Status, error) {
	return a.result(a.act(ctx, func() (*view, error) {
		switch v := a.view.Load(); v.State {
		case wire.StatePaused:
			return v, nil
		case wire.StateRunning:
			return a.flip("pause", shim.Command{Op: shim.OpPause}, cause)
		default:
			return nil, v.wrongState("pause", "only a running agent can be paused")
		}
	}))
}

// Resume thaws a paused agent. Each limit that is set replaces the agent's own.
func (a *Agent) Resume(ctx context.Context, limits wire.Limits, cause *wire.AuditRecord) (wire.Status, error) {
	return a.result(a.act(ctx, func() (*view, error) {
		v, reg := a.view.Load(), a.registry
		if v.State != wire.StatePaused && v.State != wire.StateRunning {
			return nil, v.wrongState("resume", "only a paused agent can be resumed; use restart to run it again")
		}
		var err error
		switch {
		case limits != wire.Limits{}:
			err, cause = a.setLimits(limits, cause), nil
		case v.State == wire.StateRunning:
			return v, nil
		default:
			if err = reg.budgets.check(a.record); err == nil {
				err = reg.journal.Health()
			}
		}
		if err != nil {
			return nil, v.cannot("resume", err)
		}
		allowance := reg.budgets.of(a.record).allowance(a.record)
		a.shim.allowance = &allowance
		return a.flip("resume", shim.Command{Op: shim.OpResume, Allowance: allowance}, cause)
	}))
}

func (a *Agent) setLimits(limits wire.Limits, cause *wire.AuditRecord) error {
	next := new(*a.record)
	next.Overrides.Limits = config.MergeLimits(next.Overrides.Limits, limits)
	next.Spec.Limits = config.MergeLimits(next.Spec.Limits, limits)
	granted := grant(limits, next.Spec.Limits)
	if err := granted(a.registry.budgets.of(next)).check(next.Spec.Limits); err != nil {
		return err
	}
	return a.commit(next, step{cause: cause, budget: granted})
}

// flip has the shim pause or resume, and records what came of it. The audit
// record travels with the command, so that it survives the daemon's death.
func (a *Agent) flip(verb string, c shim.Command, cause *wire.AuditRecord) (*view, error) {
	if cause != nil {
		c.Note, _ = json.Marshal(cause) // plain data
	}
	if err := a.tell(c); err != nil {
		return nil, a.view.Load().cannot(verb, err)
	}
	st, _ := a.shim.link.Status()
	a.follow(st)
	return a.view.Load(), nil
}

func (a *Agent) result(v *view, err error) (wire.Status, error) {
	if err != nil {
		return wire.Status{}, err
	}
	return a.status(v), nil
}

// Restart stops the agent if need be, and starts it under its profile as that
// is now. Like a start, it stores its audit record with its outcome.
func (a *Agent) Restart(ctx context.Context, profile *config.Profile, cause *wire.AuditRecord) (wire.Status, error) {
	for {
		ours := true
		v, err := a.act(ctx, func() (*view, error) {
			if v := a.view.Load(); v.State == wire.StateStopping {
				ours = false // wait for the stop, and begin again
				return v, nil
			}
			return a.beginRestart(profile, cause)
		})
		if err == nil {
			v, err = v.stopped(ctx)
		}
		switch {
		case err != nil:
			return wire.Status{}, err
		case !ours:
		case v.State == wire.StateStarting:
			return a.outcome(ctx, v)
		case v.provisional || v.Detail != "":
			return wire.Status{}, v.cannot("restart", events.Unavailable(errors.New("it has only been stopped")))
		default:
			return wire.Status{}, wire.Errorf(wire.CodeConflict, "the restart of %s was overtaken by a stop", v.Name)
		}
	}
}

func (a *Agent) beginRestart(profile *config.Profile, cause *wire.AuditRecord) (*view, error) {
	r, reg, v := a.record, a.registry, a.view.Load()
	if v.provisional {
		return nil, v.cannot("restart", errProvisional)
	}
	spec, err := r.resolveSpec(profile)
	if err != nil {
		return nil, v.cannot("restart", err)
	}
	next := r.restartedWith(spec, reg.boot)
	next.Cause = cause
	var from *view
	if r.State.Final() {
		from, err = a.admit(next, nil)
	} else if err = reg.budgets.check(next); err == nil && r.State == wire.StateBackoff {
		from, err = a.beginRun(next, nil)
	} else if err == nil {
		next = r.stopping(wire.ReasonRequested, nil)
		next.Restart, next.Cause = &spec, cause
		from, err = a.beginStop(next, step{})
	}
	return from, v.cannot("restart", err)
}

// Wait returns once the agent is final, or with its status at the timeout if there is one.
func (a *Agent) Wait(ctx context.Context, timeout *wire.Duration) (wire.Status, error) {
	waiting := ctx
	if timeout != nil {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(*timeout))
		defer cancel()
	}
	v, _ := a.view.Load().await(waiting, func(v *view) bool { return v.State.Final() })
	return a.result(v, ctx.Err())
}
