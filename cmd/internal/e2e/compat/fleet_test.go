//go:build compat && linux

package compat

import (
	"context"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func TestAnOldAndANewNodeShareAFleet(t *testing.T) {
	// The first node to join makes the stream and the buckets.
	for _, order := range [][]string{{"old", "new"}, {"new", "old"}} {
		t.Run(order[0]+" first", func(t *testing.T) {
			forEachRelease(t, func(t *testing.T, r *release) {
				url := harness.StartNATS(t).URL
				nodes := map[string]daemon{"old": newDaemon(t, r.binary()), "new": newDaemon(t, harness.Binary(t))}
				for i, name := range order {
					nodes[name].Join(name, url).Start()
					nodes[name].awaitOnline(i + 1)
				}
				nodes[order[0]].awaitOnline(2)
				workAcross(nodes["old"], nodes["new"], "new")
				workAcross(nodes["new"], nodes["old"], "old")

				start := harness.Obj{"profile": "counter", "idempotency_key": "upgrade"}
				agent := call[wire.Status](nodes["old"], "start", start)
				nodes["old"].Kill()
				nodes["old"].upgrade()
				nodes["new"].awaitOnline(2)
				nodes["new"].expectSameProcess(agent)
				expect.Equal(t, "a retry after the upgrade", call[wire.Status](nodes["new"], "start", start).AgentID, agent.AgentID)
			})
		})
	}
}

func (d daemon) awaitOnline(count int) {
	d.t.Helper()
	harness.Eventually(d.t, "the nodes are online", func() bool {
		var list wire.NodeList
		err := d.tryCall(d.t.Context(), d.Token, "node.list", nil, &list)
		online := 0
		for _, n := range list.Nodes {
			if n.Online {
				online++
			}
		}
		return err == nil && online == count
	})
}

// expectToFollow has this version's client follow a finished agent, and compares that with a page of its log.
func (d daemon) expectToFollow(ctx context.Context, agentID string) {
	log, err := d.Client("").Follow(ctx, wire.LogsParams{AgentID: agentID, After: new(uint64(0))})
	expect.OK(d.t, err)
	defer log.Close()
	var lines []wire.Event
	for e, err := range log.All(ctx) {
		expect.OK(d.t, err)
		if e.Type != wire.EventEnd {
			lines = append(lines, e)
		}
	}
	page := call[wire.LogPage](d, "logs", harness.Obj{"agent_id": agentID, "after": 0, "limit": 10000})
	expect.Equal(d.t, "the lines that were followed", lines, page.Lines)
}

// workAcross uses the node far, which has the given name, through the node near.
func workAcross(near, far daemon, name string) {
	t := near.t
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	events, err := near.Client("").Subscribe(ctx, wire.SubscribeParams{Fleet: true})
	expect.OK(t, err)
	defer events.Close()

	for _, keyed := range []struct {
		method, id string
		params     harness.Obj
	}{
		{"start", "agent_id", harness.Obj{"profile": "counter", "idempotency_key": name}},
		{"prompt", "run_id", harness.Obj{"profile": "fake", "message": "say hi", "client_msg_id": name}},
		{"session.create", "session_id", harness.Obj{"profile": "fake", "name": name}},
	} {
		first := call[harness.Obj](far, keyed.method, keyed.params)
		expect.Equal(t, "a retry of "+keyed.method, call[harness.Obj](near, keyed.method, keyed.params)[keyed.id], first[keyed.id])
	}

	agent := call[wire.Status](near, "start", harness.Obj{"profile": "counter", "node": name})
	expect.Equal(t, "the agent's node", agent.Node, name)
	near.awaitMoreLines(agent.AgentID)
	expect.Equal(t, "state after stop", near.act("stop", agent.AgentID).State, wire.StateStopped)
	for _, through := range []daemon{near, far} {
		through.expectToFollow(ctx, agent.AgentID)
	}
	for e, err := range events.All(ctx) {
		expect.OK(t, err)
		if e.AgentID == agent.AgentID {
			expect.Equal(t, "the event's node", e.Node, name)
			break
		}
	}

	run := near.converse(harness.Obj{"profile": "fake", "message": "ask t1 execute", "node": name})
	for command, id := range map[string]string{"ls": agent.AgentID, "runs": run.RunID, "sessions": run.SessionID, "approvals": run.Approvals[0].ApprovalID} {
		expect.Contains(t, near.commandLine(near.Binary, command, "--fleet"), id)
	}
	call[wire.Approval](near, "approval.decide", harness.Obj{"approval_id": run.Approvals[0].ApprovalID, "approved": true})
	expect.Equal(t, "the reply", near.awaitEnd(run.RunID).Content, "[t1 once]")

	token := call[wire.NewToken](near, "token.create", harness.Obj{"name": "for-" + name, "role": "viewer"}).Token
	expect.Equal(t, "a shared token", far.codeOf(token, "list", nil), 0)
	call[wire.Empty](near, "token.revoke", harness.Obj{"name": "for-" + name})
	expect.Equal(t, "a revoked token", far.codeOf(token, "list", nil), wire.CodeUnauthenticated)
}
