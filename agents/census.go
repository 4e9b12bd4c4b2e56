package agents

import (
	"maps"

	"github.com/acpd/acpd/config/wire"
)

// A Tally is what one stored change has added to an agent's counts.
type Tally struct {
	Profile                     string
	Restarts, Tokens, ToolCalls int64
}

// tally reports the difference between two records. Only stored records are
// compared, so what the next daemon reads again from a shim adds nothing.
func (reg *Registry) tally(old, next *record) {
	if old == nil || reg.options.Tally == nil {
		return
	}
	added := Tally{
		Profile: next.Profile, Restarts: int64(next.Restarts - old.Restarts),
		Tokens: next.Spent.Tokens - old.Spent.Tokens, ToolCalls: next.Spent.ToolCalls - old.Spent.ToolCalls,
	}
	if added != (Tally{Profile: next.Profile}) {
		reg.options.Tally(added)
	}
}

// Census returns how many agents are in each state.
func (reg *Registry) Census() map[wire.State]int {
	reg.index.mu.RLock()
	defer reg.index.mu.RUnlock()
	return maps.Clone(reg.index.byState)
}
