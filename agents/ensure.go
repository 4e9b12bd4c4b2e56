package agents

import (
	"context"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

// A Recipient is what a prompt is for: one agent, or else a principal's agent of a profile.
type Recipient struct {
	Owner string
	// Profile is nil for an Agent that has none. Agent is nil unless one was named.
	Profile *config.Profile
	Agent   *Agent
	// NewAgent asks for another agent of the profile, even if the principal has one.
	NewAgent bool
	// Cwd replaces the profile's for an agent that has to be started, unless it is "".
	Cwd string
}

// EnsureProcess returns once a recipient has a process, and reports whether it had to start one.
func (reg *Registry) EnsureProcess(ctx context.Context, t Recipient) (started bool, err error) {
	if t.Agent != nil {
		return t.Agent.restartIfIdle(ctx, t.Profile)
	}
	if !t.NewAgent {
		if found, err := reg.ensureProfileProcess(ctx, t.Owner, t.Profile.Name); found || err != nil {
			return false, err
		}
	}
	params := wire.StartParams{Profile: t.Profile.Name, Spec: wire.Spec{Cwd: t.Cwd}}
	_, err = reg.Start(ctx, StartRequest{Params: params, Profile: t.Profile, Caller: t.Owner})
	return true, err
}

// restartIfIdle restarts an agent that was stopped for being idle. One that was
// stopped for any other reason stays so until a caller restarts it.
func (a *Agent) restartIfIdle(ctx context.Context, profile *config.Profile) (restarted bool, err error) {
	if rev := a.latest.Load(); rev.Reason == wire.ReasonIdle {
		if _, err := rev.awaitStopped(ctx); err != nil {
			return false, err
		}
	}
	rev, err := a.control(ctx, func() (*revision, error) {
		switch rev := a.latest.Load(); {
		case rev.State == wire.StateRunning || rev.State == wire.StatePaused:
			return rev, nil // another caller has restarted it
		case rev.State.Final() && rev.Reason == wire.ReasonIdle:
			restarted = true
			from, _, err := a.beginRestart(profile, nil) // it has no process to stop
			return from, err
		default:
			return nil, rev.wrongState("prompt", "restart it first")
		}
	})
	if err == nil {
		_, err = a.awaitStartResult(ctx, rev)
	}
	if err == nil && !a.Converses() {
		err = wire.Errorf(wire.CodeInvalidState, "that agent is now plain: only one with protocol acp takes prompts")
	}
	if err == nil && !restarted {
		_, err = a.ensureProcess(ctx) // waits, if its process is just ending
	}
	return restarted, err
}

// ensureProfileProcess sees that a principal's unfinished agent of a profile has a
// process, and reports whether there is such an agent.
func (reg *Registry) ensureProfileProcess(ctx context.Context, owner, profile string) (found bool, err error) {
	for _, a := range reg.index.unfinished() {
		if a.Owner() != owner || a.Profile() != profile || !a.Converses() || a.latest.Load().Spec.Workspace != nil {
			continue
		}
		if found, err := a.ensureProcess(ctx); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// ensureProcess waits for an attempt that is ending, and cuts a backoff short. It
// reports false if the agent has finished, and so will have no process.
func (a *Agent) ensureProcess(ctx context.Context) (unfinished bool, err error) {
	for {
		var ending bool
		rev, err := a.control(ctx, func() (*revision, error) {
			switch rev := a.latest.Load(); {
			case rev.provisional:
				return nil, errProvisional
			case rev.State != wire.StateBackoff:
				ending = a.shim != nil && isClosed(a.shim.conversationDone)
				return rev, nil
			}
			if err := a.registry.budgets.check(a.record); err != nil {
				return nil, err
			}
			return a.beginAttempt(a.record.nextAttempt(a.registry.boot, ""), commitOptions{})
		})
		switch {
		case wire.CodeOf(err) == wire.CodeNotFound:
			return false, nil // it has finished and been removed meanwhile
		case err != nil:
			return false, err
		case rev.State == wire.StateStarting:
			_, err := a.awaitStartResult(ctx, rev)
			return true, err
		case !ending:
			return !rev.State.Final(), nil
		}
		if _, err := rev.await(ctx, func(later *revision) bool { return later.attemptEnded(rev.Attempt.Number) }); err != nil {
			return false, err
		}
	}
}
