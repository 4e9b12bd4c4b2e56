package rpc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
)

// maxLocations bounds the ids whose nodes are remembered.
const maxLocations = 1 << 14

// A target is the agent, session, run or approval that a call names.
type target struct {
	Kind string `json:"kind"`
	Ref  string `json:"ref"`
}

// isID reports whether one node at most has the target, and for good, but for copies.
func (t target) isID() bool {
	_, err := ulid.ParseStrict(t.Ref)
	return err == nil
}

// A search asks a node whether it has a target.
type search struct {
	target
	Principal string `json:"principal"`
	All       bool   `json:"all"`
}

// A sighting is its answer, which has no ID if it has not.
type sighting struct {
	ID string `json:"id,omitempty"`
	// Hidden says that the target is out of the searcher's scope.
	Hidden     bool `json:"hidden,omitempty"`
	Unfinished bool `json:"unfinished,omitempty"`
	// Copy says that it was restored from a backup, so its original may still be at work.
	Copy bool `json:"copy,omitempty"`

	node    string
	endedAt time.Time // known only of this node's
}

func (s sighting) visible() bool { return s.ID != "" && !s.Hidden }

// settles reports whether no other node can have a better answer.
func (s sighting) settles(q search) bool { return s.visible() && q.isID() && !s.Copy }

func (s *Server) find(q search) sighting {
	found := s.look(q)
	if id, err := ulid.ParseStrict(found.ID); err == nil && !found.Unfinished {
		found.Copy = s.Fleet.Inherited(id.Timestamp())
	}
	return found
}

func (s *Server) look(q search) sighting {
	scope := agents.Scope{Principal: q.Principal, All: q.All}
	check := s.Turns.CheckRun
	switch q.Kind {
	case "agent":
		if a, covered := s.Registry.Lookup(q.Ref, scope); a != nil {
			return sighting{ID: a.ID(), Hidden: !covered, Unfinished: !a.Finished(), node: s.Node, endedAt: a.EndedAt()}
		}
		return sighting{}
	case "session":
		check = s.Turns.CheckSession
	case "approval":
		check = s.Turns.CheckApproval
	}
	if check(q.Ref, scope) == nil {
		return sighting{ID: q.Ref, node: s.Node}
	} else if check(q.Ref, agents.Scope{All: true}) == nil {
		return sighting{ID: q.Ref, Hidden: true, node: s.Node}
	}
	return sighting{}
}

// locations remembers where ids were found, and for whom.
type locations struct {
	mu    sync.Mutex
	nodes map[search]string
}

func (l *locations) get(q search) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nodes[q]
}

func (l *locations) put(q search, node string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.nodes == nil || len(l.nodes) >= maxLocations {
		l.nodes = map[search]string{}
	}
	l.nodes[q] = node
}

func (l *locations) drop(node string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.nodes, func(_ search, at string) bool { return at == node })
}

// locate returns the node that has a call's target. If none has, that is this
// one, which then says so as it would in no fleet.
func (c *call) locate(inv invocation, scope agents.Scope) (string, error) {
	q := search{inv.target, scope.Principal, scope.All}
	if node := c.locations.get(q); node != "" && c.Fleet.Knows(node) {
		return node, nil
	}
	found, hidden, err := c.search(q)
	if found.visible() {
		if found.settles(q) && found.node != c.Node {
			c.locations.put(q, found.node)
		}
		return found.node, nil
	}
	for _, node := range hidden {
		// Its trail is to have the refusal. The caller is told what any stranger would be.
		_, _ = ask[wire.Empty](c.ctx, c.Fleet, node, c.request(inv.encoded))
	}
	return c.Node, err
}

// search returns the best sighting in the fleet, or else the other nodes on
// which the target is hidden. An error says that it may be on a silent node.
//
// Of the agents with a name, the best is this node's if that is unfinished, else
// the one that is, else the newest.
func (c *call) search(q search) (best sighting, hidden []string, err error) {
	own := c.find(q)
	if own.visible() && (own.Unfinished || q.isID()) || q.Kind != "agent" && !q.isID() {
		return own, nil, nil
	}
	sightings, silent, err := c.searchOthers(q)
	var unfinished []string
	for _, s := range append(sightings, own) {
		switch {
		case s.Hidden && s.node != c.Node:
			hidden = append(hidden, s.node)
		case !s.visible():
		case s.Unfinished:
			best, unfinished = s, append(unfinished, fmt.Sprintf("%s on %s", s.ID, s.node))
		case !best.Unfinished && (s.ID > best.ID || s.ID == best.ID && best.Copy):
			best = s
		}
	}
	// A name that meant this node's agent until that ended must not pass to its
	// contemporary, or a repeated stop would end both.
	if id, _ := ulid.Parse(best.ID); best.Unfinished && own.visible() && !q.isID() && c.method.is(changes) && id.Timestamp().Before(own.endedAt) {
		unfinished = append(unfinished, fmt.Sprintf("%s on %s", own.ID, own.node))
	}
	// A finished agent must not stand in for a namesake that may be at work, or a restart would run it twice.
	certain := best.settles(q) || best.Unfinished || best.node == c.Node || !c.method.is(changes)
	switch slices.Sort(unfinished); {
	case len(unfinished) > 1:
		return sighting{}, nil, wire.Errorf(wire.CodeConflict, "several agents are named %.128q: use the id of one, %s", q.Ref, few(unfinished))
	case best.visible() && (certain || len(silent) == 0):
		return best, nil, nil
	case err != nil:
		err = wire.Unreachable("", false, "this node has no %s %.128q, and cannot ask the others: node.list says why", q.Kind, q.Ref)
	case len(silent) > 0:
		node := ""
		if len(silent) == 1 {
			node = silent[0]
		}
		err = wire.Unreachable(node, false, "the %s %.128q may be on a node that does not answer: %s", q.Kind, q.Ref, few(silent))
	}
	return sighting{}, hidden, err
}

// searchOthers asks every other node. For an id, it stops at the first that has it.
func (c *call) searchOthers(q search) (sightings []sighting, silent []string, err error) {
	members, err := c.Fleet.Members()
	ctx, enough := context.WithTimeout(c.ctx, probeTimeout)
	defer enough()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, m := range members {
		if m.Name == c.Node {
			continue
		}
		asking.Go(func() {
			s, err := ask[sighting](ctx, c.Fleet, m.Name, peerRequest{Find: &q})
			mu.Lock()
			defer mu.Unlock()
			if s.node = m.Name; err != nil {
				silent = append(silent, m.Name)
			} else if sightings = append(sightings, s); s.settles(q) {
				enough()
			}
		})
	}
	asking.Wait()
	slices.Sort(silent)
	return sightings, silent, err
}

// few lists the first of some names.
func few(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
