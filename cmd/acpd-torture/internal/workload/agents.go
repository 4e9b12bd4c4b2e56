//go:build linux

package workload

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

// keepAgents takes one plain agent after another from its start to its removal, until the context stress ends.
func (c *caller) keepAgents(ctx, stress context.Context) {
	defer c.hangUp()
	for n := 0; stress.Err() == nil; n++ {
		c.keep(ctx, fmt.Sprint(c.name, "-", n), c.Sandbox && n%3 == 1)
	}
}

// keepLoudAgents runs one now and then that fills its pipes, the sockets of
// subscribers, and more than one segment of its log.
func (c *caller) keepLoudAgents(ctx, stress context.Context) {
	defer c.hangUp()
	plan := agent.Plan{Bursts: 2000, Lines: agent.MaxBurst, Rest: 2 * time.Millisecond}
	for n, rest := 0, min(8*time.Second, c.Duration/2); sleep(stress, rest); n, rest = n+1, max(time.Minute, c.Duration/6) {
		if id := c.start(ctx, fmt.Sprint(c.name, "-", n), plan, "never", c.Sandbox && n%3 == 1); id != "" {
			c.count(loudStarted)
			c.follow(ctx, id)
		}
	}
}

// start returns the id of the new agent, which may have failed to start, or "" if there is none.
func (c *caller) start(ctx context.Context, name string, plan agent.Plan, policy string, sandboxed bool) string {
	p := api.Params{
		Name: name, IdempotencyKey: name, Restart: policy, MaxRestarts: 1 + c.IntN(2), StopTimeout: "1h",
		Command: []string{c.Self, agent.RolePlain, c.ledgers(), string(api.Encode(plan))},
	}
	if sandboxed {
		p.Sandbox, p.Cwd = true, c.ledgers()
	}
	if plan.Stubborn {
		p.StopTimeout = "100ms"
	}
	status, err := c.order(ctx, "start", p)
	if refusal := refusalIn(err); refusal != nil {
		return refusal.Data.AgentID
	}
	return status.AgentID
}

func (c *caller) keep(ctx context.Context, name string, sandboxed bool) {
	longestBurst := 8 // every line stays in memory until the end, with its receipts
	if c.oneIn(4) {
		longestBurst = agent.MaxBurst
	}
	plan := agent.Plan{
		Bursts: c.IntN(20), Lines: 1 + c.IntN(longestBurst), Rest: c.upTo(20 * time.Millisecond),
		Children: c.IntN(3), Code: []int{0, 0, 1, 3, 42, 255}[c.IntN(6)], Lingers: c.oneIn(3),
	}
	// Only an agent that never exits meets SIGKILL, which would otherwise race with the exit in its ledger.
	plan.Stubborn = plan.Lingers && c.oneIn(2)
	id := c.start(ctx, name, plan, []string{"never", "on-failure", "always"}[c.IntN(3)], sandboxed)
	if id == "" {
		return
	}
	for range c.IntN(3) {
		sleep(ctx, c.upTo(200*time.Millisecond))
		c.disturb(ctx, id)
	}
	if !plan.Lingers && c.oneIn(3) {
		c.follow(ctx, id)
	} else {
		sleep(ctx, c.upTo(300*time.Millisecond))
	}
	if c.stopAndAwait(ctx, id) && !c.oneIn(10) && c.readLog(ctx, id) == nil {
		c.noteCrash(id)
		c.tell(ctx, "remove", id)
	}
}

// disturb does something to an agent, and leaves it neither paused nor stopped by that.
func (c *caller) disturb(ctx context.Context, id string) {
	switch c.IntN(4) {
	case 0:
		c.tell(ctx, "stop", id)
		sleep(ctx, c.upTo(400*time.Millisecond))
		fallthrough
	case 1:
		// A restart has no key, so it is not sent again. The checker allows for either outcome.
		_ = c.retry(ctx, "restart "+id, func(ctx context.Context) error {
			_, _ = c.orderOnce(ctx, "restart", api.Params{AgentID: id})
			return ctx.Err()
		})
	default:
		c.freeze(ctx, id)
	}
}

