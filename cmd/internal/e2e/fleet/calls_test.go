package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func (n node) trail(filter harness.Obj) (lines []string) {
	n.t.Helper()
	for _, r := range slices.Backward(call[wire.AuditList](n, "audit.list", filter).Records) {
		lines = append(lines, strings.TrimSpace(strings.Join([]string{r.Caller, r.Method, r.Outcome, r.Via}, " ")))
	}
	return lines
}

func TestTheOwningNodeChecksAndAudits(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	service, guest := a.as(a.newToken("svc", wire.RoleService)), a.as(a.newToken("visitor", wire.RoleGuest))
	viewer := a.as(a.newToken("watcher", wire.RoleViewer))
	agent := service.start(harness.Obj{"profile": "idle", "name": "job", "node": "b"})
	service.ok("pause", harness.Obj{"agent_id": "job"})
	viewer.refused(wire.CodeForbidden, "stop", about(agent))
	guest.refused(wire.CodeNotFound, "inspect", about(agent))
	a.ok("stop", harness.Obj{"agent_id": "svc/job"})

	want := []string{"svc start ok a", "svc pause ok a", "watcher stop forbidden a", "visitor inspect not_found a", "owner stop ok a"}
	expect.Equal(t, "b's trail", b.trail(nil), want)
	expect.Equal(t, "b's trail through a", a.trail(harness.Obj{"node": "b"}), want)
	expect.Equal(t, "the agent's trail through a", a.trail(about(agent)), want)
	expect.Equal(t, "a's trail of svc", a.trail(harness.Obj{"caller": "svc"}), nil)
	expect.Equal(t, "a's trail of watcher", a.trail(harness.Obj{"caller": "watcher"}), nil)
}

func TestAnotherPrincipalsAgentsDoNotExistOnAnyNode(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	service := a.as(a.newToken("svc", wire.RoleService))
	watches := []*socket{service.watchFleet(0), service.watch("subscribe", harness.Obj{"fleet": true, "types": []string{"LogLine", "StateChange"}})}
	secret := b.start(harness.Obj{"name": "payroll", "command": "echo salaries; exec sleep 600"})
	run := b.converse(harness.Obj{"profile": "fake", "message": "ask t1 edit"})
	const unused = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
	alike := func() {
		t.Helper()
		for _, c := range [][4]string{
			{"inspect", "agent_id", secret.AgentID, unused}, {"stop", "agent_id", "owner/payroll", "owner/nonesuch"}, {"logs", "agent_id", "payroll", "nonesuch"},
			{"run.get", "run_id", run.RunID, unused}, {"session.get", "session_id", run.SessionID, unused},
			{"run.list", "session_id", run.SessionID, unused}, {"approval.list", "run_id", run.RunID, unused},
		} {
			answer := func(ref string) string {
				return strings.ReplaceAll(harness.Encode(service.try(c[0], harness.Obj{c[1]: ref})), ref, "REF")
			}
			expect.Equal(t, c[0]+" of what is hidden, against what is not there", answer(c[2]), answer(c[3]))
		}
	}
	alike()
	service.dial("/rpc").try("subscribe", harness.Obj{"fleet": true, "agent_id": "owner/payroll"}).ExpectError(t, wire.CodeNotFound)

	mine, heard := service.finish(harness.Obj{"profile": "brief", "node": "b"}), ""
	for _, method := range []string{"list", "run.list", "session.list", "approval.list"} {
		heard += harness.Encode(call[harness.Obj](service, method, harness.Obj{"fleet": true}))
	}
	heard += harness.Encode(watches[0].until("its own agent's end", endOf(mine)))
	heard += harness.Encode(watches[1].until("its own agent's line", func(e wire.Event) bool { return e.LogLine != nil && e.AgentID == mine.AgentID }))
	for _, private := range []string{secret.AgentID, "payroll", "salaries", run.RunID, run.SessionID, run.AgentID} {
		if strings.Contains(heard, private) {
			t.Errorf("%q is given away in %s", private, heard)
		}
	}
	b.cutOff()
	alike()
}

