//go:build linux

package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A turn is a prompt on its way.
type turn struct {
	*caller
	*history.Turn
	profile, sessionName, sessionID string
	// next is the request that a streamed turn goes on with.
	next *streamRequest
}

// A route takes a turn as far as it can. What it leaves unfinished is finished by JSON-RPC.
type route struct {
	name Activity
	take func(*turn, context.Context)
}

var routes = []route{{byRPC, (*turn).byRPC}, {byAuraBoot, (*turn).byAuraBoot}, {byCloudBase, (*turn).byCloudBase}, {byEditor, (*turn).byEditor}}

// talk holds one short session after another until the context stress ends, taking the routes in turn.
func (c *caller) talk(ctx, stress context.Context) {
	defer c.hangUp()
	profiles := c.profiles()
	for n := c.IntN(len(routes)); stress.Err() == nil; {
		p := api.Params{Profile: profiles[c.IntN(len(profiles))].Name, Name: fmt.Sprint(c.name, "-", n)}
		var session struct {
			ID string `json:"session_id"`
		}
		if c.call(ctx, "session.create", p, &session) != nil {
			return
		}
		for range 1 + c.IntN(2) {
			n++
			r := routes[n%len(routes)]
			t := &turn{caller: c, Turn: c.newTurn(fmt.Sprint(c.name, "-", n), r), profile: p.Profile, sessionName: p.Name, sessionID: session.ID}
			r.take(t, ctx)
			if t.Whole {
				c.count(r.name)
			}
			t.finish(ctx)
			c.record(func(h *history.History) { h.Turns = append(h.Turns, t.Turn) })
		}
	}
}

func (c *caller) newTurn(name string, r route) *history.Turn {
	script := agent.Script{Turn: name, Chunks: 1 + c.IntN(12), Rest: c.upTo(15 * time.Millisecond), Crash: c.oneIn(40)}
	verdicts := map[string]bool{}
	for i := range c.IntN(3) {
		tool := fmt.Sprint(name, "-tool", i)
		script.Tools, verdicts[tool] = append(script.Tools, tool), !c.oneIn(4)
	}
	return &history.Turn{Name: name, Route: string(r.name), Prompt: string(api.Encode(script)), Verdicts: verdicts}
}

// decided notes that the daemon has acknowledged the verdict on a tool.
func (t *turn) decided(tool string) {
	if slices.Contains(t.Decided, tool) {
		return
	}
	t.Decided = append(t.Decided, tool)
	if t.Verdicts[tool] {
		t.count(toolApproved)
	} else {
		t.count(toolDenied)
	}
}

func (t *turn) byRPC(ctx context.Context) {
	var run api.Run
	if t.call(ctx, "prompt", api.Params{SessionID: t.sessionID, Message: t.Prompt, ClientMsgID: t.Name}, &run) != nil {
		return
	}
	t.Accepted, t.RunID = true, run.RunID
	t.Cancelled = t.oneIn(4)
	if t.Cancelled {
		sleep(ctx, t.upTo(100*time.Millisecond))
		if t.call(ctx, "run.cancel", api.Params{RunID: run.RunID}, &run) != nil {
			return
		}
	}
	run = t.await(ctx, run)
	if run.State.Final() {
		t.Text, t.Whole = run.Content, true
	}
}

// finish sees to it that the turn's run ends, if it has one.
func (t *turn) finish(ctx context.Context) {
	var page api.Page
	if t.call(ctx, "run.list", api.Params{SessionID: t.sessionID}, &page) != nil {
		return
	}
	for _, run := range page.Runs {
		if run.Prompt() == t.Prompt {
			t.await(ctx, run)
		}
	}
}

// await decides a run's approvals until it ends.
func (t *turn) await(ctx context.Context, run api.Run) api.Run {
	for !run.State.Final() {
		for _, a := range run.Approvals {
			p := api.Params{ApprovalID: a.ApprovalID, Approved: new(t.Verdicts[a.ToolID])}
			if a.State == api.Pending && t.call(ctx, "approval.decide", p, &a) == nil {
				t.decided(a.ToolID)
			}
		}
		var later api.Run
		if t.call(ctx, "run.wait", api.Params{RunID: run.RunID}, &later) != nil {
			return run
		}
		run = later
	}
	if t.Outcome == "" {
		t.Accepted, t.RunID, t.Outcome = true, run.RunID, run.State
	}
	return run
}
