package agents

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// launchPatience keeps a launch that hangs on a file system from holding up others for longer.
const launchPatience = 250 * time.Millisecond

// An attachment is the daemon's hold on one shim.
type attachment struct {
	link *shim.Link
	// greeted closes with the first status, and ended once err is set.
	greeted, ended chan struct{}
	err            error
	// news is poked by each status, and at the end, for the agent's Converser.
	news chan struct{}
	// conversed closes when that has returned. It is nil for a plain agent.
	conversed chan struct{}

	// The rest is guarded by the agent's lock.
	adopted     bool            // an earlier daemon started the shim
	allowance   *shim.Allowance // as last sent
	deadline    time.Time       // of the last stop sent
	reportedAt  time.Time       // when the last ProgressUpdate was stored
	report      *shim.Report    // the Converser's, in place of the shim's
	unannounced bool            // counts are stored that no ProgressUpdate has told of
}

func (a *Agent) dir() string { return a.registry.journal.LogDir(a.id) }

// launch starts the shim of a run that is stored as starting. The caller holds mu.
func (a *Agent) launch() {
	reg := a.registry
	launched := func() {}
	select {
	case reg.launching <- struct{}{}:
		launched = sync.OnceFunc(func() { <-reg.launching })
	case <-reg.closing.Done(): // nothing would give a place back
	}
	patience := time.AfterFunc(launchPatience, launched)
	link, allowance, err := a.spawnShim()
	if err != nil {
		launched()
		a.endRun(shim.Exit{StartError: err.Error(), At: time.Now().UTC()})
		return
	}
	at := a.attach(link)
	reg.spawn(func() {
		select {
		case <-at.greeted:
		case <-at.ended:
		}
		patience.Stop()
		launched()
	})
	a.shim, at.allowance = at, &allowance
	a.converse()
	a.watch(at)
}

func (a *Agent) spawnShim() (*shim.Link, shim.Allowance, error) {
	r, reg := a.record, a.registry
	launch, err := prepare(r.Spec, r.marks())
	if err != nil {
		return nil, shim.Allowance{}, err
	}
	err = reg.journal.View(func(tx store.Tx) error {
		_, err := tx.Get(store.Inputs, []byte(r.ID), &launch.Input)
		return err
	})
	if err != nil {
		return nil, shim.Allowance{}, err
	}
	launch.Run, launch.LastLine, launch.LogMaxSize = r.Run.Number, r.Line, reg.options.LogMaxSize
	launch.Converse = r.Spec.Protocol == wire.ProtocolACP
	launch.StopTimeout = time.Duration(*r.Spec.StopTimeout)
	launch.Allowance = reg.budgets.of(r).allowance(r)
	link, err := shim.Spawn(a.dir(), launch)
	return link, launch.Allowance, err
}

// attach begins to listen to a shim. It takes no lock, so the log flows to
// subscribers while the agent is busy with a call.
func (a *Agent) attach(link *shim.Link) *attachment {
	reg := a.registry
	at := &attachment{link: link, greeted: make(chan struct{}), ended: make(chan struct{}), news: make(chan struct{}, 1)}
	feed := reg.journal.Feed(a.id)
	unhook := context.AfterFunc(reg.closing, link.Close)
	reg.spawn(func() {
		defer poke(at.news)
		defer close(at.ended)
		defer link.Close()
		defer unhook()
		first := true
		at.err = link.Receive(func(st shim.Status) {
			feed.Advance(st.Line)
			if first {
				first = false
				close(at.greeted)
			}
			poke(a.stale)
			poke(at.news)
		})
	})
	return at
}

// watch keeps the record and the shim reconciled until the run is over.
func (a *Agent) watch(at *attachment) {
	a.registry.spawn(func() {
		var alarm <-chan time.Time
		for {
			select {
			case <-a.stale:
			case <-alarm:
			case <-at.ended:
				a.awaitConverser(at)
				a.mu.Lock()
				defer a.mu.Unlock()
				a.detach()
				return
			}
			a.mu.Lock()
			due := a.reconcile()
			a.mu.Unlock()
			if alarm = nil; !due.IsZero() {
				alarm = time.After(time.Until(due))
			}
		}
	})
}

// detach deals with the end of the link to the shim. The caller holds mu.
func (a *Agent) detach() {
	reg, at := a.registry, a.shim
	switch {
	case reg.closing.Err() != nil:
	case errors.Is(at.err, shim.ErrGone):
		a.conclude()
	default:
		// The processes may well be alive, so the record stands and calls fail.
		reg.options.Log.Error("cannot follow an agent's shim", "agent_id", a.id, "error", at.err)
	}
}

// tell has the shim carry out a command. The caller holds mu.
func (a *Agent) tell(c shim.Command) error {
	err := a.shim.link.Do(c)
	if !errors.Is(err, shim.ErrGone) {
		return err
	}
	if <-a.shim.ended; !errors.Is(a.shim.err, shim.ErrGone) {
		return wire.Errorf(wire.CodeUnavailable, "its shim cannot be reached: %v", a.shim.err)
	}
	return wire.Errorf(wire.CodeInvalidState, "it has just ended")
}

func (at *attachment) greetedYet() bool {
	select {
	case <-at.greeted:
		return true
	default:
		return false
	}
}