func TestWhichAgentANameMeans(t *testing.T) {
	f := begin(t)
	a, b, c := f.join("a"), f.join("b"), f.join("c")
	job := harness.Obj{"agent_id": "job"}
	where := func(n node) string { return call[wire.Status](n, "inspect", job).Node }
	a.finish(harness.Obj{"profile": "brief", "name": "job"})
	b.finish(harness.Obj{"profile": "brief", "name": "job"})
	expect.Equal(t, "the newest", where(a), "b")
	onC := c.start(harness.Obj{"profile": "idle", "name": "job"})
	b.finish(harness.Obj{"profile": "brief", "name": "job"})
	expect.Equal(t, "the unfinished", where(b), "c")
	onB := b.start(harness.Obj{"profile": "idle", "name": "job"})
	expect.Equal(t, "a node's own", where(b)+where(c), "bc")
	expect.Contains(t, a.refused(wire.CodeConflict, "stop", job), onB.AgentID, onC.AgentID)

	b.ok("stop", job)
	expect.Contains(t, b.refused(wire.CodeConflict, "stop", job), onB.AgentID, onC.AgentID)
	expect.Equal(t, "the one that began after this node's had ended", call[wire.Status](a, "pause", job).Node, "c")
	c.cutOff()
	expect.Equal(t, "a read, with a node silent", where(a), "b")
	expectUnavailable(t, a.try("restart", job), false, "c")
	expectUnavailable(t, a.try("inspect", harness.Obj{"agent_id": "unheard-of"}), false, "c")
}

func TestUnavailableSaysWhetherACallMayHaveTakenEffect(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	start := harness.Obj{"profile": "idle", "node": "b", "idempotency_key": "k"}
	agent := b.start(harness.Obj{"profile": "idle"})
	a.ok("inspect", about(agent))

	// A frozen daemon has the request waiting for it, and carries it out when it thaws.
	b.Freeze()
	started, read := a.later(t.Context(), "start", start), a.later(t.Context(), "inspect", about(agent))
	list := a.later(t.Context(), "list", harness.Obj{"fleet": true})
	expectUnavailable(t, started(), true, "b")
	expectUnavailable(t, read(), false, "b")
	expect.Equal(t, "unreachable", harness.ResultOf[wire.AgentList](t, list()).Unreachable, []string{"b"})
	b.Signal(syscall.SIGCONT)
	start["node"] = "auto"
	harness.Eventually(t, "the retry is answered", func() bool { return a.try("start", start).Error == nil })
	expect.Equal(t, "agents on a and b", []int{len(a.agents()), len(b.agents())}, []int{0, 2})

	b.Signal(syscall.SIGTERM)
	b.Wait()
	harness.Eventually(t, "NATS knows that b has gone", func() bool {
		return strings.Contains(a.refused(wire.CodeUnavailable, "list", harness.Obj{"node": "b"}), "offline")
	})
	expectUnavailable(t, a.try("stop", about(agent)), false, "b")
	expectUnavailable(t, a.try("start", start), false, "b")
	expect.Equal(t, "agents started on a guess", len(a.agents()), 0)
}

func TestASilentNodeHoldsUpNoOtherCall(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	agent := b.start(harness.Obj{"profile": "idle"})
	a.ok("inspect", about(agent))
	b.Freeze()
	defer b.Signal(syscall.SIGCONT)
	s := a.dial("/rpc")
	const calls = 200 // at four a time, each with its own wait, these would outlast the test's patience
	for range calls {
		s.conn.Send(harness.Request(1, "logs", about(agent)))
	}
	expect.Equal(t, "the first reply, that of a local list", len(harness.ResultOf[wire.AgentList](t, s.try("list", nil)).Agents), 0)
	s.await("every call is answered", func() bool { return len(s.messages) == calls })
	for range calls {
		expectUnavailable(t, s.take(""), false, "b")
	}
}

