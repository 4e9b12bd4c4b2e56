package agents

import (
	"slices"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// A Query selects a page of agents.
type Query struct {
	Scope  Scope
	State  wire.State
	Labels map[string]string
	Limit  int
	// After is the last id of the page before, and Seq the first page's.
	After string
	Seq   uint64
}

// List returns agents, oldest first, and the seq that the first page reflects.
// Later pages leave out the agents made since, whose events follow that seq.
func (reg *Registry) List(q Query) (statuses []wire.Status, seq uint64, more bool) {
	var agents []*Agent
	var revisions []*revision
	seq = reg.journal.BetweenChanges(func() {
		ix := reg.index
		ix.mu.RLock()
		defer ix.mu.RUnlock()
		from, found := slices.BinarySearchFunc(ix.all, q.After, compareID)
		if found {
			from++
		}
		for _, a := range ix.all[from:] {
			rev := a.latest.Load()
			if !q.Scope.covers(rev.record) || q.State != "" && q.State != rev.State ||
				!events.HasLabels(rev.Spec.Labels, q.Labels) || q.After != "" && rev.FirstSeq > q.Seq {
				continue
			}
			if len(agents) == q.Limit {
				more = true
				break
			}
			agents = append(agents, a)
			revisions = append(revisions, rev)
		}
	})
	if q.After != "" {
		seq = q.Seq
	}
	statuses = make([]wire.Status, len(agents))
	for i, a := range agents {
		statuses[i] = a.status(revisions[i])
	}
	return statuses, seq, more
}
