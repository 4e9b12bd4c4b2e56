//go:build linux

package flood

import (
	"context"
	"fmt"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/config/wire"
)

// A kind of flood is under way when begin returns, and lasts until the context ends.
type kind struct {
	name, title, unit string
	begin             func(*flooder, context.Context) error
}

func kinds(s Sizes) []kind {
	const badToken = "not-a-token"
	return []kind{
		{"none", "none", "calls", func(*flooder, context.Context) error { return nil }},
		{"reads", "pipelined `inspect`", "calls", (*flooder).inspect},
		{"starts", "pipelined `start`", "calls", (*flooder).start},
		{"logs", "pipelined `logs`, of 10,000 lines", "calls", (*flooder).logs},
		{"lists", "pipelined `list`, of megabytes", "calls", (*flooder).list},
		{"runs", "pipelined `run.wait`, of a long run", "calls", (*flooder).waitForRun},
		{"prompts", "pipelined `prompt`, each with a model call", "model calls", (*flooder).prompt},
		{"hold", fmt.Sprintf("up to %d connections held", s.Held), "held", func(f *flooder, ctx context.Context) error { return f.hold(ctx, f.token) }},
		{"hold-anonymous", "… with no token", "held", func(f *flooder, ctx context.Context) error { return f.hold(ctx, "") }},
		{"churn", "connections opened and dropped", "dials", func(f *flooder, ctx context.Context) error { return f.churn(ctx, f.token) }},
		{"churn-anonymous", "… with no token", "dials", func(f *flooder, ctx context.Context) error { return f.churn(ctx, "") }},
		{"bad-tokens", "… with a bad token", "dials", func(f *flooder, ctx context.Context) error { return f.churn(ctx, badToken) }},
		{"output", fmt.Sprintf("an agent printing at full speed, with %d followers", workers), "batches", (*flooder).output},
	}
}

// prepare starts n agents of the flooder's own, and waits for their end if they have one.
func (f *flooder) prepare(ctx context.Context, p wire.StartParams, n int, ending bool) (agentID string, err error) {
	conn, err := f.dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	agents, err := conn.StartMany(p, n)
	if err != nil {
		return "", err
	}
	if ending {
		_, err = acpd.Batch[wire.Empty](conn, "wait", acpd.Refs(agents))
	}
	return agents[0].AgentID, err
}

func (f *flooder) inspect(ctx context.Context) error {
	id, err := f.prepare(ctx, wire.StartParams{Profile: "idle"}, 1, false)
	if err != nil {
		return err
	}
	return f.pipeline(ctx, pipelines, acpd.Request("inspect", wire.AgentRef{AgentID: id}))
}

// start needs only one connection to have as many agents starting as the daemon allows.
func (f *flooder) start(ctx context.Context) error {
	return f.pipeline(ctx, 1, acpd.Request("start", wire.StartParams{Profile: "brief"}))
}

func (f *flooder) logs(ctx context.Context) error {
	id, err := f.prepare(ctx, wire.StartParams{Profile: "counter"}, 1, true)
	if err != nil {
		return err
	}
	return f.pipeline(ctx, pipelines, acpd.Request("logs", wire.LogsParams{AgentID: id, After: new(uint64), Limit: 10_000}))
}

// list gets its bulk from labels, which is quicker than starting thousands of agents.
func (f *flooder) list(ctx context.Context) error {
	const agents, labels, labelBytes = 48, 64, 1 << 10
	p := wire.StartParams{Profile: "brief", Spec: wire.Spec{Labels: map[string]string{}}}
	for i := range labels {
		p.Labels[fmt.Sprint("label", i)] = strings.Repeat("x", labelBytes)
	}
	if _, err := f.prepare(ctx, p, agents, true); err != nil {
		return err
	}
	return f.pipeline(ctx, pipelines, acpd.Request("list", wire.Empty{}))
}

// waitForRun has the daemon fold the same transcript again and again.
func (f *flooder) waitForRun(ctx context.Context) error {
	conn, err := f.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	run, err := acpd.Call[wire.Run](conn, "prompt", wire.PromptParams{Profile: "talker", Message: wire.Prompt{Text: "count 2000"}})
	if err != nil {
		return err
	}
	params := wire.RunWaitParams{RunID: run.RunID}
	if _, err := acpd.Call[wire.Run](conn, "run.wait", params); err != nil {
		return err
	}
	return f.pipeline(ctx, 1, acpd.Request("run.wait", params))
}

func (f *flooder) output(ctx context.Context) error {
	id, err := f.prepare(ctx, wire.StartParams{Profile: "printer"}, 1, false)
	if err != nil {
		return err
	}
	for range workers {
		conn, err := f.dial(ctx)
		if err != nil {
			return err
		}
		if err := conn.Follow(id, 0); err != nil {
			return err
		}
		f.repeat(ctx, func() error {
			_, err := conn.Next()
			f.achieved.Add(1)
			return err
		})
	}
	return nil
}
