//go:build linux

package fleet

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A placedAgent is an agent and its node.
type placedAgent struct{ id, home string }

// keepResident runs an agent that prints, and is followed, through every fault until the context stress ends.
func (c *caller) keepResident(ctx, stress context.Context, home *node) {
	plan := agent.Plan{Bursts: math.MaxInt32, Lines: 2, Rest: 300 * time.Millisecond}
	c.keep(ctx, c.start(ctx, c.name, home.Name, plan), func() { <-stress.Done() })
}

// keepAgent takes a plain agent from its start to its end.
func (c *caller) keepAgent(ctx context.Context, name string) {
	plan := agent.Plan{Bursts: c.IntN(10), Lines: 1 + c.IntN(10), Rest: c.UpTo(100 * time.Millisecond), Code: 3 * c.IntN(2), Lingers: !c.OneIn(4)}
	c.keep(ctx, c.start(ctx, name, c.placement(), plan), func() { scene.Sleep(ctx, c.UpTo(time.Second)) })
}

// start returns each agent that the start was acknowledged with. Only a node without NATS may make that more than one.
func (c *caller) start(ctx context.Context, name, placement string, plan agent.Plan) (started []placedAgent) {
	p := api.FleetParams{Node: placement, Params: api.Params{
		Name: name, IdempotencyKey: name, Restart: "never", StopTimeout: "1h",
		Command: []string{c.Self, agent.RolePlain, c.ledgers(), string(api.Encode(plan))},
	}}
	c.persistTwice(ctx, history.FleetTry{Method: "start", Node: placement, Key: name}, func(ctx context.Context, via *node, try *history.FleetTry) error {
		a, err := c.order(ctx, via, "start", p)
		if err == nil && !slices.Contains(started, a) {
			started = append(started, a)
			c.count(startActivity(placement))
		}
		try.Made = a.id
		return err
	})
	return started
}

func startActivity(placement string) scene.Activity {
	switch placement {
	case "":
		return startedOnAny
	case api.AutoNode:
		return startedOnAuto
	}
	return startedOnNamed
}

// keep follows the logs of some agents, and stops the agents once live has returned.
func (c *caller) keep(ctx context.Context, agents []placedAgent, live func()) {
	var followers sync.WaitGroup
	following, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	for _, a := range agents {
		followers.Go(func() { c.newCaller("the follower of "+a.id).follow(following, a) })
	}
	live()
	for _, a := range agents {
		c.stop(ctx, a)
	}
	patience := time.AfterFunc(c.Patience, func() { giveUp(errNoEnd) })
	defer patience.Stop()
	followers.Wait()
}

func (c *caller) stop(ctx context.Context, a placedAgent) {
	p := api.FleetParams{Params: api.Params{AgentID: a.id}}
	err := c.persist(ctx, history.FleetTry{Method: "stop", Node: a.home, AgentID: a.id}, func(ctx context.Context, via *node, _ *history.FleetTry) error {
		_, err := c.order(ctx, via, "stop", p)
		return err
	})
	if err == nil && c.last.Name != a.home {
		c.count(stopForwarded)
	}
}

// order makes one try at a call on an agent, and records it whatever comes of it.
func (c *caller) order(ctx context.Context, via *node, method string, p api.FleetParams) (placedAgent, error) {
	var reply struct {
		api.Status
		Node string `json:"node"`
	}
	began := time.Now()
	err := via.owner.Call(ctx, method, p, &reply)
	call := history.Call{Window: since(began), Method: method, AgentID: p.AgentID}
	if err == nil {
		call.AgentID, call.Status = reply.AgentID, &reply.Status
	}
	if reply.State.Final() {
		call.Survivors = host.Carrying(agent.IDVariable + "=" + reply.AgentID)
	}
	c.record(func(h *history.Fleet) { h.Callers.Calls = append(h.Callers.Calls, call) })
	return placedAgent{reply.AgentID, reply.Node}, err
}
