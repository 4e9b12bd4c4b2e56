package agents

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

// expiryWorkers is how many expired agents are removed at once, so that they share transactions.
const expiryWorkers = 64

// Remove deletes a finished agent and its log. It works on a full disk.
func (a *Agent) Remove(ctx context.Context, cause *wire.AuditRecord) error {
	_, err := a.act(ctx, func() (*view, error) {
		switch v := a.view.Load(); {
		case !v.State.Final():
			return nil, v.wrongState("remove", "stop it first")
		case v.provisional:
			return nil, v.cannot("remove", errProvisional)
		}
		return nil, a.remove(cause)
	})
	return err
}

// remove deletes the record first, and leaves a note for the next daemon in
// case this one dies before the directory has gone. The caller holds mu.
func (a *Agent) remove(cause *wire.AuditRecord) error {
	r, reg, key := a.record, a.registry, []byte(a.id)
	err := reg.journal.Commit(events.Change{
		Kind:   events.Freeing,
		Events: []*events.Event{r.event(wire.Event{Type: wire.EventRemoved})},
		Write: func(tx store.Tx) error {
			return errors.Join(
				tx.Delete(store.Agents, key), tx.Delete(store.Inputs, key), tx.Delete(store.Budgets, key),
				tx.Put(store.Trash, key, true), audit.Append(tx, cause))
		},
		Apply: func() {
			reg.index.remove(a, r)
			reg.budgets.forget(a.id)
		},
	})
	if err != nil {
		return err
	}
	a.record = nil
	_ = os.RemoveAll(a.dir()) // Expire tries again, and reports a failure
	return nil
}

// Expire removes the agents that finished before cutoff, and what removals have left behind.
func (reg *Registry) Expire(ctx context.Context, cutoff time.Time) error {
	expired := func(r *record) bool { return r != nil && r.State.Final() && r.EndedAt.Before(cutoff) }
	var removals sync.WaitGroup
	slots := make(chan struct{}, expiryWorkers)
	for _, a := range reg.index.snapshot() {
		if ctx.Err() != nil || !expired(a.view.Load().record) {
			continue
		}
		slots <- struct{}{}
		removals.Go(func() {
			defer func() { <-slots }()
			a.mu.Lock()
			defer a.mu.Unlock()
			if expired(a.record) {
				_ = a.remove(nil) // the journal has logged it, and there will be a next time
			}
		})
	}
	removals.Wait()
	return reg.journal.DeleteWhile(store.Trash, func(id, _ []byte) (bool, error) {
		return true, os.RemoveAll(reg.journal.LogDir(string(id)))
	})
}
