//go:build linux

package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
	"unique"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// silenceLimit is how long the manual lets a node wait for one that is silent.
const silenceLimit = 10 * time.Second

// listen opens a subscription through a node, and calls read until that is done or fails.
func (f *fleet) listen(ctx context.Context, via *node, call history.FleetTry, method string, p api.FleetParams, read func(*api.Socket) (done bool, err error)) error {
	return f.tryOnce(ctx, via, call, func(ctx context.Context, via *node, try *history.FleetTry) error {
		socket, err := via.owner.Connect(ctx, "/rpc")
		if err != nil {
			return err
		}
		defer socket.Close()
		err = socket.Call(ctx, method, p, new(struct{}))
		for done := false; err == nil && !done; {
			done, err = read(socket)
		}
		// Only a recent fault explains the end of a subscription that has lasted long.
		if recently := time.Now().Add(-silenceLimit); try.From.Before(recently) {
			try.From = recently
		}
		return err
	})
}

// errNoEnd ends a follower that has had its time since its agent was stopped.
var errNoEnd = errors.New("the end of the log has not come")

// follow reads an agent's log through the other nodes, until the agent has finished.
func (c *caller) follow(ctx context.Context, a placedAgent) {
	got := &history.Subscriber{Name: c.name, AgentID: a.id}
	p := api.FleetParams{Params: api.Params{AgentID: a.id, After: new(uint64), Follow: true, Batch: c.OneIn(2), Blocks: c.OneIn(2)}}
	read := func(socket *api.Socket) (done bool, err error) {
		events, err := socket.Events(ctx)
		for _, e := range events {
			if e.Type == api.End {
				return true, nil
			}
			e.AgentID = unique.Make(e.AgentID).Value()
			r := history.ReceiptFor(e)
			got.Receipts, *p.After = append(got.Receipts, r), max(r.Line, r.GapTo)
		}
		return false, err
	}
	for c.listen(ctx, c.moveOn(a.home), history.FleetTry{Method: "logs", Node: a.home}, "logs", p, read) != nil {
		if !scene.Sleep(ctx, retryDelay) {
			c.noteStall(c.name, context.Cause(ctx))
			return
		}
		c.count(followerResumed)
	}
	c.count(logFollowed)
	c.record(func(h *history.Fleet) { h.Callers.Subscribers = append(h.Callers.Subscribers, got) })
}

// A subscriber holds a cursor in the fleet's events, from the first, and resumes from it on any node.
type subscriber struct {
	*caller
	got *history.FleetSubscriber
	// hangsUp has it leave its node now and then, even in the middle of a batch.
	hangsUp bool
	cursor  uint64

	progress sync.Mutex
	// reached has the last seq received of each node's own.
	reached map[string]uint64
}

func (f *fleet) newSubscribers() (subscribers []*subscriber) {
	for name, hangsUp := range map[string]bool{"the steady subscriber": false, "the restless subscriber": true} {
		got := &history.FleetSubscriber{Name: name}
		f.record(func(h *history.Fleet) { h.Subscribers = append(h.Subscribers, got) })
		subscribers = append(subscribers, &subscriber{caller: f.newCaller(name), got: got, hangsUp: hangsUp, reached: map[string]uint64{}})
	}
	return subscribers
}

// stayOn subscribes again and again, until ctx ends.
func (s *subscriber) stayOn(ctx context.Context) {
	read := func(socket *api.Socket) (done bool, err error) {
		events, err := socket.FleetEvents(ctx)
		for _, e := range events {
			s.take(e)
			if s.hangsUp && s.OneIn(30) {
				s.count(subscriberMoved)
				return true, nil
			}
		}
		return false, err
	}
	for scene.Sleep(ctx, retryDelay) {
		p := api.FleetParams{Fleet: true, Params: api.Params{AfterSeq: &s.cursor, Batch: true}}
		_ = s.listen(ctx, s.moveOn(""), history.FleetTry{Method: history.FleetSubscription}, "subscribe", p, read) // the checker judges how it ended
	}
}

// take notes an event, and moves the cursor past it.
func (s *subscriber) take(e api.FleetEvent) {
	fleetSeq := max(e.Seq, e.To)
	e.Seq = e.NodeSeq
	r := history.FleetReceipt{Receipt: history.ReceiptFor(e.Event), Node: unique.Make(e.Node).Value(), FleetSeq: fleetSeq}
	s.got.Receipts, s.cursor = append(s.got.Receipts, r), fleetSeq
	if firing, ok := e.ScheduledFiring(); ok && firing.RunID != "" && !s.hangsUp {
		s.count(scheduleFired)
	}
	s.progress.Lock()
	defer s.progress.Unlock()
	s.reached[e.Node] = max(s.reached[e.Node], e.NodeSeq)
}

// catchUp waits until the subscriber has the events that are due from each node.
func (s *subscriber) catchUp(ctx context.Context) {
	_ = s.await(ctx, s.name+" catching up", func(context.Context) error { // a stall is recorded
		s.progress.Lock()
		defer s.progress.Unlock()
		for _, n := range s.nodes {
			if s.reached[n.Name] < n.Due {
				return fmt.Errorf("it has %d of the %d events of the node %s", s.reached[n.Name], n.Due, n.Name)
			}
		}
		return nil
	})
}
