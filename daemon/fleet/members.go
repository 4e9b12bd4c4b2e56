package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/acpd/acpd/config/wire"
)

// A member is a node as it last joined.
type member struct {
	wire.Node
	// ID is that of its data directory, and Instance that of its process.
	ID       string `json:"id"`
	Instance string `json:"instance"`
	// Term counts the processes that have had the name.
	Term uint64 `json:"term"`
}

// A roster is this node's copy of the members.
type roster struct {
	mu    sync.Mutex
	byKey map[string]*member // nil until first read
}

func (r *roster) replace(all map[string]*member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKey = all
}

func (r *roster) get(name string) *member {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[keyFor(name)]
}

// put notes a member, or with nil that it was forgotten.
func (r *roster) put(key string, m *member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.byKey[key]; m == nil {
		delete(r.byKey, key)
	} else if r.byKey != nil && (old == nil || old.Term <= m.Term) {
		r.byKey[key] = m
	}
}

func (r *roster) all() (members []*member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.byKey {
		members = append(members, m)
	}
	return members
}

// claim takes the node's name, unless a live process has it. It returns a
// function that follows the members until the name is lost.
func (f *Fleet) claim(ctx context.Context, s *stores) (follow func() error, err error) {
	all, w, err := openWatch[member](ctx, s.nodes)
	if err != nil {
		return nil, err
	}
	me := f.describe()
	for key, m := range all {
		if m.ID != me.ID || m.Name == me.Name {
			continue
		}
		// This node has been renamed, or else it is a copy of that one.
		if alive, err := f.answers(ctx, m); alive {
			return nil, refusal(fmt.Sprintf("the data directory is a copy of that of the live node %q: give this node one of its own", m.Name))
		} else if err != nil {
			return nil, err
		} else if err := s.nodes.Delete(ctx, key); err != nil {
			return nil, err
		}
		delete(all, key)
	}
	fresh := false
	me, err = update(ctx, s.nodes, keyFor(me.Name), func(holder *member) (*member, error) {
		if fresh = holder == nil || holder.Instance != f.instance; !fresh {
			return f.redescribed(holder), nil
		} else if holder == nil {
			return me, nil
		}
		me.Term = holder.Term + 1
		return me, f.checkVacant(ctx, holder)
	})
	if err != nil {
		return nil, err
	}
	all[keyFor(me.Name)], f.rival = me, rival{}
	if f.roster.replace(all); fresh {
		f.announce(ctx, news{Member: me})
	}
	return func() error {
		for {
			entry := <-w.updates
			m, err := w.decode(entry)
			if err != nil {
				return err
			} else if entry.Key() == keyFor(me.Name) && (m == nil || m.Term > me.Term) {
				return fmt.Errorf("the name %q was given away while this node was silent", me.Name)
			}
			f.roster.put(entry.Key(), m)
		}
	}, nil
}

// Redescribe stores the node's profiles, so that they are known while it is offline.
// If that fails, its next session does.
func (f *Fleet) Redescribe(ctx context.Context) {
	if s, err := f.opened(); err == nil {
		_, _ = update(ctx, s.nodes, keyFor(f.options.Node), func(holder *member) (*member, error) { return f.redescribed(holder), nil })
	}
}

// redescribed returns nil unless a member is this process, and out of date.
func (f *Fleet) redescribed(m *member) *member {
	if now := f.describe(); m != nil && m.Instance == f.instance && (m.ID != now.ID || !slices.Equal(m.Profiles, now.Profiles)) {
		now.Term = m.Term
		return now
	}
	return nil
}

func (f *Fleet) describe() *member {
	me := &member{Node: f.host.Describe(), ID: f.self.get().ID, Instance: f.instance}
	me.Online, me.Load = false, 0
	return me
}

// Members returns every node that has joined, by name.
func (f *Fleet) Members() ([]wire.Node, error) {
	var nodes []wire.Node
	for _, m := range f.roster.all() {
		nodes = append(nodes, m.Node)
	}
	if absence := f.absence.Load(); absence != nil && (len(nodes) == 0 || isRefusal(*absence)) {
		_, err := f.opened()
		if err == nil {
			err = f.unavailable(false, *absence)
		}
		return nil, err
	}
	slices.SortFunc(nodes, func(a, b wire.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, nil
}

// Knows reports whether a node is a member.
func (f *Fleet) Knows(node string) bool { return f.roster.get(node) != nil }

// Forget drops a member, which joins again if it comes back.
func (f *Fleet) Forget(ctx context.Context, node string) error {
	s, err := f.opened()
	if err != nil {
		return err
	}
	if err := s.nodes.Delete(ctx, keyFor(node)); err != nil {
		return f.unavailable(true, err)
	}
	f.roster.put(keyFor(node), nil)
	f.announce(ctx, news{Forgotten: node})
	return nil
}
