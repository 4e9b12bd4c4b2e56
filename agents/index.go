package agents

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// maxSuggestions bounds the names that a miss offers.
const maxSuggestions = 5

// An index finds agents, and keeps names and idempotency keys unique. Its lock
// is taken inside the journal's.
type index struct {
	mu      sync.RWMutex
	all     []*Agent // by id, which is by age
	byID    map[string]*Agent
	byName  map[string][]*Agent // by OWNER/NAME, oldest first
	byState map[wire.State]int
	// These two also hold an agent whose start is not stored yet.
	live  map[string]*Agent // the unfinished, by OWNER/NAME
	byKey map[string]*Agent
}

func newIndex() *index {
	return &index{
		byID: map[string]*Agent{}, byName: map[string][]*Agent{}, byState: map[wire.State]int{},
		live: map[string]*Agent{}, byKey: map[string]*Agent{},
	}
}

func compareID(a *Agent, id string) int { return cmp.Compare(a.id, id) }

func insertByID(agents []*Agent, a *Agent) []*Agent {
	i, _ := slices.BinarySearchFunc(agents, a.id, compareID)
	return slices.Insert(agents, i, a)
}

func deleteByID(agents []*Agent, a *Agent) []*Agent {
	i, _ := slices.BinarySearchFunc(agents, a.id, compareID)
	return slices.Delete(agents, i, i+1)
}

// apply follows a change of record, and calls show so that a reader who sees
// the new record also finds the index up to date.
func (ix *index) apply(a *Agent, old, next *record, show func()) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	name := next.qualifiedName()
	if old == nil {
		ix.all, ix.byID[a.id], ix.byName[name] = insertByID(ix.all, a), a, insertByID(ix.byName[name], a)
		if key := next.Idempotency.Key; key != "" {
			ix.byKey[key] = a
		}
	} else {
		ix.byState[old.State]--
	}
	ix.byState[next.State]++
	if !next.State.Final() {
		ix.live[name] = a
	} else if ix.live[name] == a {
		delete(ix.live, name)
	}
	show()
}

func (ix *index) remove(a *Agent, r *record) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	name := r.qualifiedName()
	ix.all = deleteByID(ix.all, a)
	if ix.byName[name] = deleteByID(ix.byName[name], a); len(ix.byName[name]) == 0 {
		delete(ix.byName, name)
	}
	ix.byState[r.State]--
	delete(ix.byID, a.id)
	delete(ix.byKey, r.Idempotency.Key)
}

// claimKey returns the agent that holds an idempotency key, which is a if none did.
func (ix *index) claimKey(a *Agent, key string) *Agent {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.byKey[key] == nil {
		ix.byKey[key] = a
	}
	return ix.byKey[key]
}

func (ix *index) releaseKey(key string) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	delete(ix.byKey, key)
}

// claimName reserves a place among the unfinished agents, until r is stored or released.
func (ix *index) claimName(a *Agent, r *record, maxAgents int) error {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if other := ix.live[r.qualifiedName()]; other != nil {
		return wire.Errorf(wire.CodeConflict, "the name %q is taken by agent %s, which has not finished: stop that one or choose another name", r.Name, other.id)
	}
	if len(ix.live) >= maxAgents {
		return wire.Errorf(wire.CodeLimitExceeded, "the limit of %d unfinished agents is reached: stop one, or raise max_agents", maxAgents)
	}
	ix.live[r.qualifiedName()] = a
	return nil
}

func (ix *index) releaseName(r *record) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	delete(ix.live, r.qualifiedName())
}

// unfinished returns the stored agents that are not final.
func (ix *index) unfinished() []*Agent {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	agents := make([]*Agent, 0, len(ix.live))
	for _, a := range ix.live {
		if a.view.Load() != nil {
			agents = append(agents, a)
		}
	}
	return agents
}

func (ix *index) snapshot() []*Agent {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return slices.Clone(ix.all)
}

// A Scope is who is looking, and whose agents they may see.
type Scope struct {
	Principal string
	// All is set for a role over all agents.
	All bool
}

func (s Scope) covers(r *record) bool { return s.All || r.Owner == s.Principal }

// Find returns the agent that ref stands for: an id, NAME or OWNER/NAME. An
// agent outside the scope gets the same error as one that does not exist.
func (reg *Registry) Find(ref string, scope Scope) (*Agent, error) {
	if a, covered := reg.Lookup(ref, scope); covered {
		return a, nil
	}
	return nil, wire.Errorf(wire.CodeNotFound, "there is no agent %.128q%s", ref, reg.index.suggest(ref, scope))
}

// Lookup returns the agent that ref stands for, or nil, and whether it is within the scope.
func (reg *Registry) Lookup(ref string, scope Scope) (a *Agent, covered bool) {
	ix, name := reg.index, ref
	if !strings.Contains(ref, "/") {
		name = scope.Principal + "/" + ref
	}
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	a = ix.byID[strings.ToUpper(ref)]
	if named := ix.byName[name]; a == nil && len(named) > 0 {
		a = named[len(named)-1]
	}
	return a, a != nil && scope.covers(a.view.Load().record)
}

// suggest offers names from the newest agents in scope.
func (ix *index) suggest(ref string, scope Scope) string {
	const maxCandidates = 200
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	var names []string
	for i := len(ix.all) - 1; i >= 0 && len(names) < maxCandidates; i-- {
		r := ix.all[i].view.Load().record
		name := r.Name
		if !scope.covers(r) {
			continue
		} else if r.Owner != scope.Principal {
			name = r.qualifiedName()
		}
		if r.Name == ref {
			return ": did you mean " + name + "?"
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if best, ok := config.Suggest(ref[:min(len(ref), 256)], names); ok {
		return ": did you mean " + best + "?"
	} else if len(names) == 0 {
		return ", and none that you can see"
	}
	return ": the newest that you can see are " + strings.Join(names[:min(len(names), maxSuggestions)], ", ")
}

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
	var views []*view
	seq = reg.journal.Snapshot(func() {
		ix := reg.index
		ix.mu.RLock()
		defer ix.mu.RUnlock()
		from, found := slices.BinarySearchFunc(ix.all, q.After, compareID)
		if found {
			from++
		}
		for _, a := range ix.all[from:] {
			v := a.view.Load()
			if !q.Scope.covers(v.record) || q.State != "" && q.State != v.State ||
				!events.HasLabels(v.Spec.Labels, q.Labels) || q.After != "" && v.FirstSeq > q.Seq {
				continue
			}
			if more = len(agents) == q.Limit; more {
				break
			}
			agents, views = append(agents, a), append(views, v)
		}
	})
	if q.After != "" {
		seq = q.Seq
	}
	statuses = make([]wire.Status, len(agents))
	for i, a := range agents {
		statuses[i] = a.status(views[i])
	}
	return statuses, seq, more
}
