//go:build linux

package acpd

import (
	"context"
	"slices"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

// Command returns the params that start argv.
func Command(argv ...string) wire.StartParams {
	return wire.StartParams{Spec: wire.Spec{Command: wire.Command{Argv: argv}}}
}

// Refs returns the params that name each agent.
func Refs(agents []wire.Status) []wire.AgentRef {
	refs := make([]wire.AgentRef, len(agents))
	for i, a := range agents {
		refs[i].AgentID = a.AgentID
	}
	return refs
}

// StartMany starts n agents alike, in bulk.
func (c *Conn) StartMany(p wire.StartParams, n int) ([]wire.Status, error) {
	return Batch[wire.Status](c, "start", slices.Repeat([]wire.StartParams{p}, n))
}

// Follow turns the connection into a stream of an agent's log after a line, in batches of blocks.
func (c *Conn) Follow(agentID string, after int) error {
	return c.follow(wire.LogsParams{AgentID: agentID, After: new(uint64(after)), Blocks: true})
}

// FollowLines is like Follow, with an event for each line.
func (c *Conn) FollowLines(agentID string, after int) error {
	return c.follow(wire.LogsParams{AgentID: agentID, After: new(uint64(after))})
}

func (c *Conn) follow(p wire.LogsParams) error {
	p.Follow, p.Batch = true, true
	_, err := Call[wire.Subscription](c, "logs", p)
	return err
}

// AwaitLine waits until an agent's log can be read up to that line.
func (c *Conn) AwaitLine(ctx context.Context, agentID string, line int) error {
	return testbed.Until(ctx, "the last line is in the log", func() (bool, error) {
		page, err := Call[wire.LogPage](c, "logs", wire.LogsParams{AgentID: agentID, After: new(uint64(line - 1)), Limit: 1})
		return len(page.Lines) > 0, err
	})
}
