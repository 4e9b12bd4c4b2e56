package agents

import (
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// shareDelay gathers the spending of agents that share a budget, before each is told what is left.
const shareDelay = 100 * time.Millisecond

// spending is an amount of what budgets count.
type spending struct {
	Tokens    int64 `json:"tokens,omitempty"`
	ToolCalls int64 `json:"tool_calls,omitempty"`
}

func (s spending) plus(more spending) spending {
	const ceiling = 1 << 62 // no report can make a sum wrap round to a fresh budget
	return spending{min(s.Tokens+more.Tokens, ceiling), min(s.ToolCalls+more.ToolCalls, ceiling)}
}

// A budget is what one principal has spent on one profile in the current
// period. An agent with no profile has one of its own.
type budget struct {
	Spent spending `json:"spent"`
	// Since is when the period began: at its first spending.
	Since time.Time `json:"since,omitzero"`
	// Raised holds the limits that a resume has granted for this period.
	Raised spending `json:"raised,omitzero"`
}

func (r *record) budgetKey() string {
	if r.Profile == "" {
		return r.ID
	}
	return r.Owner + "/" + r.Profile
}

// renewsAt returns the zero time if the budget never renews.
func (b budget) renewsAt(limits wire.Limits) time.Time {
	if limits.Period == 0 || b.Since.IsZero() {
		return time.Time{}
	}
	return b.Since.Add(time.Duration(limits.Period))
}

// at returns the budget as it stands at a given time.
func (b budget) at(now time.Time, limits wire.Limits) budget {
	if renewal := b.renewsAt(limits); !renewal.IsZero() && !now.Before(renewal) {
		return budget{}
	}
	return b
}

// spend returns the change that adds an amount to a budget.
func spend(amount spending, limits wire.Limits) func(budget) budget {
	now := time.Now().UTC()
	return func(b budget) budget {
		if b = b.at(now, limits); b.Since.IsZero() {
			b.Since = now
		}
		b.Spent = b.Spent.plus(amount)
		return b
	}
}

// grant returns the change that records the limits that a resume has set.
func grant(granted, limits wire.Limits) func(budget) budget {
	now := time.Now().UTC()
	return func(b budget) budget {
		b = b.at(now, limits)
		if granted.MaxTokens > 0 {
			b.Raised.Tokens = granted.MaxTokens
		}
		if granted.MaxToolCalls > 0 {
			b.Raised.ToolCalls = granted.MaxToolCalls
		}
		return b
	}
}

// raise returns the limits in force.
func (b budget) raise(limits wire.Limits) wire.Limits {
	if limits.MaxTokens > 0 {
		limits.MaxTokens = max(limits.MaxTokens, b.Raised.Tokens)
	}
	if limits.MaxToolCalls > 0 {
		limits.MaxToolCalls = max(limits.MaxToolCalls, b.Raised.ToolCalls)
	}
	return limits
}

// check returns limit_exceeded if nothing is left.
func (b budget) check(limits wire.Limits) error {
	var name wire.Reason
	var spent, limit int64
	switch limits = b.raise(limits); {
	case limits.MaxTokens > 0 && b.Spent.Tokens >= limits.MaxTokens:
		name, spent, limit = wire.ReasonMaxTokens, b.Spent.Tokens, limits.MaxTokens
	case limits.MaxToolCalls > 0 && b.Spent.ToolCalls >= limits.MaxToolCalls:
		name, spent, limit = wire.ReasonMaxToolCalls, b.Spent.ToolCalls, limits.MaxToolCalls
	default:
		return nil
	}
	remedy := "raise the limit, with resume for a paused agent"
	if renewal := b.renewsAt(limits); !renewal.IsZero() {
		remedy += ", or wait until it renews at " + renewal.Format(time.RFC3339)
	}
	return wire.Errorf(wire.CodeLimitExceeded, "the budget is spent (%d used, and %s is %d): %s", spent, name, limit, remedy)
}

// allowance translates the limits into the terms of the current run. Its own
// spending leaves the result as it is, so a shim needs no news of that.
func (b budget) allowance(r *record) shim.Allowance {
	limits := b.raise(r.Spec.Limits)
	allowed := shim.Allowance{MemoryKB: limits.MaxMemoryKB}
	if limits.MaxTokens > 0 {
		allowed.Tokens = new(r.Run.Counted.Tokens + (limits.MaxTokens - b.Spent.Tokens))
	}
	if limits.MaxToolCalls > 0 {
		allowed.ToolCalls = new(r.Run.Counted.ToolCalls + (limits.MaxToolCalls - b.Spent.ToolCalls))
	}
	if limits.MaxRuntime > 0 {
		allowed.Runtime = max(time.Duration(limits.MaxRuntime)-r.Runtime, 1)
	}
	return allowed
}

// storeBudget changes a budget inside a transaction, since other agents' changes
// to it may be in the same one.
func storeBudget(tx store.Tx, key string, change func(budget) budget) error {
	var b budget
	if _, err := tx.Get(store.Budgets, []byte(key), &b); err != nil {
		return err
	}
	return tx.Put(store.Budgets, []byte(key), change(b))
}

// budgets is the stored budgets, in memory.
type budgets struct {
	mu    sync.RWMutex
	byKey map[string]budget
	// sharing holds the keys for which shareBudget is waiting to act.
	sharing sync.Map
}

// of returns an agent's budget as it stands now.
func (bs *budgets) of(r *record) budget {
	bs.mu.RLock()
	defer bs.mu.RUnlock()
	return bs.byKey[r.budgetKey()].at(time.Now(), r.Spec.Limits)
}

func (bs *budgets) check(r *record) error { return bs.of(r).check(r.Spec.Limits) }

func (bs *budgets) change(key string, change func(budget) budget) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	bs.byKey[key] = change(bs.byKey[key])
}

func (bs *budgets) forget(key string) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	delete(bs.byKey, key)
}

// shareBudget has the agents that draw on r's budget learn what is left of it.
func (reg *Registry) shareBudget(r *record) {
	key := r.budgetKey()
	if r.Profile == "" {
		return
	}
	if _, waiting := reg.budgets.sharing.LoadOrStore(key, nil); waiting {
		return
	}
	reg.after(shareDelay, func() {
		reg.budgets.sharing.Delete(key)
		for _, a := range reg.index.unfinished() {
			if v := a.view.Load(); v.Profile == r.Profile && v.Owner == r.Owner {
				poke(a.stale)
			}
		}
	})
}
