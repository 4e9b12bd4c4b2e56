package agents

import (
	"context"

	"github.com/acpd/acpd/config/wire"
)

// Revive gets a principal's unfinished agent of a profile back into conversation,
// and reports whether there is one. It waits for a run that is ending, and cuts
// a backoff short.
func (reg *Registry) Revive(ctx context.Context, owner, profile string) (found bool, err error) {
	for _, a := range reg.index.unfinished() {
		if a.Owner() != owner || a.Profile() != profile || !a.Converses() {
			continue
		}
		if found, err = a.revive(ctx); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (a *Agent) revive(ctx context.Context) (unfinished bool, err error) {
	for {
		var ending bool
		v, err := a.act(ctx, func() (*view, error) {
			switch v := a.view.Load(); {
			case v.provisional:
				return nil, errProvisional
			case v.State != wire.StateBackoff:
				ending = a.shim != nil && a.shim.conversedYet()
				return v, nil
			}
			if err := a.registry.budgets.check(a.record); err != nil {
				return nil, err
			}
			return a.beginRun(a.record.nextRun(a.registry.boot, ""), nil)
		})
		switch {
		case wire.CodeOf(err) == wire.CodeNotFound:
			return false, nil // it has finished and been removed meanwhile
		case err != nil:
			return false, err
		case v.State == wire.StateStarting:
			_, err := a.outcome(ctx, v)
			return true, err
		case !ending:
			return !v.State.Final(), nil
		}
		if _, err := v.await(ctx, func(later *view) bool { return later.over(v.Run.Number) }); err != nil {
			return false, err
		}
	}
}

// conversedYet reports whether the run's Converser has returned.
func (at *attachment) conversedYet() bool {
	select {
	case <-at.conversed:
		return true
	default:
		return false
	}
}
