package agents

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/provider"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// Options are a registry's settings.
type Options struct {
	Node       string
	MaxAgents  int
	LogMaxSize int64
	// MaxDisk is 0, or the bound that the caller keeps with [Registry.ShareDisk].
	MaxDisk int64
	// Config has the providers, and names what sandboxes hide. It applies until [Registry.Reload].
	Config config.Config
	// Converse is given the agents that speak the Agent Client Protocol.
	Converse ConversationFunc
	// OnCount, if it is set, is told what each change adds to an agent's counts. It
	// runs inside the journal's lock, so it must be brief.
	OnCount func(CountDelta)
	Log     *slog.Logger
}

// A Registry holds every agent.
type Registry struct {
	options   Options
	journal   *events.Journal
	boot      string
	index     *index
	budgets   budgets
	shares    shares
	stops     stopWave
	providers atomic.Pointer[[]provider.Provider]
	daemon    atomic.Pointer[launch.Daemon]
	profiles  atomic.Pointer[[]config.Profile]
	// shimExecutable is nil if shims run from the daemon's own binary.
	shimExecutable *os.File
	// launchSlots bounds the shims that are starting up. More at once would be
	// no quicker, and would leave no processor time for anything else.
	launchSlots chan struct{}
	// spareRoom is the room under max_disk that no log has been allowed to take.
	spareRoom atomic.Int64

	// closing ends when Close is called.
	closing context.Context
	close   context.CancelFunc
	// closeMu orders the start of a goroutine against Close.
	closeMu    sync.RWMutex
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
	reg := &Registry{options: options, journal: journal, boot: boot, index: newIndex(), launchSlots: make(chan struct{}, 16*runtime.GOMAXPROCS(0))}
	reg.shimExecutable = loadShimExecutable(options.Log)
	reg.closing, reg.close = context.WithCancel(context.Background())
	reg.budgets.byKey = map[string]budget{}
	reg.budgets.byPrincipal = map[string]principalBudget{}
	reg.shares = shares{budgets: &reg.budgets, byOwner: map[string]map[*Agent]*holder{}}
	reg.providers.Store(&options.Config.Providers)
	reg.daemon.Store(new(launch.DescribeDaemon(&options.Config)))
	reg.profiles.Store(new([]config.Profile))
	err = journal.View(reg.load)
	if err == nil {
		err = reg.recover()
	}
	if err != nil {
		reg.Close()
		return nil, err
	}
	if options.MaxDisk == 0 {
		for _, a := range reg.index.unfinished() {
			a.resetLogLimit() // an earlier daemon may have set one
		}
	}
	return reg, nil
}

func (reg *Registry) newAgent(id string) *Agent {
	return &Agent{registry: reg, id: id, reconcileNeeded: make(chan struct{}, 1)}
}

// Close disconnects from the agents, which keep running. Calls must have ended.
func (reg *Registry) Close() {
	reg.closeMu.Lock()
	reg.close()
	reg.closeMu.Unlock()
	reg.goroutines.Wait()
	if reg.shimExecutable != nil {
		reg.shimExecutable.Close()
	}
}

// Reload replaces the providers and the profiles. A running attempt keeps its gateway's providers, and its sandbox.
func (reg *Registry) Reload(c *config.Config) {
	reg.daemon.Store(new(reg.daemon.Load().Reloaded(c)))
	reg.providers.Store(&c.Providers)
	reg.SetProfiles(c.Profiles)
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

// inBackground runs work in a goroutine that Close waits for. After Close it does nothing.
func (reg *Registry) inBackground(work func()) {
	reg.closeMu.RLock()
	defer reg.closeMu.RUnlock()
	if reg.closing.Err() == nil {
		reg.goroutines.Go(work)
	}
}

// after runs work after a delay, unless the registry closes first.
func (reg *Registry) after(delay time.Duration, work func()) {
	reg.inBackground(func() {
		select {
		case <-time.After(delay):
			work()
		case <-reg.closing.Done():
		}
	})
}

// wake leaves a value in a channel of capacity one, unless one is waiting there.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// isClosed is for a channel on which nothing is ever sent. It reports false for nil.
func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
