package rpc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// probeTimeout is how long a node has to answer a question that takes it no work.
const probeTimeout = 2 * time.Second

// A Fleet connects a server to those of other nodes, whose [Server.Answer] gets
// what it sends. Its failures are *[wire.Error]s that say whether anything may have happened.
type Fleet interface {
	// Name returns the fleet's name.
	Name() string
	// Members returns every node that has joined, this one included, by name.
	Members() ([]wire.Node, error)
	// Knows reports whether a node is among them.
	Knows(node string) bool
	// Inherited reports whether what this node has from such a time came out of another's backup.
	Inherited(made time.Time) bool
	// Forget drops a member.
	Forget(ctx context.Context, node string) error
	// Open sends a request to another node.
	Open(ctx context.Context, node string, request []byte) (Exchange, error)
	// Pin ties a key to a node unless it is tied to a member already, and returns
	// which it is tied to. With no node it only looks.
	Pin(ctx context.Context, key, node string) (string, error)
	// PinLater ties a key to this node once that is possible.
	PinLater(key string) error
	// Seq returns a position in the fleet's events that is not after the present.
	Seq(ctx context.Context) uint64
	// Subscribe opens the fleet's stored events after a seq, or with nil from the present.
	Subscribe(ctx context.Context, filter events.Filter, after *uint64) (Source, error)
}

// An Exchange is the answer to a request, as messages that hold no newline. It must be closed.
type Exchange interface {
	// Receive returns the next message, which is valid until the one after, and
	// whether that has arrived too.
	Receive(ctx context.Context) (message []byte, more bool, err error)
	Close()
}

// nodeInFleet returns the node's name, or "" if it is in no fleet.
func (s *Server) nodeInFleet() string {
	if s.Fleet == nil {
		return ""
	}
	return s.Node
}

// Describe returns this node, with all its profiles.
func (s *Server) Describe() wire.Node {
	n := wire.Node{Name: s.Node, Online: true, Version: s.Version, Load: s.Registry.Unfinished(), MaxAgents: s.Registry.MaxAgents()}
	for _, p := range s.Registry.Profiles() {
		n.Profiles = append(n.Profiles, p.Name)
	}
	slices.Sort(n.Profiles)
	return n
}

func (s *Server) members() ([]wire.Node, error) {
	if s.Fleet == nil {
		return []wire.Node{{Name: s.Node}}, nil
	}
	return s.Fleet.Members()
}

func (s *Server) checkMember(name string) error {
	if s.Fleet != nil && s.Fleet.Knows(name) {
		return nil
	}
	members, err := s.members()
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	if err == nil && !slices.Contains(names, name) {
		err = wire.Errorf(wire.CodeNotFound, "there is no node %.128q: the nodes are %s", name, few(names))
	}
	return err
}

// nodesWith names the other members that have a profile, if the caller may know of it.
func (c *call) nodesWith(profile string) (names []string) {
	members, _ := c.members() // it is only for a hint
	for _, m := range members {
		if m.Name != c.Node && slices.Contains(m.Profiles, profile) && c.caller.MayUse(profile) {
			names = append(names, m.Name)
		}
	}
	return names
}

// nodes asks every member how it is. Being online is nothing more than answering.
func (c *call) nodes() ([]wire.Node, error) {
	nodes, err := c.members()
	ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, n := range nodes {
		if n.Name == c.Node {
			nodes[i] = c.Describe()
			continue
		}
		asking.Go(func() {
			if now, err := ask[wire.Node](ctx, c.Fleet, n.Name, peerRequest{Describe: true}); err == nil {
				nodes[i] = now
			}
		})
	}
	asking.Wait()
	return nodes, err
}

func listNodes(c *call, _ wire.Empty) (wire.NodeList, error) {
	nodes, err := c.nodes()
	for i, n := range nodes {
		nodes[i].Profiles = slices.DeleteFunc(append([]string{}, n.Profiles...), func(name string) bool { return !c.caller.MayUse(name) })
	}
	return wire.NodeList{Nodes: nodes}, err
}

func forgetNode(c *call, p wire.NodeRef) (wire.Empty, error) {
	if err := c.checkMember(p.Name); err != nil {
		return wire.Empty{}, err
	}
	online := p.Name == c.Node
	if !online {
		_, err := ask[wire.Node](c.ctx, c.Fleet, p.Name, peerRequest{Describe: true})
		online = err == nil
	}
	if online {
		return wire.Empty{}, wire.Errorf(wire.CodeInvalidState, "the node %q is online: stop its daemon first", p.Name)
	} else if err := c.Fleet.Forget(c.ctx, p.Name); err != nil {
		return wire.Empty{}, err
	}
	return wire.Empty{}, c.Audit.Record(c.causeAbout(p.Name))
}

// stamp puts the node's name on results that do not always have it.
func (s *Server) stamp(result any) any {
	mark := func(node *string) {
		if *node == "" {
			*node = s.Node
		}
	}
	switch r := result.(type) {
	case wire.Run:
		mark(&r.Node)
		return r
	case wire.Session:
		mark(&r.Node)
		return r
	case wire.Approval:
		mark(&r.Node)
		return r
	case wire.RunList:
		for i := range r.Runs {
			mark(&r.Runs[i].Node)
		}
	case wire.SessionList:
		for i := range r.Sessions {
			mark(&r.Sessions[i].Node)
		}
	case wire.ApprovalList:
		for i := range r.Approvals {
			mark(&r.Approvals[i].Node)
		}
	}
	return result
}