func TestAnAbandonedCallLeavesNothingBehind(t *testing.T) {
	f := begin(t)
	a, b := f.join("a"), f.join("b")
	agent := b.start(harness.Obj{"profile": "idle"})
	const calls = 20
	// Each call holds a goroutine or more on each node, so a few that come and go cannot hide a leak.
	before := map[*harness.Daemon]int{a.Daemon: a.gauge("acpd_goroutines"), b.Daemon: b.gauge("acpd_goroutines")}
	ctx, abandon := context.WithCancel(t.Context())
	defer abandon()
	for range calls {
		a.later(ctx, "wait", about(agent))
	}
	harness.Eventually(t, "b has the waits", func() bool { return b.gauge("acpd_goroutines") >= before[b.Daemon]+calls })
	s := a.dial("/rpc")
	for range calls {
		harness.ResultOf[wire.Subscription](t, s.try("logs", harness.Obj{"agent_id": agent.AgentID, "follow": true}))
		harness.ResultOf[wire.Subscription](t, s.try("subscribe", harness.Obj{"fleet": true, "types": []string{"LogLine"}}))
	}
	harness.Eventually(t, "b has the follows", func() bool { return b.gauge("acpd_subscribers") == 2*calls })
	abandon()
	s.hangUp()
	for _, n := range []node{a, b} {
		harness.Eventually(t, n.name+" is as it was", func() bool {
			return n.gauge("acpd_subscribers") == 0 && n.gauge("acpd_goroutines") < before[n.Daemon]+calls/2
		})
	}
	expect.Equal(t, "both trails", append(a.trail(nil), b.trail(nil)...), []string{"owner start ok"})
}

func TestWhatIsLargerThanAMessageArrivesWhole(t *testing.T) {
	for _, limit := range []int{2 << 10, 1 << 20} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			f := begin(t, harness.MaxPayload(limit))
			a, b := f.join("a"), f.join("b")
			fleetWide := a.watchFleet(0)
			// A line that is no step is said back, so it is a request, an event and a reply.
			text := strings.Repeat("é0123456789<&>", min(20*limit, 80_000))
			run := a.converse(harness.Obj{"profile": "fake", "node": "b", "message": text})
			expect.Equal(t, "the reply", run.Content, text)
			events := a.watch("subscribe", harness.Obj{"run_id": run.RunID, "after_seq": run.AfterSeq}).until("the chunk", func(e wire.Event) bool { return len(e.Update) > limit })
			expect.Equal(t, "the chunk", harness.Decode[struct{ Content struct{ Text string } }](t, events[len(events)-1].Update).Content.Text, text)
			fleetWide.hasAllOf(b)
		})
	}
}

func TestNoNameChangesASubject(t *testing.T) {
	f := begin(t)
	names := []string{"a.b", "*", ">", "a b", "a.*", "ノード $JS.API \"é\"", strings.Repeat(">", 128)}
	spy := f.spy()
	first, nodes := f.join("a"), []node{}
	for _, name := range []string{names[0], names[1], names[5], names[6]} {
		nodes = append(nodes, f.join(name))
	}
	for i, name := range names {
		n := nodes[i%len(nodes)]
		token := first.newToken(name, wire.RoleService)
		agent := first.as(token).finish(harness.Obj{"profile": "brief", "name": name, "node": n.name, "idempotency_key": name})
		got := call[wire.Status](nodes[(i+1)%len(nodes)].as(token), "inspect", harness.Obj{"agent_id": name})
		expect.Equal(t, "by name", []string{got.AgentID, got.Name, got.Owner, got.Node}, []string{agent.AgentID, name, name, n.name})
	}
	expect.Equal(t, "agents", len(call[wire.AgentList](first, "list", harness.Obj{"fleet": true}).Agents), len(names))
	first.refused(wire.CodeNotFound, "start", harness.Obj{"profile": "brief", "node": "a.>"})
	first.ok("token.revoke", harness.Obj{"name": "*"})
	expect.Equal(t, "tokens left, with the owner's", len(call[wire.TokenList](nodes[0], "token.list", nil).Tokens), len(names))
	first.watchFleet(0).hasAllOf(nodes...)
	for _, m := range spy() {
		if strings.HasPrefix(m.Subject, "$JS.") { // whose subjects name a filter, such as that of a whole bucket
			continue
		} else if !plainSubject.MatchString(m.Subject) {
			t.Errorf("a message has the subject %q", m.Subject)
		}
	}
}