func (c *caller) freeze(ctx context.Context, id string) {
	c.tell(ctx, "pause", id)
	sleep(ctx, c.upTo(200*time.Millisecond))
	c.tell(ctx, "resume", id)
}

// interfere pauses and stops the agents that converse, while their callers use them.
func (c *caller) interfere(ctx, stress context.Context) {
	defer c.hangUp()
	for sleep(stress, c.upTo(3*time.Second)) {
		var page api.Page
		if c.call(ctx, "list", api.Params{State: api.Running}, &page) != nil {
			continue
		}
		talking := slices.DeleteFunc(page.Agents, func(s api.Status) bool { return s.Profile == "" || s.Owner != api.Owner })
		if len(talking) == 0 {
			continue
		}
		if id := talking[c.IntN(len(talking))].AgentID; c.oneIn(3) {
			c.tell(ctx, "stop", id)
		} else {
			c.freeze(ctx, id)
		}
	}
}

// stopAndAwait stops an agent, and reports whether its end came to be stored.
func (c *caller) stopAndAwait(ctx context.Context, id string) bool {
	for {
		began := time.Now()
		status, err := c.order(ctx, "stop", api.Params{AgentID: id})
		if err != nil || status.Stored() {
			return err == nil
		}
		// A second stop would hide the loss of the first, which few things may cause.
		ended := c.awaitEnd(ctx, id, began)
		if ended || !c.mayHaveLostStop(id, began) || !sleep(ctx, 4*retryDelay) {
			return ended
		}
	}
}

// mayHaveLostStop reports whether the manual allows the loss of a stop that was sent at a time and was not durable.
func (m *Workload) mayHaveLostStop(id string, sent time.Time) bool {
	_, unmarked := m.daemon.UnmarkedStops.Load(id)
	return unmarked || m.cutSince(sent)
}

// awaitEnd reports whether an agent's end was stored. It gives up if the stop may have been lost.
func (c *caller) awaitEnd(ctx context.Context, id string, since time.Time) (ended bool) {
	_ = c.retry(ctx, "the end of "+id, func(ctx context.Context) error { // ended has the outcome
		if c.mayHaveLostStop(id, since) {
			return nil
		}
		status, err := c.orderOnce(ctx, "wait", api.Params{AgentID: id, Timeout: "1s"})
		ended = err == nil && status.Stored() && status.State.Final()
		if err == nil && !ended {
			return errNotYet
		}
		return err
	})
	return ended
}

// tell gives an order whose outcome matters only to the checker.
func (c *caller) tell(ctx context.Context, method, id string) {
	_, _ = c.order(ctx, method, api.Params{AgentID: id})
}

// order repeats a call on an agent until it has an answer that will stand.
func (c *caller) order(ctx context.Context, method string, p api.Params) (status api.Status, err error) {
	err = c.retry(ctx, method+" "+p.Name+p.AgentID, func(ctx context.Context) (err error) {
		status, err = c.orderOnce(ctx, method, p)
		return err
	})
	return status, err
}

// orderOnce makes one try at a call on an agent, and records it whatever comes of it.
func (c *caller) orderOnce(ctx context.Context, method string, p api.Params) (api.Status, error) {
	began, status := time.Now(), api.Status{AgentID: p.AgentID}
	err := c.send(ctx, method, p, &status)
	call := history.Call{Window: since(began), Principal: c.transport.principal, Method: method, AgentID: status.AgentID, Refusal: refusalIn(err)}
	if err == nil {
		call.Status = &status
		if status.State.Final() {
			call.Survivors = host.Carrying(agent.IDVariable + "=" + status.AgentID)
		}
		if done, ok := acknowledged[method]; ok {
			c.count(done)
		}
	}
	c.noteCall(call)
	return status, err
}

func (c *caller) readLog(ctx context.Context, id string) error {
	var log []history.Line
	for after, more := uint64(0), true; more; {
		var page api.Page
		if err := c.call(ctx, "logs", api.Params{AgentID: id, After: &after}, &page); err != nil {
			return err
		}
		for _, e := range page.Lines {
			log, after = append(log, history.Line{Number: e.Line, Stream: unique.Make(e.Stream).Value(), Text: e.Message}), e.Line
		}
		more = page.More
	}
	c.record(func(h *history.History) { h.Logs[id] = log })
	return nil
}
