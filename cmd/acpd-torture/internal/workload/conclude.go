//go:build linux

package workload

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// conclude ends what still runs, and reads back all that is stored.
func (m *Workload) conclude(ctx context.Context, p *host.Process) error {
	c, began := m.newCaller("reader", m.transports()[0]), time.Now()
	defer c.hangUp()
	if err := c.stopAll(ctx); err != nil {
		return err
	}
	// One more kill, so that what is read comes from the disk and not from memory.
	m.daemon.Kill(p)
	if p.Killed() {
		m.noteKill()
	} else {
		m.noteExit(p, began)
	}
	if _, err := m.serve(ctx); err != nil {
		return err
	}
	agents, err := c.listAll(ctx, "list")
	if err != nil {
		return err
	}
	runs, err := c.listAll(ctx, "run.list")
	if err != nil {
		return err
	}
	for _, status := range agents.Agents {
		m.noteCrash(status.AgentID)
	}
	m.lastSeq = agents.Seq
	var events []api.Event
	if m.Name == scene.Main && m.lastSeq > 0 { // the other scene's retention drops them
		events, err = m.readEvents(ctx, m.lastSeq)
		if err != nil {
			return fmt.Errorf("cannot read the stored events: %w", err)
		}
	}
	m.record(func(h *history.History) {
		h.Agents, h.Runs, h.Events, h.Strays = agents.Agents, runs.Runs, events, m.descendants.Strays()
	})
	for _, p := range m.parts {
		if err := p.readBack(ctx); err != nil {
			return err
		}
	}
	return nil
}

// stopAll stops the agents of every principal. Each stop is recorded as a call of the agent's own principal.
func (c *caller) stopAll(ctx context.Context) error {
	agents, err := c.listAll(ctx, "list")
	for _, status := range agents.Agents {
		if status.State.Final() {
			continue
		}
		t := c.transport
		if status.Owner != api.Owner {
			t.principal = status.Owner
		}
		stopper := c.newCaller("stopper", t)
		stopper.stopAndAwait(ctx, status.AgentID)
		stopper.hangUp()
	}
	return err
}

// listAll joins the pages of a list.
func (c *caller) listAll(ctx context.Context, method string) (all api.Page, err error) {
	for {
		var page api.Page
		if err := c.call(ctx, method, api.Params{Cursor: all.NextCursor}, &page); err != nil {
			return all, fmt.Errorf("%s fails: %w", method, err)
		}
		all.Agents, all.Runs = append(all.Agents, page.Agents...), append(all.Runs, page.Runs...)
		all.Seq, all.NextCursor = page.Seq, page.NextCursor
		if page.NextCursor == "" {
			return all, nil
		}
	}
}

func (m *Workload) readEvents(ctx context.Context, last uint64) (events []api.Event, err error) {
	s := &subscriber{Workload: m, client: m.unix, cursor: api.Params{AfterSeq: new(uint64), Batch: true, Types: api.StoredTypes}}
	s.Name = "the replay of every event"
	err = s.listenUntil(ctx, "subscribe", func(e api.Event) error {
		if e.OldState == api.Backoff && e.NewState == api.Starting && e.Reason == "" {
			m.count(policyRestarted)
		}
		if events, *s.cursor.AfterSeq = append(events, e), e.Seq; e.Seq >= last {
			return errComplete
		}
		return nil
	})
	return events, err
}

func (m *Workload) readLedgers() (map[string][]ledger.Entry, error) {
	files, err := os.ReadDir(m.ledgers())
	if err != nil {
		return nil, err
	}
	ledgers := map[string][]ledger.Entry{}
	for _, file := range files {
		id := file.Name()
		ledgers[id], err = ledger.Read(m.ledgers(), id)
		if err != nil {
			return nil, err
		}
		confined := false
		for _, e := range ledgers[id] {
			switch {
			case e.Kind == ledger.Forked:
				m.count(childForked)
			case e.Kind == ledger.Confined:
				confined = true
				m.count(beganInSandbox)
			case e.Kind == ledger.Prompted && confined:
				m.count(promptedInSandbox)
			}
		}
	}
	return ledgers, nil
}

// noteCrash records what an agent's shims wrote to their crash output.
func (m *Workload) noteCrash(id string) {
	// An agent that could not be started may have no such file.
	if output, _ := os.ReadFile(filepath.Join(m.daemon.DataDir, "agents", id, "shim.err")); len(output) > 0 {
		m.record(func(h *history.History) { h.Crashes[id] = string(output) })
	}
}
