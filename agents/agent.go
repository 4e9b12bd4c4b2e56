package agents

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// An Agent is a command and every process descended from it, across its restarts.
type Agent struct {
	registry *Registry
	id       string
	// created closes when the agent's first record has been stored, or could not
	// be. It is nil for an agent that was loaded from the store.
	created chan struct{}

	// latest is what readers see. They take no lock.
	latest atomic.Pointer[revision]
	// unstored counts the changes that are applied in memory but wait for room on the disk.
	unstored atomic.Int32
	// stopUnderWay is set while a caller's stop is being committed.
	stopUnderWay  atomic.Bool
	stopMarker    atomic.Pointer[stopMarker]
	lastSpecCheck atomic.Pointer[specCheck]
	usage         usageCache
	disk          diskUse
	// reconcileNeeded wakes the goroutine that watches the agent's shim.
	reconcileNeeded chan struct{}

	mu     sync.Mutex
	record *record   // nil until first stored, and again once removed
	shim   *shimConn // nil between attempts
	busy   bool      // slow work is under way without the lock, and callers wait for it
}

// ID returns the agent's id.
func (a *Agent) ID() string { return a.id }

// Profile returns the name of the agent's profile, or "".
func (a *Agent) Profile() string { return a.latest.Load().Profile }

// Owner returns the principal whose agent it is.
func (a *Agent) Owner() string { return a.latest.Load().Owner }

// Finished reports whether the agent is in a final state.
func (a *Agent) Finished() bool { return a.latest.Load().State.Final() }

// EndedAt returns when a finished agent ended.
func (a *Agent) EndedAt() time.Time { return a.latest.Load().EndedAt }

// Converses reports whether the agent speaks the Agent Client Protocol.
func (a *Agent) Converses() bool { return a.latest.Load().Spec.Protocol == wire.ProtocolACP }

// Feed returns the agent's log.
func (a *Agent) Feed() (*events.Feed, error) {
	if feed := a.registry.journal.Feed(a.id); feed != nil {
		return feed, nil
	}
	return nil, a.errRemoved()
}

func (a *Agent) errRemoved() error {
	return wire.Errorf(wire.CodeNotFound, "agent %s has been removed", a.id)
}

// dir holds the agent's log, its spool and its shim's socket.
func (a *Agent) dir() string { return a.registry.journal.LogDir(a.id) }
