package rpc

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/auth"
)

// A placement is new work, which any node with its profile could take.
type placement struct {
	profile string
	// key is the same for every retry, or "" if the call gives nothing to know one by.
	key string
}

// placementOf returns nil for the params of a method that makes nothing new.
func placementOf(params any, principal string) *placement {
	keyed := func(profile, key string, scope ...string) *placement {
		if key != "" {
			key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", append(scope, principal, key))))
		}
		return &placement{profile, key}
	}
	switch p := params.(type) {
	case wire.StartParams:
		return keyed(p.Profile, p.IdempotencyKey, "start")
	case wire.PromptParams:
		return keyed(p.Profile, p.ClientMsgID, "prompt", p.Profile)
	case wire.SessionCreateParams:
		return keyed(p.Profile, p.Name, "session", p.Profile)
	}
	return nil
}

// place returns the node for new work. The first attempt pins its key to a node
// before anything runs, and every retry goes there, whatever came of the first.
func (c *call) place(asked string, work placement, principal *auth.Principal) (node string, err error) {
	switch node = cmp.Or(asked, c.Node); {
	case !principal.Can(c.method.Needs) || !principal.MayUse(work.profile):
		if asked == wire.NodeAuto {
			node = c.Node
		}
		return node, nil // to be refused
	case asked == wire.NodeAuto:
		node, err = c.choose(work.profile)
	case node == c.Node && work.profile != "" && c.Registry.Profile(work.profile) == nil:
		node = "" // so that the caller can try another with the same key
	}
	if work.key == "" {
		return cmp.Or(node, c.Node), err
	}
	switch pinned, pinErr := c.Fleet.Pin(c.ctx, work.key, node); {
	case c.ctx.Err() != nil:
		return "", c.ctx.Err()
	case pinErr != nil && asked == "" && node == "":
		return c.Node, nil // to be refused
	case pinErr != nil && asked == "":
		return c.Node, c.Fleet.PinLater(work.key) // a node works on when it is cut off
	case pinErr != nil:
		return "", pinErr
	case pinned == "":
		return c.Node, err
	case asked != "" && asked != wire.NodeAuto && asked != pinned:
		return "", wire.Errorf(wire.CodeConflict, "an earlier attempt went to the node %q: repeat it there, or use a new key", pinned)
	default:
		return pinned, nil
	}
}

// arrivals counts the work that has been placed on each node and is not in its load yet.
type arrivals struct {
	mu     sync.Mutex
	byNode map[string]int
}

// choose returns the least loaded online node that has a profile, or "".
func (c *call) choose(profile string) (string, error) {
	nodes, err := c.nodes()
	var silent []string
	nodes = slices.DeleteFunc(nodes, func(n wire.Node) bool {
		has := profile == "" || slices.Contains(n.Profiles, profile)
		if has && !n.Online {
			silent = append(silent, n.Name)
		}
		return !has || !n.Online
	})
	if len(nodes) == 0 && len(silent) > 0 {
		err = wire.Unreachable("", false, "only nodes that do not answer have the profile %.128q: %s", profile, few(silent))
	}
	if len(nodes) == 0 {
		return "", err
	}
	// Of equals any will do, and other nodes may be choosing at this moment.
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	a := &c.arrivals
	a.mu.Lock()
	defer a.mu.Unlock()
	weight := func(n wire.Node) int {
		load := n.Load + a.byNode[n.Name]
		if load >= n.MaxAgents {
			load += 1 << 30
		}
		return load
	}
	chosen := slices.MinFunc(nodes, func(m, n wire.Node) int { return weight(m) - weight(n) }).Name
	a.byNode[chosen]++
	c.afterRun = func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.byNode[chosen]--; a.byNode[chosen] == 0 {
			delete(a.byNode, chosen)
		}
	}
	return chosen, nil
}
