package agents

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// Options are a registry's settings.
type Options struct {
	Node       string
	MaxAgents  int
	LogMaxSize int64
	// Converse takes on the agents that speak the Agent Client Protocol.
	Converse Converser
	// Tally, if it is set, is told what each change adds to an agent's counts. It
	// runs inside the journal's lock, so it must be brief.
	Tally func(Tally)
	Log   *slog.Logger
}

// A Registry holds every agent.
type Registry struct {
	options  Options
	journal  *events.Journal
	boot     string
	index    *index
	budgets  budgets
	profiles atomic.Pointer[[]config.Profile]
	// launching has a place for each shim that may be starting up. More at once
	// would be no quicker, and would keep every other process from the processors.
	launching chan struct{}

	closing context.Context
	close   context.CancelFunc
	// starting orders the start of a goroutine against Close.
	starting   sync.RWMutex
	goroutines sync.WaitGroup
}

// Open loads the stored agents and takes charge of their processes. When it
// returns, all that happened while no daemon was running has been recorded.
func Open(journal *events.Journal, options Options) (*Registry, error) {
	boot, err := proctree.BootID()
	if err == nil {
		err = shim.HideInherited()
	}
	if err != nil {
		return nil, err
	}
	reg := &Registry{options: options, journal: journal, boot: boot, index: newIndex(), launching: make(chan struct{}, 16*runtime.GOMAXPROCS(0))}
	reg.closing, reg.close = context.WithCancel(context.Background())
	reg.budgets.byKey = map[string]budget{}
	reg.profiles.Store(new([]config.Profile))
	err = journal.View(func(tx store.Tx) error {
		err := store.Each(tx, store.Budgets, func(key string, b *budget) { reg.budgets.byKey[key] = *b })
		if err != nil {
			return err
		}
		return store.Each(tx, store.Agents, func(id string, r *record) {
			a := reg.newAgent(id)
			a.record = r
			reg.index.apply(a, nil, r, func() { a.show(view{record: r}) })
		})
	})
	if err == nil {
		err = reg.recover()
	}
	if err != nil {
		reg.Close()
		return nil, err
	}
	return reg, nil
}

func (reg *Registry) newAgent(id string) *Agent {
	return &Agent{registry: reg, id: id, stale: make(chan struct{}, 1)}
}

// Close lets go of the agents, which keep running. Calls must have ended.
func (reg *Registry) Close() {
	reg.starting.Lock()
	reg.close()
	reg.starting.Unlock()
	reg.goroutines.Wait()
}

// MaxAgents returns how many agents may be unfinished at once.
func (reg *Registry) MaxAgents() int { return reg.options.MaxAgents }

// Unfinished returns how many agents are not in a final state.
func (reg *Registry) Unfinished() int { return len(reg.index.unfinished()) }

// StopAll stops every agent because the daemon is shutting down.
func (reg *Registry) StopAll(ctx context.Context) {
	var stops sync.WaitGroup
	for _, a := range reg.index.unfinished() {
		stops.Go(func() {
			if _, err := a.stop(ctx, wire.ReasonShutdown, nil, nil); err != nil {
				reg.options.Log.Error("cannot stop an agent", "agent_id", a.id, "error", err)
			}
		})
	}
	stops.Wait()
}

// spawn runs work in a goroutine that Close waits for. After Close it does nothing.
func (reg *Registry) spawn(work func()) {
	reg.starting.RLock()
	defer reg.starting.RUnlock()
	if reg.closing.Err() == nil {
		reg.goroutines.Go(work)
	}
}

// after runs work after a delay, unless the registry closes first.
func (reg *Registry) after(delay time.Duration, work func()) {
	reg.spawn(func() {
		select {
		case <-time.After(delay):
			work()
		case <-reg.closing.Done():
		}
	})
}

// poke leaves a signal in a channel of capacity one, unless one is waiting.
func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
