package agents

import (
	"context"
	"errors"
	"strings"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// notStartedAgain begins the detail of an agent whose restart could stop it, but not start it.
const notStartedAgain = "it was not started again: "

var errOnlyStopped = events.Unavailable(errors.New("it has only been stopped"))

// Restart stops the agent if need be, and starts it under its profile as that
// is now. Like a start, it stores its audit record with its outcome.
func (a *Agent) Restart(ctx context.Context, profile *config.Profile, auditRecord *wire.AuditRecord) (wire.Status, error) {
	for {
		alreadyStopping := false
		var stop *postedCommand
		rev, err := a.control(ctx, func() (from *revision, err error) {
			if rev := a.latest.Load(); rev.State == wire.StateStopping {
				alreadyStopping = true
				return rev, nil
			}
			from, stop, err = a.beginRestart(profile, auditRecord)
			return from, err
		})
		if err == nil {
			err = rev.cannot("restart", unlessEnded(stop.wait()))
		}
		if err == nil {
			rev, err = rev.awaitStopped(ctx)
		}
		switch {
		case err != nil:
			return wire.Status{}, err
		case alreadyStopping:
			// That stop has ended, so begin again.
		case rev.State == wire.StateStarting:
			return a.awaitStartResult(ctx, rev)
		case rev.provisional:
			return wire.Status{}, rev.cannot("restart", errOnlyStopped)
		case strings.HasPrefix(rev.Detail, notStartedAgain):
			return wire.Status{}, auditedError{rev.cannot("restart", errOnlyStopped)}
		default:
			return wire.Status{}, auditedError{wire.Errorf(wire.CodeConflict, "the restart of %s was overtaken by a stop", rev.Name)}
		}
	}
}

// An auditedError is a refusal whose audit record the registry has stored.
type auditedError struct{ error }

func (e auditedError) Unwrap() error { return e.error }

// IsAudited reports whether err is the refusal of a restart that has its audit record already.
func IsAudited(err error) bool { return errors.As(err, new(auditedError)) }

// beginRestart stores a restart. If the agent has processes, that is a stop which
// endAttempt follows with a new attempt. The caller holds mu.
func (a *Agent) beginRestart(profile *config.Profile, auditRecord *wire.AuditRecord) (from *revision, stop *postedCommand, err error) {
	r := a.record
	rev := a.latest.Load()
	if rev.provisional {
		return nil, nil, rev.cannot("restart", errProvisional)
	}
	spec, err := r.resolveSpec(profile)
	if err == nil {
		_, err = a.registry.providersOf(spec) // before a working agent is stopped for it
	}
	if err != nil {
		return nil, nil, rev.cannot("restart", err)
	}
	restarted := r.restartedWith(spec, a.registry.boot)
	restarted.PendingAudit = auditRecord
	if err := a.registry.budgets.check(restarted); err != nil {
		return nil, nil, rev.cannot("restart", err)
	}
	switch {
	case r.State.Final():
		from, err = a.beginAttemptWithinLimits(restarted, commitOptions{})
	case r.State == wire.StateBackoff:
		from, err = a.beginAttempt(restarted, commitOptions{})
	default:
		stopping := r.stopping(wire.ReasonRequested, nil)
		stopping.Restart = &spec
		stopping.PendingAudit = auditRecord
		from, stop, err = a.beginStop(stopping, commitOptions{})
	}
	return from, stop, rev.cannot("restart", err)
}
