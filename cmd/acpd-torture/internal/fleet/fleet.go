//go:build linux

// Package fleet is the scene with three nodes and NATS. It kills the nodes and NATS, and cuts the
// links between them, while callers use every node through every other. Package check judges its history.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A fleet is one playing of the scene.
type fleet struct {
	scene.Options
	descendants *host.Descendants
	nats        *natsServer
	nodes       []*node
	// jobsToken is that of the principal whom the jobs act as.
	jobsToken token
	// abort ends the scene because it cannot be played on.
	abort context.CancelCauseFunc

	mu      sync.Mutex
	history history.Fleet
	done    map[scene.Activity]int
}

// Run plays the scene, and ends every process that it has led to.
func Run(ctx context.Context, o scene.Options) (outcome scene.Outcome, err error) {
	f := &fleet{Options: o, done: map[scene.Activity]int{}}
	f.descendants, err = host.NewDescendants()
	if err != nil {
		return outcome, err
	}
	defer f.close()
	ctx, f.abort = context.WithCancelCause(ctx)
	defer f.abort(nil)
	err = f.play(ctx)
	if err == nil {
		outcome = scene.Outcome{Required: activities, Done: f.done, Verdict: check.Fleet(&f.history)}
	}
	if err != nil || !outcome.Passed() {
		err = errors.Join(err, os.WriteFile(filepath.Join(f.Dir, "history.json"), api.Encode(f.history), 0o600))
	}
	return outcome, err
}

func (f *fleet) play(ctx context.Context) error {
	if err := f.setUp(ctx); err != nil {
		return err
	}
	// Callers finish what they have begun after the faults have ended, and subscribers after them.
	var callers, watchers sync.WaitGroup
	defer watchers.Wait()
	watching, endWatching := context.WithCancel(ctx)
	defer endWatching()
	watchers.Go(func() { f.watchMachine(watching) })
	if err := f.newCaller("admin").admitJobs(ctx); err != nil {
		return err
	}
	subscribers := f.newSubscribers()
	for _, s := range subscribers {
		watchers.Go(func() { s.stayOn(watching) })
	}
	stress, endStress := context.WithCancel(ctx)
	for i, n := range f.nodes {
		callers.Go(func() { f.newCaller("resident-"+n.Name).keepResident(ctx, stress, n) })
		callers.Go(func() { f.newCaller(fmt.Sprint("keeper", i)).repeat(ctx, stress, (*caller).keepAgent) })
		callers.Go(func() { f.newCaller(fmt.Sprint("talker", i)).repeat(ctx, stress, (*caller).talk) })
	}
	callers.Go(func() { f.newCaller("sender").repeat(ctx, stress, (*caller).deliver) })
	callers.Go(func() { f.newCaller("token").repeat(ctx, stress, (*caller).keepToken) })
	f.injectFaults(ctx)
	endStress()
	callers.Wait()

	if err := f.endWork(ctx); err != nil {
		return err
	}
	for _, s := range subscribers {
		s.catchUp(ctx)
	}
	endWatching()
	watchers.Wait()
	// The journals are read last, so that they have every event that a subscriber can have got.
	return errors.Join(f.readBack(ctx), context.Cause(ctx))
}

func (f *fleet) record(add func(*history.Fleet)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	add(&f.history)
}

func (f *fleet) noteStall(what string, why error) {
	stall := fmt.Sprintf("in the fleet, %.200s, for %v until %s: %v", what, f.Patience, time.Now().UTC().Format(time.TimeOnly), why)
	f.record(func(h *history.Fleet) { h.Callers.Stalls = append(h.Callers.Stalls, stall) })
}

func since(from time.Time) history.Window { return history.Window{From: from, To: time.Now()} }
