package agents

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// adoptionTimeout bounds how long silent shims delay the daemon's start. Their
// agents keep their stored state until they speak.
const adoptionTimeout = 5 * time.Second

// load reads the stored budgets and agents. A damaged budget starts again from nothing.
func (reg *Registry) load(tx store.Tx) error {
	for key, data := range tx.Ascend(store.Budgets, nil) {
		var b budget
		if err := store.Decode(store.Budgets, key, data, &b); err != nil {
			reg.options.Log.Error("a budget is damaged, and starts again from nothing", "error", err)
			continue
		}
		reg.budgets.byKey[string(key)] = b
	}
	for name, data := range tx.Ascend(store.PrincipalBudgets, nil) {
		var b principalBudget
		if err := store.Decode(store.PrincipalBudgets, name, data, &b); err != nil {
			reg.options.Log.Error("a principal's budget is damaged, and must be set again", "error", err)
			continue
		}
		reg.budgets.byPrincipal[string(name)] = b
	}
	for id, data := range tx.Ascend(store.Agents, nil) {
		a := reg.newAgent(string(id))
		r, err := decodeRecord(id, data)
		if err != nil {
			reg.options.Log.Error("an agent's record is damaged, so it cannot be started again", "agent_id", a.id, "error", err)
			r = a.placeholderRecord()
		}
		a.record = r
		reg.journal.RestoreFeed(r.subject(), r.State, r.Line).ReserveLines(r.ReservedLine)
		reg.index.apply(a, nil, r, func() { a.publish(revision{record: r}) })
	}
	return nil
}

// recover takes over the agents that an earlier daemon left unfinished. It
// changes nothing until it knows that it understands every shim.
func (reg *Registry) recover() error {
	agents := reg.index.unfinished()
	for _, a := range agents {
		if err := a.findShim(); err != nil {
			return fmt.Errorf("cannot take over agent %s: %w", a.id, err)
		}
	}
	ctx, cancel := context.WithTimeout(reg.closing, adoptionTimeout)
	defer cancel()
	for _, a := range agents {
		if err := a.checkShimVersion(ctx); err != nil {
			return fmt.Errorf("cannot take over agent %s, so nothing was touched: %w", a.id, err)
		}
	}
	var adoptions sync.WaitGroup
	for _, a := range agents {
		adoptions.Go(func() { a.adopt(ctx) }) // side by side, so that their commits share transactions
	}
	adoptions.Wait()
	return nil
}

// findShim connects to the shim that an earlier daemon started, if there should be one.
func (a *Agent) findShim() error {
	current := a.record.Attempt
	a.loadStopMarker(current.Number)
	if a.record.State == wire.StateBackoff && !current.FromBackup {
		return nil
	}
	link, err := shim.Dial(a.dir())
	switch {
	case errors.Is(err, shim.ErrGone):
		a.shim = &shimConn{link: shim.Gone(), attempt: current.Number, calls: a.newCallReader(current.Number), ended: make(chan struct{})}
		a.awaitGatewayExit(a.shim)
		close(a.shim.ended)
	case err != nil:
		return err
	default:
		a.shim = a.listenToShim(link, current.Number)
	}
	a.shim.adopted = true
	if a.record.metered() {
		a.registry.shares.adopt(a)
	}
	return nil
}

// checkShimVersion waits for the shim's first status, and fails if a newer release started it.
func (a *Agent) checkShimVersion(ctx context.Context) error {
	if a.shim == nil {
		return nil
	}
	select {
	case <-a.shim.firstStatus:
	case <-ctx.Done():
	case <-a.shim.ended:
		_, err := shim.ReadExitRecord(a.dir(), a.shim.attempt)
		if errors.Is(a.shim.link.Err(), shim.ErrNewer) || errors.Is(err, shim.ErrNewer) {
			return fmt.Errorf("it was %w: run that release again", shim.ErrNewer)
		}
	}
	return nil
}

// adopt records what has happened to an agent while no daemon was running, and watches it from then on.
func (a *Agent) adopt(ctx context.Context) {
	if a.shim != nil {
		_ = a.takeReportedCalls(a.shim) // watchShim tries again
	}
	conn, ended := a.resumeAfterRecovery()
	switch {
	case conn == nil:
		// It is in backoff, and has no shim.
	case !ended:
		a.watchShim(conn)
	case conn.conversationDone == nil:
		a.handleLinkEnd(conn)
	default:
		// The conversation must first store the last frames, which may take too long to wait for.
		rev := a.latest.Load()
		_, err := shim.ReadExitRecord(a.dir(), conn.attempt)
		a.watchShim(conn)
		if rev.neverStarted(err, a.registry.boot) {
			return // the same attempt now begins, and need not end
		}
		_, _ = rev.await(ctx, func(later *revision) bool { return later.attemptEnded(conn.attempt) })
	}
}

// resumeAfterRecovery is the part of adopt that needs mu. It returns the
// agent's shim, if it has one, and whether the link to that has ended.
func (a *Agent) resumeAfterRecovery() (conn *shimConn, ended bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shim == nil {
		a.scheduleAttempt(time.Until(a.record.Deadline))
		return nil, false
	}
	a.startConversation()
	ended = isClosed(a.shim.ended)
	if !ended {
		a.reconcile()
	}
	return a.shim, ended
}
