package agents

import (
	"context"
	"encoding/json"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// Stop ends every process of the agent, and returns once they have gone. A nil
// timeout means the spec's.
func (a *Agent) Stop(ctx context.Context, timeout *wire.Duration, auditRecord *wire.AuditRecord) (wire.Status, error) {
	return a.stop(ctx, wire.ReasonRequested, timeout, auditRecord)
}

func (a *Agent) stop(ctx context.Context, reason wire.Reason, timeout *wire.Duration, auditRecord *wire.AuditRecord) (wire.Status, error) {
	a.registry.stops.join()
	var stop *postedCommand
	rev, err := a.control(ctx, func() (_ *revision, err error) {
		r := a.record
		rev := a.latest.Load()
		if rev.State.Final() {
			return rev, nil
		}
		a.stopUnderWay.Store(true)
		defer a.stopUnderWay.Store(false)
		note := stopNote{AuditRecord: auditRecord, DisableAutostart: reason == wire.ReasonRequested && a.registry.isLastAutostarted(a)}
		if r.State == wire.StateBackoff {
			err := a.commit(r.enter(wire.StateStopped, reason), note.commitOptions(r))
			return a.latest.Load(), err
		}
		next := r.stopping(reason, timeout)
		next.cancelRestart() // a restart that this overtakes is refused
		if next.Attempt.StopNote == nil {
			next.Attempt.StopNote, _ = json.Marshal(note) // plain data
			a.shim.deadline = time.Time{}                 // so that it is sent even if the deadline stands
		}
		rev, stop, err = a.beginStop(next, note.commitOptions(r))
		return rev, err
	})
	if err == nil {
		err = rev.cannot("stop", unlessEnded(stop.wait()))
	}
	a.registry.stops.leave()
	if err == nil {
		rev, err = rev.awaitStopped(ctx)
	}
	if err != nil {
		return wire.Status{}, err
	}
	status := a.status(rev)
	if status.Durable != nil && reason == wire.ReasonRequested {
		a.writeStopMarker(rev.Attempt.Number)
	}
	return status, nil
}

// A stopNote is what is stored with a stop. The shim keeps a copy, because on
// a full disk the daemon may die before it has stored anything.
type stopNote struct {
	AuditRecord *wire.AuditRecord `json:"cause,omitempty"`
	// DisableAutostart keeps the agent's profile from being autostarted.
	DisableAutostart bool `json:"hold,omitempty"`
}

func (n stopNote) commitOptions(r *record) commitOptions {
	opts := commitOptions{kind: events.Fact, auditRecord: n.AuditRecord}
	if n.DisableAutostart {
		opts.write = func(tx store.Tx) error { return tx.Put(store.AutostartDisabled, []byte(r.Profile), true) }
	}
	return opts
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
	next := r.enter(wire.StateStopping, reason)
	grace := time.Duration(*timeout)
	if deadline := time.Now().UTC().Add(grace); r.Deadline.IsZero() || deadline.Before(r.Deadline) {
		next.Deadline, next.Grace = deadline, grace
	}
	return next
}

// beginStop stores next, which is stopping, and only then tells the shim. The caller holds mu.
func (a *Agent) beginStop(next *record, opts commitOptions) (*revision, *postedCommand, error) {
	if err := a.commit(next, opts); err != nil {
		return nil, nil, err
	}
	st, _ := a.shim.link.Status()
	wake(a.reconcileNeeded)
	return a.latest.Load(), a.updateShim(st), nil
}

// awaitStopped returns the first revision, from rev on, that is not stopping.
func (rev *revision) awaitStopped(ctx context.Context) (*revision, error) {
	rev, err := rev.await(ctx, func(rev *revision) bool { return rev.State != wire.StateStopping || rev.stuck != "" })
	if err == nil && rev.stuck != "" {
		err = wire.Errorf(wire.CodeUnavailable, "cannot stop %s: %s; end it yourself, and the agent will then be stopped", rev.Name, rev.stuck)
	}
	return rev, err
}
