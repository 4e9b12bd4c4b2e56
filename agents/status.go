package agents

import (
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

// usageMaxAge bounds how old a measurement may be. Nothing is measured unless someone asks.
const usageMaxAge = 500 * time.Millisecond

// Status returns the agent's status now.
func (a *Agent) Status() wire.Status { return a.status(a.view.Load()) }

func (a *Agent) status(v *view) wire.Status {
	s := wire.Status{
		AgentID: v.ID, Name: v.Name, Owner: v.Owner, Node: a.registry.options.Node, Profile: orNil(v.Profile),
		Labels: v.Spec.Labels, State: v.State, Reason: orNil(v.Reason), Detail: v.Detail,
		Progress: v.Progress, CurrentTask: orNil(v.Task),
		ExitCode: v.ExitCode, Signal: orNil(v.Signal), Restarts: v.Restarts,
		CreatedAt: v.CreatedAt, StartedAt: orNil(v.StartedAt), EndedAt: orNil(v.EndedAt),
		Metrics: wire.Metrics{CPUTimeMS: v.CPUTimeMS, TokensUsed: v.Spent.Tokens, ToolCalls: v.Spent.ToolCalls},
		Spec:    config.Redact(v.Spec),
	}
	if s.Labels == nil {
		s.Labels = map[string]string{}
	}
	if v.stuck != "" {
		s.Detail = v.stuck
	}
	if v.hasProcesses() {
		usage := a.usage.get(v.Run.Shim)
		s.PID, s.Metrics.MemoryKB = &v.Run.Main.PID, usage.MemoryKB
		s.Metrics.CPUTimeMS += usage.CPUTimeMS
	}
	if limits := v.Spec.Limits; !v.State.Final() && (limits.MaxTokens > 0 || limits.MaxToolCalls > 0) {
		b := a.registry.budgets.of(v.record)
		s.Spec.Limits = b.raise(limits)
		s.Budget = &wire.Budget{TokensUsed: b.Spent.Tokens, ToolCalls: b.Spent.ToolCalls, RenewsAt: orNil(b.renewsAt(limits))}
	}
	if v.provisional || a.unstored.Load() > 0 {
		s.Durable = new(false)
	}
	return s
}

// A usageCache holds the latest measurement of a run's processes.
type usageCache struct {
	mu    sync.Mutex
	shim  proctree.Process
	taken time.Time
	usage proctree.Usage
}

func (c *usageCache) get(shim proctree.Process) proctree.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shim != shim {
		c.shim, c.taken, c.usage = shim, time.Time{}, proctree.Usage{}
	}
	if time.Since(c.taken) > usageMaxAge {
		now := proctree.Tree{Root: shim}.Usage()
		// A process that exits during the walk is missed once; time spent stays spent.
		now.CPUTimeMS = max(now.CPUTimeMS, c.usage.CPUTimeMS)
		c.taken, c.usage = time.Now(), now
	}
	return c.usage
}

// lastCPUTime returns the most that anyone has been told of a run's CPU time.
func (c *usageCache) lastCPUTime(shim proctree.Process) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shim != shim {
		return 0
	}
	return c.usage.CPUTimeMS
}
