package agents

import (
	"errors"
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

// usageMaxAge bounds how old a measurement may be. Nothing is measured unless someone asks.
const usageMaxAge = 500 * time.Millisecond

// Status returns the agent's status now.
func (a *Agent) Status() wire.Status { return a.status(a.latest.Load()) }

func (a *Agent) status(rev *revision) wire.Status {
	profile := a.registry.Profile(rev.Profile)
	spec, stale := a.cachedSpecInForce(rev.record, profile)
	s := wire.Status{
		AgentID: rev.ID, Name: rev.Name, Owner: rev.Owner, Node: a.registry.options.Node, Profile: orNil(rev.Profile),
		Labels: rev.Spec.Labels, Job: rev.Job, State: rev.State, Reason: orNil(rev.Reason), Detail: rev.Detail,
		Progress: rev.Progress, CurrentTask: orNil(rev.Task),
		ExitCode: rev.ExitCode, Signal: orNil(rev.Signal), Restarts: rev.Restarts,
		CreatedAt: rev.CreatedAt, StartedAt: orNil(rev.StartedAt), EndedAt: orNil(rev.EndedAt),
		Metrics:     wire.Metrics{CPUTimeMS: rev.CPUTimeMS, TokensUsed: rev.Spent.Tokens, ToolCalls: rev.Spent.ToolCalls, CostUSD: rev.Spent.Cost},
		UsageSource: rev.usageSource(),
		Spec:        config.Redact(spec), Stale: stale, RefusedHosts: rev.RefusedHosts,
	}
	if s.Labels == nil {
		s.Labels = map[string]string{}
	}
	if rev.State == wire.StatePaused && rev.Reason == wire.ReasonMaxCost {
		if spent, ok := errors.AsType[*wire.Error](a.registry.budgets.check(rev.record)); ok {
			s.Detail = spent.Message // it says whose budget that is
		}
	}
	if rev.stuck != "" {
		s.Detail = rev.stuck
	}
	if rev.hasProcesses() {
		usage := a.usage.get(rev.Attempt.Shim)
		s.PID = &rev.Attempt.Main.PID
		s.Metrics.MemoryKB = usage.MemoryKB
		s.Metrics.CPUTimeMS += usage.CPUTimeMS
	}
	if rev.State.Final() || stale {
		s.RestartBudget = a.registry.budgets.inForce(rev.budgetKey(), rev.limitsUnder(profile))
	}
	if !rev.State.Final() {
		if b := a.registry.budgets.inForce(rev.budgetKey(), rev.Spec.Limits); b != nil {
			s.Budget, s.Spec.Limits = &b.Budget, b.Limits
		}
	}
	if rev.provisional || a.unstored.Load() > 0 {
		s.Durable = new(false)
	}
	return s
}

func (r *record) usageSource() wire.UsageSource {
	switch {
	case r.metered():
		return wire.UsageMetered
	case r.Spent.Tokens > 0 || r.Spent.Cost > 0:
		return wire.UsageReported
	}
	return wire.UsageNone
}

// A usageCache holds the latest measurement of an attempt's processes.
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
		c.shim = shim
		c.taken, c.usage = time.Time{}, proctree.Usage{}
	}
	if time.Since(c.taken) > usageMaxAge {
		now := proctree.OfShim(shim).Usage()
		// A process that exits during the walk is missed once, but the CPU time must never go down.
		now.CPUTimeMS = max(now.CPUTimeMS, c.usage.CPUTimeMS)
		c.taken, c.usage = time.Now(), now
	}
	return c.usage
}

// lastCPUTime returns the most that anyone has been told of an attempt's CPU time.
func (c *usageCache) lastCPUTime(shim proctree.Process) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shim != shim {
		return 0
	}
	return c.usage.CPUTimeMS
}
