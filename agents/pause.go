package agents

import (
	"context"
	"encoding/json"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

// Pause freezes every process of the agent.
func (a *Agent) Pause(ctx context.Context, auditRecord *wire.AuditRecord) (wire.Status, error) {
	return a.pauseOrResume(ctx, "pause", func() (*postedCommand, error) { return a.beginPause(auditRecord) })
}

// Resume thaws a paused agent. Each limit that is set replaces the agent's own. One that has
// finished takes limits too if its budget is spent, since that refuses a restart. It stays finished.
func (a *Agent) Resume(ctx context.Context, limits wire.Limits, auditRecord *wire.AuditRecord) (wire.Status, error) {
	return a.pauseOrResume(ctx, "resume", func() (*postedCommand, error) { return a.beginResume(limits, auditRecord) })
}

// pauseOrResume calls begin under the lock. If that has told the shim something,
// the agent is busy until the answer, and what came of it is recorded.
func (a *Agent) pauseOrResume(ctx context.Context, verb string, begin func() (*postedCommand, error)) (wire.Status, error) {
	var command *postedCommand
	rev, err := a.control(ctx, func() (_ *revision, err error) {
		command, err = begin()
		if command != nil {
			a.setBusy(true)
		}
		return a.latest.Load(), err
	})
	if command != nil {
		err = rev.cannot(verb, command.wait())
		rev = a.recordStatusAfterCommand()
	}
	if err == nil {
		rev, err = a.awaitNotBusy(rev) // the record may have been postponed
	}
	if err != nil {
		return wire.Status{}, err
	}
	return a.status(rev), nil
}

// recordStatusAfterCommand records what a pause or a resume has done. The agent is then no longer busy.
func (a *Agent) recordStatusAfterCommand() *revision {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.setBusy(false)
	if st, ok := a.shim.link.Status(); ok {
		a.recordStatus(st)
	}
	return a.latest.Load()
}

// beginPause tells the shim to pause, unless there is nothing to do. The caller holds mu.
func (a *Agent) beginPause(auditRecord *wire.AuditRecord) (*postedCommand, error) {
	switch rev := a.latest.Load(); {
	case rev.State == wire.StatePaused && (rev.Reason == wire.ReasonRequested || !rev.metered()):
		return nil, nil
	case rev.State == wire.StateRunning, rev.State == wire.StatePaused: // one that only lacks a share would go on by itself
		return a.post(shim.Command{Op: shim.OpPause, Note: auditNote(auditRecord)}), nil
	default:
		return nil, rev.wrongState("pause", "only a running agent can be paused")
	}
}

// beginResume stores any new limits, and tells the shim to resume if need be. The caller holds mu.
func (a *Agent) beginResume(limits wire.Limits, auditRecord *wire.AuditRecord) (*postedCommand, error) {
	rev := a.latest.Load()
	reg := a.registry
	if rev.State.Final() && !rev.provisional && limits != (wire.Limits{}) && reg.isSpent(a.record) {
		return nil, rev.cannot("resume", a.setLimits(limits, auditRecord))
	}
	if rev.State != wire.StatePaused && rev.State != wire.StateRunning {
		return nil, rev.wrongState("resume", "only a paused agent can be resumed; use restart to run it again")
	}
	var err error
	switch {
	case limits != wire.Limits{}:
		err = a.setLimits(limits, auditRecord)
		auditRecord = nil // it is stored with the limits
	case rev.State == wire.StateRunning:
		return nil, nil
	default:
		err = reg.budgets.check(a.record)
		if err == nil {
			err = reg.journal.Health()
		}
	}
	if err != nil {
		return nil, rev.cannot("resume", err)
	}
	a.postShare()
	allowance := reg.budgets.standing(a.record).allowance(a.record)
	a.shim.allowance = &allowance
	return a.post(shim.Command{Op: shim.OpResume, Allowance: allowance, Note: auditNote(auditRecord)}), nil
}

func (a *Agent) setLimits(limits wire.Limits, auditRecord *wire.AuditRecord) error {
	next := new(*a.record)
	next.Overrides.Limits = config.MergeLimits(next.Overrides.Limits, limits)
	next.Spec.Limits = config.MergeLimits(next.Spec.Limits, limits)
	granted := grant(limits, next.Spec.Limits)
	if err := a.registry.budgets.checkWithGrant(next, granted); err != nil {
		return err
	}
	return a.commit(next, commitOptions{auditRecord: auditRecord, grant: granted})
}

// auditNote encodes an audit record to travel with a command, so that it survives the daemon's death.
func auditNote(auditRecord *wire.AuditRecord) json.RawMessage {
	if auditRecord == nil {
		return nil
	}
	note, _ := json.Marshal(auditRecord) // plain data
	return note
}