func TestListsArePagedAcrossNodes(t *testing.T) {
	f := begin(t)
	a, b, c := f.join("a"), f.join("b"), f.join("c")
	want := map[string][]string{}
	for _, n := range []node{b, a, b, b, c, a} {
		run := n.converse(harness.Obj{"profile": "fake", "message": "ask t1 edit"})
		want["runs"] = append(want["runs"], run.RunID+n.name)
		want["sessions"] = append(want["sessions"], run.SessionID+n.name)
		want["approvals"] = append(want["approvals"], run.Approvals[0].ApprovalID+n.name)
		want["agents"] = append(want["agents"], run.AgentID+n.name, n.start(harness.Obj{"profile": "brief"}).AgentID+n.name)
	}
	for _, profile := range []string{"brief", "counter", "fake", "idle"} {
		want["profiles"] = append(want["profiles"], profile+"a", profile+"b", profile+"c")
	}
	for _, l := range [][3]string{
		{"list", "agents", "agent_id"}, {"run.list", "runs", "run_id"}, {"session.list", "sessions", "session_id"},
		{"approval.list", "approvals", "approval_id"}, {"profile.list", "profiles", "name"},
	} {
		for _, limit := range []int{1, 2, 5, 100} {
			var got []string
			for cursor, turn := "", 0; turn == 0 || cursor != ""; turn++ {
				page := []node{a, c}[turn%2].try(l[0], harness.Obj{"fleet": true, "limit": limit, "cursor": cursor})
				cursor = harness.ResultOf[wire.PageInfo](t, page).NextCursor
				items := harness.ResultOf[harness.Obj](t, page)[l[1]].([]any)
				for _, item := range items[:min(len(items), limit)] {
					got = append(got, fmt.Sprint(item.(harness.Obj)[l[2]], item.(harness.Obj)["node"]))
				}
			}
			expect.Equal(t, fmt.Sprint(l[0], " by ", limit), got, slices.Compact(slices.Sorted(slices.Values(want[l[1]]))))
		}
	}
	ofSession := call[wire.RunList](a, "run.list", harness.Obj{"fleet": true, "session_id": strings.TrimSuffix(want["sessions"][0], "b")})
	expect.Equal(t, "a session's runs, and who is unreachable", fmt.Sprint(len(ofSession.Runs), ofSession.Unreachable), "1 []")
	a.refused(wire.CodeInvalidParams, "list", harness.Obj{"fleet": true, "node": "b"})
	a.refused(wire.CodeInvalidParams, "list", harness.Obj{"node": "auto"})
}

func TestADaemonInNoFleetIsItsOnlyNode(t *testing.T) {
	t.Parallel()
	n := node{Daemon: harness.Start(t, "node: solo"+profiles), t: t}
	expect.Equal(t, "online", n.online(), map[string]bool{"solo": true})
	w := n.watchFleet(0)
	for _, name := range []string{"solo", "auto"} {
		agent := n.finish(harness.Obj{"profile": "brief", "node": name, "idempotency_key": "k"})
		w.until("the agent's end", endOf(agent))
	}
	expect.Equal(t, "agents", len(call[wire.AgentList](n, "list", harness.Obj{"fleet": true}).Agents), 1)
	expect.Contains(t, n.refused(wire.CodeNotFound, "start", harness.Obj{"profile": "brief", "node": "other"}), "solo")
	n.refused(wire.CodeInvalidState, "node.forget", harness.Obj{"name": "solo"})
	n.refused(wire.CodeNotFound, "node.forget", harness.Obj{"name": "other"})
	expect.Equal(t, "fleet", call[wire.Identity](n, "whoami", nil).Fleet, "")
}
