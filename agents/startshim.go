package agents

import (
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/gateway/control"
	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/agents/internal/shimfile"
	"github.com/acpd/acpd/events/store"
)

// launchSlotTimeout is the longest that a shim keeps its launch slot, so that one
// that hangs on a file system does not hold up the others.
const launchSlotTimeout = 250 * time.Millisecond

// loadShimExecutable returns acpd-shim, or nil if shims must run from the daemon's own binary. It logs which.
func loadShimExecutable(log *slog.Logger) *os.File {
	executable, path, err := shimfile.Load()
	if err != nil {
		log.Info("shims run from the daemon's own binary, which takes more memory than acpd-shim", "reason", err)
		return nil
	}
	log.Info("shims run from acpd-shim, whose checksum matches this build", "path", path)
	return executable
}

// startShimInBackground starts the shim of an attempt that is stored as starting.
// The caller holds mu. The work may wait for a file system, so it is done without
// that lock, which is safe because no caller changes an agent that is starting.
func (a *Agent) startShimInBackground() {
	r := a.record
	a.shim = nil
	a.registry.inBackground(func() {
		conn, err := a.startShim(r)
		if a.registry.closing.Err() != nil {
			return // the next daemon finds it starting, and carries on
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		if err != nil {
			a.failStart(err.Error())
			return
		}
		a.shim = conn
		a.startConversation()
		a.watchShim(conn)
	})
}

// startShim builds the launch of r's attempt, and spawns the shim that will execute the command.
func (a *Agent) startShim(r *record) (*shimConn, error) {
	reg := a.registry
	a.resetLogLimit()
	built, err := launch.Build(reg.closing, launch.Request{
		AgentID: r.ID, Owner: r.Owner, Profile: r.Profile, Spec: r.Spec, Dir: a.dir(), IdentityEnv: r.identityEnv(),
		Providers: *reg.providers.Load(), Daemon: *reg.daemon.Load(),
	})
	if err != nil {
		return nil, err
	}
	defer built.Close()
	var share *control.Amount
	if gateway := built.Launch.Gateway; r.metered() {
		gateway.Share = a.awaitFirstShare()
		share = &gateway.Share
	} else if gateway != nil {
		gateway.Share = control.Unlimited // It has no provider to spend on.
	}
	freeSlot, err := reg.takeLaunchSlot()
	if err != nil {
		return nil, err
	}
	slotTimer := time.AfterFunc(launchSlotTimeout, freeSlot)
	startedUp := func() {
		slotTimer.Stop()
		freeSlot()
	}
	allowance := reg.budgets.standing(r).allowance(r)
	link, err := a.spawnShim(r, built.Launch, allowance)
	if err != nil {
		startedUp()
		return nil, err
	}
	conn := a.listenToShim(link, r.Attempt.Number)
	conn.allowance = &allowance
	conn.share = share
	conn.warnings = built.Warnings
	reg.inBackground(func() {
		conn.awaitFirstStatus()
		startedUp()
	})
	return conn, nil
}

// takeLaunchSlot waits until another shim may start up. The function that it
// returns frees the slot, and may be called more than once.
func (reg *Registry) takeLaunchSlot() (free func(), err error) {
	select {
	case reg.launchSlots <- struct{}{}:
	case <-reg.closing.Done():
	}
	if err := reg.closing.Err(); err != nil {
		return nil, err // no slot is needed again, so none has to be freed
	}
	return sync.OnceFunc(func() { <-reg.launchSlots }), nil
}

// spawnShim adds to a launch what does not come from the spec, and spawns the shim.
func (a *Agent) spawnShim(r *record, l shim.Launch, allowance shim.Allowance) (*shim.Link, error) {
	reg := a.registry
	err := reg.journal.View(func(tx store.Tx) error {
		_, err := tx.Get(store.Inputs, []byte(r.ID), &l.Input)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.Attempt = r.Attempt.Number
	l.LastLine = r.Line
	l.LogMaxSize = reg.options.LogMaxSize
	l.Allowance = allowance
	return shim.Spawn(reg.shimExecutable, a.dir(), l)
}

// failStart ends an attempt whose command was never executed. The caller holds mu.
func (a *Agent) failStart(why string) {
	a.endAttempt(shim.Exit{StartError: why, At: time.Now().UTC()})
}
