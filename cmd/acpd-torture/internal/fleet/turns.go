//go:build linux

package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A placedRun is a run and its node.
type placedRun struct {
	api.Run
	Node string `json:"node"`
}

// talk takes a prompt to the end of its run.
func (c *caller) talk(ctx context.Context, name string) {
	placement := c.placement()
	script := agent.Script{Turn: name, Chunks: 1 + c.IntN(4), Rest: c.UpTo(50 * time.Millisecond)}
	verdicts := map[string]bool{}
	tools := c.IntN(3)
	if placement == "" {
		tools = 0 // it may run twice, and nobody would decide the approvals of the other run
	}
	for i := range tools {
		tool := fmt.Sprint(name, "-tool", i)
		script.Tools, verdicts[tool] = append(script.Tools, tool), !c.OneIn(4)
	}
	t := &history.Turn{Name: name, Route: "a fleet", Prompt: string(api.Encode(script)), Verdicts: verdicts}
	p := api.FleetParams{Node: placement, Params: api.Params{Profile: profile, Message: t.Prompt, ClientMsgID: name}}
	var run placedRun
	c.persistTwice(ctx, history.FleetTry{Method: "prompt", Node: placement, Key: name}, func(ctx context.Context, via *node, try *history.FleetTry) error {
		var reply placedRun
		if err := via.owner.Call(ctx, "prompt", p, &reply); err != nil {
			return err
		}
		run, try.Made = reply, reply.RunID
		if via.Name != run.Node {
			c.count(promptForwarded)
		}
		return nil
	})
	if run.RunID == "" {
		return
	}
	t.Accepted, t.RunID = true, run.RunID
	c.seeThrough(ctx, t, run)
	c.record(func(h *history.Fleet) { h.Callers.Turns = append(h.Callers.Turns, t) })
}

// seeThrough decides a run's approvals until it ends.
func (c *caller) seeThrough(ctx context.Context, t *history.Turn, run placedRun) {
	for !run.State.Final() {
		for _, a := range run.Approvals {
			if a.State == api.Pending && !c.decide(ctx, t, run.Node, a) {
				return
			}
		}
		var later placedRun
		if c.call(ctx, run.Node, "run.wait", api.Params{RunID: run.RunID}, &later) != nil {
			return
		}
		run = later
	}
	t.Outcome, t.Text, t.Whole = run.State, run.Content, true
}

// decide reports whether the verdict on a pending approval was acknowledged.
func (c *caller) decide(ctx context.Context, t *history.Turn, home string, a api.Approval) bool {
	// A second decision would hide the loss of the first.
	if slices.Contains(t.Decided, a.ToolID) {
		return false
	}
	p := api.Params{ApprovalID: a.ApprovalID, Approved: new(t.Verdicts[a.ToolID])}
	if c.call(ctx, home, "approval.decide", p, new(api.Approval)) != nil {
		return false
	}
	t.Decided = append(t.Decided, a.ToolID)
	if c.last.Name != home {
		c.count(verdictForwarded)
	}
	return true
}

// deliver sends a delivery to the job that every node has.
func (c *caller) deliver(ctx context.Context, name string) {
	body := api.Encode(agent.Script{Turn: name, Chunks: 1})
	sign := api.Senders[c.IntN(len(api.Senders))]
	c.persistTwice(ctx, history.FleetTry{Method: history.HookDelivery, Key: name}, func(ctx context.Context, via *node, try *history.FleetTry) error {
		firing, err := via.owner.DeliverWith(ctx, hookJob, sign(hookSecret, name, body), body)
		if err != nil {
			return err
		}
		try.Made = firing.RunID
		c.count(hookDelivered)
		return nil
	})
}
