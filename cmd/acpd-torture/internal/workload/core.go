//go:build linux

package workload

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// core is the part with the owner's plain agents, conversations and subscribers.
type core struct {
	*Workload
	subscribers *subscriberGroup
}

func newCore(m *Workload) (part, error) { return &core{Workload: m}, os.Mkdir(m.ledgers(), 0o700) }

// ledgers returns the directory of the core's ledgers. Other parts have their own.
func (m *Workload) ledgers() string { return filepath.Join(m.Dir, "ledgers") }

// A profile is one of the conversing agents'.
type profile struct {
	Name        string   `json:"name"`
	Command     []string `json:"command"`
	Protocol    string   `json:"protocol"`
	Restart     string   `json:"restart"`
	MaxRestarts int      `json:"max_restarts"`
	StopTimeout string   `json:"stop_timeout"`
	Sandbox     bool     `json:"sandbox,omitempty"`
	Cwd         string   `json:"cwd,omitempty"`
}

func (m *Workload) profiles() []profile {
	named := func(name, restart string) profile {
		command := []string{m.Self, agent.RoleConverse, m.ledgers(), "-"}
		return profile{Name: name, Command: command, Protocol: "acp", Restart: restart, MaxRestarts: 3, StopTimeout: "1h"}
	}
	profiles := []profile{named("never", "never"), named("on-failure", "on-failure")}
	if m.Sandbox {
		sandboxed := named("sandboxed", "on-failure")
		sandboxed.Sandbox, sandboxed.Cwd = true, m.ledgers()
		profiles = append(profiles, sandboxed)
	}
	return profiles
}

func (p *core) configure(s *settings) {
	for _, profile := range p.profiles() {
		s.add("profiles", profile)
	}
}

func (p *core) prepare(ctx context.Context) error {
	p.subscribers = p.startSubscribers(ctx)
	return nil
}

func (p *core) work(ctx, stress context.Context) {
	var callers sync.WaitGroup
	for i, t := range p.transports() {
		callers.Go(func() { p.newCaller(fmt.Sprint("keeper", i), t).keepAgents(ctx, stress) })
		callers.Go(func() { p.newCaller(fmt.Sprint("talker", i), t).talk(ctx, stress) })
	}
	callers.Go(func() { p.newCaller("loud", p.transports()[1]).keepLoudAgents(ctx, stress) })
	callers.Go(func() { p.newCaller("meddler", p.transports()[0]).interfere(ctx, stress) })
	callers.Wait()
	p.subscribers.calm.Store(true)
}

func (p *core) readBack(ctx context.Context) error {
	c := p.newCaller("reader of logs", p.transports()[0])
	defer c.hangUp()
	for _, status := range p.history.Agents {
		if status.Owner != api.Owner {
			continue
		}
		if err := c.readLog(ctx, status.AgentID); err != nil {
			return fmt.Errorf("cannot read the log of %s: %w", status.AgentID, err)
		}
	}
	p.subscribers.catchUp(ctx, p.lastSeq)
	ledgers, err := p.readLedgers()
	p.record(func(h *history.History) {
		h.Ledgers = ledgers
		for id := range p.daemon.UnmarkedStops.Range {
			h.UnmarkedStops = append(h.UnmarkedStops, id.(string))
		}
	})
	return err
}

func (p *core) close() {
	if p.subscribers != nil {
		p.subscribers.dismiss()
		p.subscribers.Wait()
	}
}

func (p *core) required() requirements {
	r := requirements{ofWork: coreActivities, ofReadBack: []Activity{policyRestarted, childForked}}
	if p.Sandbox {
		r.ofReadBack = slices.Concat(r.ofReadBack, []Activity{beganInSandbox, promptedInSandbox})
	}
	return r
}
