//go:build linux

package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// endWork ends the jobs, lets every run finish, and stops every agent.
func (f *fleet) endWork(ctx context.Context) error {
	c := f.newCaller("stopper")
	_ = c.revoke(ctx, f.jobsToken) // a stall is recorded

	// One more kill, so that no firing is under way, and what is read comes from the disk and not from memory.
	var outages []history.Outage
	began := time.Now()
	for _, n := range f.nodes {
		n.kill()
		if err := f.startNode(ctx, n); err != nil {
			return err
		}
		outages = append(outages, history.Outage{Node: n.Name, Killed: true})
	}
	f.awaitHealing(ctx, began, outages)

	for _, n := range f.nodes {
		f.awaitRuns(ctx, n)
		agents, err := n.list(ctx, "list")
		if err != nil {
			return err
		}
		for _, status := range agents.Agents {
			if !status.State.Final() {
				c.stop(ctx, placedAgent{status.AgentID, n.Name})
			}
		}
		agents, err = n.list(ctx, "list")
		if err != nil {
			return err
		}
		n.Stored.Agents, n.Due = agents.Agents, agents.Seq
	}
	return nil
}

// awaitRuns waits until a node's runs have ended, and keeps them. The checker names any that have not.
func (f *fleet) awaitRuns(ctx context.Context, n *node) {
	_ = f.await(ctx, "the runs of the node "+n.Name, func(ctx context.Context) error {
		runs, err := n.list(ctx, "run.list")
		if err != nil {
			return err
		}
		n.Stored.Runs = runs.Runs
		if slices.ContainsFunc(runs.Runs, func(r api.Run) bool { return !r.State.Final() }) {
			return errors.New("some have not ended")
		}
		return nil
	})
}

// list joins the pages of one of the node's own lists.
func (n *node) list(ctx context.Context, method string) (all api.Page, err error) {
	for more := true; more; more = all.NextCursor != "" {
		var page api.Page
		if err := n.owner.Call(ctx, method, api.Params{Cursor: all.NextCursor}, &page); err != nil {
			return all, fmt.Errorf("%s fails on the node %s: %w", method, n.Name, err)
		}
		page.Agents, page.Runs = append(all.Agents, page.Agents...), append(all.Runs, page.Runs...)
		all = page
	}
	return all, nil
}

// readBack reads all that each node has stored from that node itself, and then the ledgers.
func (f *fleet) readBack(ctx context.Context) error {
	for _, n := range f.nodes {
		for _, read := range []func(context.Context) error{n.readJournal, n.readLogs, n.readTokens} {
			patience, cancel := context.WithTimeout(ctx, f.Patience)
			err := read(patience)
			cancel()
			if err != nil {
				return fmt.Errorf("cannot read what the node %s has stored: %w", n.Name, err)
			}
		}
	}
	callers := &f.history.Callers
	callers.Strays, callers.Ledgers = f.descendants.Strays(), map[string][]ledger.Entry{}
	files, err := os.ReadDir(f.ledgers())
	for i := 0; i < len(files) && err == nil; i++ {
		id := files[i].Name()
		callers.Ledgers[id], err = ledger.Read(f.ledgers(), id)
	}
	return err
}

func (n *node) readJournal(ctx context.Context) error {
	socket, err := n.owner.Connect(ctx, "/rpc")
	if err != nil {
		return err
	}
	defer socket.Close()
	var end api.Page
	if err := socket.Call(ctx, "list", api.Params{State: api.Running}, &end); err != nil {
		return err
	}
	err = socket.Call(ctx, "subscribe", api.Params{AfterSeq: new(uint64), Batch: true, Types: api.StoredTypes}, new(struct{}))
	for reached := uint64(0); err == nil && reached < end.Seq; {
		var events []api.Event
		events, err = socket.Events(ctx)
		for _, e := range events {
			n.Stored.Events, reached = append(n.Stored.Events, e), e.Seq
		}
	}
	return err
}

func (n *node) readLogs(ctx context.Context) error {
	n.Stored.Logs = map[string][]history.Line{}
	for _, status := range n.Stored.Agents {
		p := api.Params{AgentID: status.AgentID, After: new(uint64)}
		for more := true; more; {
			var page api.Page
			if err := n.owner.Call(ctx, "logs", p, &page); err != nil {
				return err
			}
			for _, e := range page.Lines {
				n.Stored.Logs[p.AgentID] = append(n.Stored.Logs[p.AgentID], history.Line{Number: e.Line, Stream: e.Stream, Text: e.Message})
				*p.After = e.Line
			}
			more = page.More
		}
	}
	return nil
}

func (n *node) readTokens(ctx context.Context) error {
	var list struct {
		Tokens []token `json:"tokens"`
	}
	err := n.owner.Call(ctx, "token.list", api.Params{}, &list)
	for _, t := range list.Tokens {
		n.Tokens = append(n.Tokens, t.Name)
	}
	return err
}
