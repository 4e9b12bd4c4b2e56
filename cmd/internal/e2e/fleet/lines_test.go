package fleet

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// plainSubject matches those that the manual says a node uses, when no token means anything to NATS.
var plainSubject = regexp.MustCompile(`^(acpd\.default\.\w+\.\w+|\$KV\.\w+\.[\w-]+|_INBOX(\.\w+)+)$`)

// spy returns a function that returns the messages that have crossed NATS since its last call.
func (f *fleet) spy() func() []*nats.Msg {
	f.t.Helper()
	nc := f.nats.Connect()
	all, err := nc.SubscribeSync(">")
	expect.OK(f.t, err)
	expect.OK(f.t, nc.Flush())
	return func() (seen []*nats.Msg) {
		f.t.Helper()
		expect.OK(f.t, nc.Flush())
		for m, err := all.NextMsg(0); err == nil; m, err = all.NextMsg(0) {
			seen = append(seen, m)
		}
		return seen
	}
}

func TestLinesCrossOnlyWhileFollowed(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	spy := f.spy()
	crossed := func() bool {
		return slices.ContainsFunc(spy(), func(m *nats.Msg) bool { return bytes.Contains(m.Data, []byte(`"type":"LogLine"`)) })
	}
	a.watchFleet(0)
	agent := a.start(harness.Obj{"profile": "counter", "node": "b"})
	local := b.follow(agent)
	local.more(5)
	expect.Equal(t, "before a follow", crossed(), false)
	remote := a.follow(agent)
	counts(t, remote.more(10))
	expect.Equal(t, "during one", crossed(), true)
	remote.hangUp()
	harness.Eventually(t, "the follow has ended", func() bool { return b.gauge("acpd_subscribers") == 1 })
	a.online() // behind any line that b had sent
	spy()
	local.more(5)
	expect.Equal(t, "after it", crossed(), false)

	remote = a.follow(agent)
	a.ok("stop", about(agent))
	events := remote.until("the end", func(e wire.Event) bool { return e.Type == wire.EventEnd })
	counts(t, events[:len(events)-1])

	inBlocks := a.watch("logs", harness.Obj{"agent_id": agent.AgentID, "after": 1, "follow": true, "blocks": true})
	first := inBlocks.until("a block", func(e wire.Event) bool { return e.Block != nil })[0]
	expect.Equal(t, "the first line in blocks", first.Block.Line, 2)
}

func TestAFollowEndsAloudWhenItsNodeGoes(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	lines := a.follow(b.start(harness.Obj{"profile": "counter"}))
	lines.more(1)
	b.Kill()
	expect.Contains(t, lines.ended().Error(), "StatusInternalError", `\"b\"`)
}

func TestAFleetsLinesOutlastOutages(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	w := a.watch("subscribe", harness.Obj{"fleet": true, "types": []string{"LogLine"}})
	// linesOf returns an agent's, up to one that it has yet to print.
	linesOf := func(n node, agent wire.Status) []wire.Event {
		t.Helper()
		next := uint64(len(call[wire.LogPage](n, "logs", harness.Obj{"agent_id": agent.AgentID, "after": 0, "limit": 10_000}).Lines) + 3)
		events := w.until("a further line", func(e wire.Event) bool { return e.AgentID == agent.AgentID && e.LogLine != nil && e.Line == next })
		return slices.DeleteFunc(events, func(e wire.Event) bool { return e.AgentID != agent.AgentID || e.Node != n.name })
	}
	onA, onB := a.start(harness.Obj{"profile": "counter"}), b.start(harness.Obj{"profile": "counter"})
	counts(t, linesOf(b, onB))
	b.cutOff()
	meanwhile := b.finish(harness.Obj{"profile": "brief"})
	b.Kill()
	b.link.Restore()
	b.up()
	c := f.join("c")
	onC := c.start(harness.Obj{"profile": "counter"})
	counts(t, linesOf(a, onA))
	counts(t, linesOf(b, onB))
	counts(t, linesOf(c, onC))
	w.until("the line of an agent that came and went", func(e wire.Event) bool { return e.AgentID == meanwhile.AgentID })
}

func TestLinesBetweenAListAndItsSubscriptionAreSent(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	gate := filepath.Join(t.TempDir(), "gate")
	agent := b.start(harness.Obj{"command": "until test -e " + gate + "; do sleep 0.05; done; echo between; exec sleep 600"})
	b.awaitShipped()
	seq := call[wire.AgentList](a, "list", harness.Obj{"fleet": true}).Seq
	expect.OK(t, os.WriteFile(gate, nil, 0o600))
	isLine := func(e wire.Event) bool { return e.LogLine != nil }
	b.follow(agent).until("the line", isLine)
	a.watch("subscribe", harness.Obj{"fleet": true, "after_seq": seq, "types": []string{"LogLine"}}).until("the line, through a", isLine)
}

func TestFleetEventsAreFiltered(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	b.finish(harness.Obj{"profile": "brief"})
	run := b.converse(harness.Obj{"profile": "fake", "message": "hello"})
	agent := b.finish(harness.Obj{"profile": "brief", "name": "job", "labels": harness.Obj{"team": "x"}})
	for _, filter := range []harness.Obj{about(agent), {"agent_id": "job"}, {"labels": harness.Obj{"team": "x"}}} {
		filter["fleet"], filter["after_seq"] = true, 0
		for _, e := range a.watch("subscribe", filter).until("the agent's end", endOf(agent)) {
			expect.Equal(t, "the agent", e.AgentID, agent.AgentID)
		}
	}
	b.ok("remove", about(agent))
	a.watch("subscribe", harness.Obj{"fleet": true, "after_seq": 0, "agent_id": agent.AgentID}).until("the end of an agent that was removed", endOf(agent))
	for _, key := range []string{"agent_id", "run_id"} {
		a.dial("/rpc").try("subscribe", harness.Obj{"fleet": true, key: "01ARZ3NDEKTSV4RRFFQ69G5FAV"}).ExpectError(t, wire.CodeNotFound)
	}
	ofRun := a.watch("subscribe", harness.Obj{"fleet": true, "after_seq": 0, "run_id": run.RunID, "types": []string{"RunChange"}})
	expect.Equal(t, "changes", len(ofRun.until("the run's end", func(e wire.Event) bool { return e.RunChange != nil && e.RunChange.NewState.Final() })), 3)
}
