package client_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

// away answers that the call's node is offline.
func (r request) away() {
	r.send(`{"jsonrpc":"2.0","id":%s,"error":%s}`, r.ID, marshal(wire.Unreachable("b", false, "b is offline")))
}

func TestAFleetStreamWaitsForItsNodes(t *testing.T) {
	var outages atomic.Int32
	f, c := connect(t, client.Options{OnOutage: func(error) { outages.Add(1) }})
	stream, req := subscribe(t, f, c, wire.SubscribeParams{Fleet: true}, wire.Subscription{Seq: 1999, Since: epoch})
	remote := line("A", 7)
	remote.Node = "b"
	deliver(t, req, stream, wire.Event{Seq: 2003, Node: "b", NodeSeq: 12, Type: wire.EventRemoved, AgentID: "B", Time: epoch}, remote)
	req.crash()

	next := async(t, func() (wire.Event, error) { return stream.Next(t.Context()) })
	const resumed = `{"after_seq":2003,"after_lines":{"A":7},"since":"2026-01-02T03:04:05Z","batch":true,"fleet":true}`
	for range 3 {
		f.expect("subscribe", resumed).away()
	}
	f.expect("subscribe", resumed).reply(wire.Subscription{Seq: 2003, Since: epoch}).events(line("A", 8))
	if e, err := next(); err != nil || e.Line != 8 || outages.Load() != 1 {
		t.Errorf("got %s, %v after %d outages", marshal(e), err, outages.Load())
	}
}

func TestAStreamOutlivesItsPatienceForANode(t *testing.T) {
	f, c := connect(t, client.Options{ReconnectTimeout: time.Second})
	stream, req := subscribe(t, f, c, wire.SubscribeParams{AgentID: "A"}, wire.Subscription{AgentID: "A", Since: epoch})
	req.crash()
	next := async(t, func() (wire.Event, error) { return stream.Next(t.Context()) })
	f.expect("subscribe", "").away()
	f.expect("subscribe", "") // which is never answered
	if _, err := next(); wire.CodeOf(err) != wire.CodeUnavailable {
		t.Fatalf("got %v", err)
	}
	next = async(t, func() (wire.Event, error) { return stream.Next(t.Context()) })
	f.expect("subscribe", "").reply(wire.Subscription{AgentID: "A", Since: epoch}).events(line("A", 1))
	if _, err := next(); err != nil {
		t.Error(err)
	}
}

// With the grace for a daemon that shuts down, the closed connection would earn a second attempt.
func TestAFirstCallDoesNotWaitForANode(t *testing.T) {
	for method, call := range map[string]func(*client.Client) (any, error){
		"pause":   func(c *client.Client) (any, error) { return c.Pause(t.Context(), "A") },
		"inspect": func(c *client.Client) (any, error) { return c.Wait(t.Context(), wire.WaitParams{AgentID: "A"}) },
		"logs":    func(c *client.Client) (any, error) { return c.Follow(t.Context(), wire.LogsParams{AgentID: "A"}) },
	} {
		f, c := connect(t, client.Options{})
		result := async(t, func() (any, error) { return call(c) })
		req := f.expect(method, "")
		req.away()
		req.crash()
		if _, err := result(); wire.CodeOf(err) != wire.CodeUnavailable {
			t.Errorf("%s: got %v", method, err)
		}
	}
}

func TestAWaitThatHasBegunWaitsForItsNode(t *testing.T) {
	f, c := connect(t, client.Options{})
	result := async(t, func() (wire.Status, error) { return c.Wait(t.Context(), wire.WaitParams{AgentID: "crawl"}) })
	running := wire.Status{AgentID: "A", State: wire.StateRunning}
	f.expect("inspect", "").reply(running)
	const byID = `{"agent_id":"A"}`
	f.expect("wait", byID).away()
	f.expect("inspect", byID).away()
	f.expect("inspect", byID).reply(running)
	f.expect("wait", byID).reply(wire.Status{State: wire.StateCompleted})
	if status, err := result(); err != nil || status.State != wire.StateCompleted {
		t.Errorf("got %s, %v", status.State, err)
	}
}

func TestAnAbsentNodeLeavesAnEarlierAttemptInDoubt(t *testing.T) {
	f, c := connect(t, client.Options{})
	result := async(t, func() (wire.Status, error) { return c.Start(t.Context(), wire.StartParams{Node: "b"}) })
	f.expect("start", "").crash()
	f.expect("start", "").away()
	if _, err := result(); !errors.Is(err, client.ErrInterrupted) || !strings.Contains(err.Error(), "b is offline") {
		t.Errorf("got %v", err)
	}
}

func TestNodesAreListedAgainButForgottenOnce(t *testing.T) {
	f, c := connect(t, client.Options{})
	listed := async(t, func() (wire.NodeList, error) { return c.ListNodes(t.Context()) })
	f.expect("node.list", "").crash()
	f.expect("node.list", "").reply(wire.NodeList{Nodes: []wire.Node{{Name: "b"}}})
	if list, err := listed(); err != nil || len(list.Nodes) != 1 {
		t.Errorf("got %v, %v", list, err)
	}
	forgotten := async(t, func() (any, error) { return nil, c.ForgetNode(t.Context(), "b") })
	f.expect("node.forget", `{"name":"b"}`).crash()
	if _, err := forgotten(); !errors.Is(err, client.ErrInterrupted) {
		t.Errorf("got %v", err)
	}
}

func TestAStartInDoubtNamesItsKey(t *testing.T) {
	f, c := connect(t, client.Options{})
	started := async(t, func() (wire.Status, error) { return c.Start(t.Context(), wire.StartParams{Profile: "p", Node: "b"}) })
	r := f.expect("start", "")
	r.send(`{"jsonrpc":"2.0","id":%s,"error":%s}`, r.ID, marshal(wire.Unreachable("b", true, "b is silent")))
	_, err := started()
	_, key, _ := strings.Cut(fmt.Sprint(err), "repeat it with the idempotency key ")
	if key == "" || !strings.Contains(string(r.Params), `"idempotency_key":`+key) {
		t.Errorf("got %v for %s", err, r.Params)
	}
}
