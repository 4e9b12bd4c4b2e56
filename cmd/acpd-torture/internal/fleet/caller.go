//go:build linux

package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

const (
	// retryDelay paces whoever has been refused or cut off.
	retryDelay = 100 * time.Millisecond
	// longestRest is between two pieces of a caller's work, and keeps the scene's load light.
	longestRest = 2 * time.Second
)

// A caller makes one call at a time, each through a node of its choice.
type caller struct {
	*fleet
	scene.Chooser
	name string
	// last is the node of its latest try.
	last *node
}

func (f *fleet) newCaller(name string) *caller {
	return &caller{fleet: f, Chooser: f.ChooserFor(name), name: name}
}

// repeat does one piece of work after another until the context stress ends. Each gets a name that is unique in the scene.
func (c *caller) repeat(ctx, stress context.Context, work func(c *caller, ctx context.Context, name string)) {
	for n := 0; stress.Err() == nil; n++ {
		work(c, ctx, fmt.Sprint(c.name, "-", n))
		scene.Sleep(stress, c.UpTo(longestRest))
	}
}

// moveOn chooses the node for the next try. If it can, it takes one that serves, and is neither the last nor the one to avoid.
func (c *caller) moveOn(avoid string) *node {
	choices := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.Name == avoid })
	c.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	i := slices.IndexFunc(choices, func(n *node) bool { return n != c.last && n.serving.Load() })
	c.last = choices[max(i, 0)]
	return c.last
}

// await repeats a try until it succeeds, or has stalled.
func (f *fleet) await(ctx context.Context, what string, try func(context.Context) error) error {
	patience, cancel := context.WithTimeout(ctx, f.Patience)
	defer cancel()
	for {
		err := try(patience)
		if err == nil {
			return nil
		}
		if !scene.Sleep(patience, retryDelay) {
			if ctx.Err() == nil {
				f.noteStall(what, err)
			}
			return err
		}
	}
}

// A sender makes one try through a node. It may add what came of it to the try's record.
type sender func(ctx context.Context, via *node, try *history.FleetTry) error

// persist makes tries through one node after another, until it has an answer that will stand.
func (c *caller) persist(ctx context.Context, call history.FleetTry, send sender) (answer error) {
	tries := 0
	stalled := c.await(ctx, call.Method+" "+call.Key+call.AgentID, func(ctx context.Context) error {
		if tries > 0 {
			c.count(callMoved)
		}
		tries++
		answer = c.tryOnce(ctx, c.moveOn(""), call, send)
		if isFinal(answer) {
			return nil
		}
		return answer
	})
	if stalled != nil {
		return stalled
	}
	return answer
}

// isFinal reports whether a call that ended so has been answered for good.
func isFinal(err error) bool {
	refusal, refused := errors.AsType[*api.Refusal](err)
	return err == nil || refused && refusal.Data.Reason != "unavailable"
}

// tryOnce makes one try, and records it if the checker needs it.
func (f *fleet) tryOnce(ctx context.Context, via *node, try history.FleetTry, send sender) error {
	try.Via, try.From = via.Name, time.Now()
	err := send(ctx, via, &try)
	try.To = time.Now()
	try.Refusal, _ = errors.AsType[*api.Refusal](err)
	if err != nil && try.Refusal == nil && ctx.Err() == nil {
		try.Broken = err.Error()
	}
	if try.Key != "" || try.Refusal != nil || try.Broken != "" {
		f.record(func(h *history.Fleet) { h.Tries = append(h.Tries, try) })
	}
	return err
}

// call makes a call that is safe to repeat, about something that the node home has.
func (c *caller) call(ctx context.Context, home, method string, p api.Params, result any) error {
	return c.persist(ctx, history.FleetTry{Method: method, Node: home}, func(ctx context.Context, via *node, _ *history.FleetTry) error {
		return via.owner.Call(ctx, method, p, result)
	})
}

// persistTwice is persist for new work. Half of the time it then acts as if the answer had been lost,
// and sends the same key to another node.
func (c *caller) persistTwice(ctx context.Context, call history.FleetTry, send sender) {
	if c.persist(ctx, call, send) == nil && c.OneIn(2) && c.persist(ctx, call, send) == nil {
		c.count(keyRepeated)
	}
}

// placement chooses the node param of new work: a node's name, "auto" or none.
func (c *caller) placement() string {
	return []string{c.nodes[c.IntN(len(c.nodes))].Name, api.AutoNode, ""}[c.IntN(3)]
}
