package rpc

import (
	"sync"
	"sync/atomic"

	"github.com/acpd/acpd/config/wire"
)

// everyNode is the lane of lists that cover a fleet. No node can have this name.
const everyNode = "/"

// A lane bounds the bulky calls that a connection has under way to one node.
// Each node has its own, so that a silent one holds up no call for another.
type lane struct {
	slots chan struct{}
	// silences counts the calls that its node has left unanswered.
	silences atomic.Uint64
}

type lanes struct {
	mu     sync.Mutex
	byNode map[string]*lane
}

func (l *lanes) to(node string) *lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byNode == nil {
		l.byNode = map[string]*lane{}
	}
	if l.byNode[node] == nil {
		l.byNode[node] = &lane{slots: make(chan struct{}, maxBulky)}
	}
	return l.byNode[node]
}

// enterLane waits for a slot, if the call needs one. It keeps that until [call.leaveLane].
func (c *call) enterLane(node string, inv invocation) error {
	if !c.queues {
		return nil
	} else if inv.fleet && c.Fleet != nil {
		node = everyNode
	}
	lane := c.conn.lanes.to(node)
	silences := lane.silences.Load()
	lane.slots <- struct{}{}
	if c.lane = lane; lane.silences.Load() != silences { // or each in the queue would wait as long again
		return wire.Unreachable(node, false, "the node %q does not answer", node)
	}
	return c.ctx.Err()
}

func (c *call) leaveLane() {
	if c.lane != nil {
		<-c.lane.slots
	}
}
