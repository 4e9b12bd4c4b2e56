package fleettest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/config/wire"
)

// A protocol begins a run through one node, up to its approval, and approves it through any.
type protocol struct {
	begin   func(n node, script string)
	approve func(n node, run wire.Run)
}

const botPath = "/v1/aibot/bots/analyst/acp"

func textPrompt(session, script string) obj {
	return obj{"sessionId": session, "prompt": []obj{{"type": "text", "text": script}}}
}

func (n node) editor() *socket {
	n.t.Helper()
	s := n.dial("/acp/analyst")
	resultOf[obj](n.t, s.try("initialize", obj{"protocolVersion": 1}))
	return s
}

var protocols = map[string]protocol{
	"AuraBoot": {
		begin: func(n node, script string) {
			body := obj{"agentCode": "analyst", "message": script, "conversationId": n.name, "clientMsgId": "m1"}
			expect.Contains(n.t, n.post("/api/ai/aurabot/chat/stream", body), "Before.", "t1")
		},
		approve: func(n node, run wire.Run) {
			expect.Contains(n.t, n.post("/api/ai/aurabot/execute", obj{"pendingTurnId": run.RunID, "toolId": "t1", "confirmed": true}), "After.", "event: done")
		},
	},
	"CloudBase": {
		begin: func(n node, script string) {
			expect.Contains(n.t, n.post(botPath, request("session/prompt", textPrompt("", script))), "Before.", "t1")
		},
		approve: func(n node, run wire.Run) {
			decision := obj{"sessionId": run.SessionID, "prompt": []obj{{"type": "permission_decision", "tool_use_id": "t1", "decision": "allow"}}}
			expect.Contains(n.t, n.post(botPath, request("session/prompt", decision)), "After.", "end_turn")
			expect.Contains(n.t, n.post(botPath, request("session/list", obj{})), run.SessionID)
		},
	},
	"editor": {
		begin: func(n node, script string) {
			s := n.editor()
			session := resultOf[struct{ SessionID string }](n.t, s.try("session/new", obj{"cwd": "/", "mcpServers": []obj{}})).SessionID
			s.send(request("session/prompt", textPrompt(session, script)))
			s.take("session/request_permission")
		},
		approve: func(n node, run wire.Run) {
			s := n.editor()
			s.send(request("session/resume", obj{"sessionId": run.SessionID}))
			s.send(obj{"jsonrpc": "2.0", "id": s.take("session/request_permission").ID, "result": obj{"outcome": obj{"outcome": "selected", "optionId": "allow"}}})
			s.await("the rest of the reply", func() bool { return strings.Contains(string(encode(s.messages)), "After.") })
		},
	},
}

func TestOtherProtocolsWorkThroughAnyNode(t *testing.T) {
	f := begin(t)
	analyst := f.fake.Profile("analyst")
	lacking, owning, other := f.join("a"), f.prepare("b", analyst).up(), f.prepare("c", analyst).up()
	token := lacking.newToken("backend", wire.RoleService)
	for range 2 { // so that auto chooses b
		other.start(obj{"profile": "idle"})
	}
	for name, p := range protocols {
		for _, way := range [][2]node{{lacking, other}, {owning, lacking}} {
			p.begin(way[0].as(token), "say Before.\nask t1 edit\nsay After.")
			runs := call[wire.RunList](owning, "run.list", obj{"state": "awaiting_approval"}).Runs
			if len(runs) != 1 {
				t.Fatalf("%s through %s: b has the runs %s", name, way[0].name, encode(runs))
			}
			p.approve(way[1].as(token), runs[0])
			expect.Equal(t, name, call[wire.Run](other, "run.wait", obj{"run_id": runs[0].RunID}).Content, "Before.[t1 once]After.")
			decision := call[wire.AuditList](owning, "audit.list", obj{"run_id": runs[0].RunID}).Records
			expect.Contains(t, fmt.Sprint(owning.trail(obj{"run_id": runs[0].RunID})), "backend approval.decide ok "+way[1].name)
			expect.Equal(t, name+": the source", decision[0].Source, wire.SourceACP)
		}
	}
	owning.cutOff()
	other.cutOff()
	expect.Contains(t, lacking.post("/api/ai/aurabot/chat/stream", obj{"agentCode": "analyst", "message": "x"}), "does not answer")
	expect.Contains(t, owning.post(botPath, request("session/prompt", textPrompt("", "alone"))), "alone", "end_turn")
}
