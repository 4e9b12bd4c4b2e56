package routetest

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/acpd/acpd/config/wire"
)

const (
	chatPath    = "/api/ai/aurabot/chat/stream"
	executePath = "/api/ai/aurabot/execute"
	runsPath    = "/api/admin/agent-runs/"
)

func chatBody(script string) obj { return obj{"agentCode": "analyst", "message": script} }

func retryable(script string) obj {
	return obj{"agentCode": "analyst", "message": script, "conversationId": 1024, "clientMsgId": "m1"}
}

func executeBody(runID, toolID string, confirmed bool) obj {
	return obj{"pendingTurnId": runID, "toolId": toolID, "confirmed": confirmed}
}

func (c caller) chat(body any) []event {
	c.Helper()
	return c.stream(chatPath, body).rest()
}

func (c caller) execute(runID, toolID string, confirmed bool) []event {
	c.Helper()
	return c.stream(executePath, executeBody(runID, toolID, confirmed)).rest()
}

func names(events []event) string {
	var list []string
	for _, e := range events {
		list = append(list, e.name)
	}
	return strings.Join(list, " ")
}

func named(events []event, name string) doc {
	for _, e := range events {
		if e.name == name {
			return parse(e.data)
		}
	}
	return doc{}
}

func chunks(events []event) (text string) {
	for _, e := range events {
		if e.name == "chunk" {
			text += e.text("content")
		}
	}
	return text
}

func TestAuraBootDocumentedRequest(t *testing.T) {
	c := begin(t)
	const request = `{
  "agentCode": "analyst",
  "message": "Summarize yesterday's orders and flag anomalies.",
  "conversationId": 1024,
  "clientMsgId": "nightly-analyst-2026-05-28"
}`
	s := c.stream(chatPath, request)
	events := s.rest()
	c.equal("events", names(events), "chunk result_contract done")
	c.equal("reply", chunks(events), "Summarize yesterday's orders and flag anomalies.")
	c.equal("proxy buffering", s.response.Header.Get("X-Accel-Buffering"), "no")
	c.equal("the retry", c.chat(request), events)
	c.equal("prompts", len(c.fake.Prompts()), 1)
}

func TestAuraBootEventsAndFields(t *testing.T) {
	c := begin(t)
	first := c.chat(chatBody("think Hm\nsay Looking.\ntool t1 read\ndone t1\n" +
		`update {"sessionUpdate":"notice","severity":"warning","title":"Careful"}` + "\nask t2 delete"))
	run := c.await(wire.RunAwaitingApproval)
	ids := `"traceId":"` + run.TraceID + `","runId":"` + run.RunID + `"}`
	c.equal("events", names(first), "thinking chunk tool_start tool_result warning tool_start confirm_required done")
	for name, want := range map[string]string{
		"thinking":         `{"content":"Hm"}`,
		"chunk":            `{"content":"Looking."}`,
		"tool_start":       `{"toolId":"t1","toolName":"Use t1","input":{"arg":"t1"}}`,
		"tool_result":      `{"toolId":"t1","result":"ok","success":true}`,
		"warning":          `{"warnings":["Careful"]}`,
		"confirm_required": `{"toolId":"t2","toolName":"Use t2","description":"delete: Use t2","input":{"arg":"t2"},"pendingTurnId":"` + run.RunID + `"}`,
		"done":             `{"content":"Looking.",` + ids,
	} {
		c.is(name, named(first, name), want)
	}

	second := c.execute(run.RunID, "t2", true)
	run = c.await(wire.RunCompleted)
	c.equal("events", names(second), "tool_result chunk result_contract done")
	c.is("done", named(second, "done"), `{"content":"Looking.[t2 once]",`+ids)
	c.is("result_contract", named(second, "result_contract"),
		encode(obj{"status": "success", "textSummary": "[t2 once]", "durationMs": run.EndedAt.Sub(run.CreatedAt).Milliseconds()}))

	stored := c.fetch(http.MethodGet, runsPath+run.RunID, "")
	c.equal("agent-runs", stored.doc, c.call("run.get", obj{"run_id": run.RunID}).at("result"))
	c.equal("a message", stored.text("messages.1.content"), "Looking.")
	c.equal("a tool call", stored.text("tool_calls.1.status"), "completed")
}

func TestAuraBootToolsFollowTheCallersRights(t *testing.T) {
	c := begin(t)
	token, err := c.owner.CreateToken(t.Context(), wire.TokenCreateParams{Name: "reader", Role: wire.RoleService, Tools: []wire.ToolKind{"read"}})
	c.check(err)
	events := c.with("Authorization", "Bearer "+token.Token).chat(chatBody("ask t1 delete"))
	c.equal("events", names(events), "tool_start tool_result chunk result_contract done")
	c.equal("success", named(events, "tool_result").text("success"), "false")
	c.mentions(named(events, "tool_result").text("result.error"), "does not allow tools of the kind delete")
	c.equal("answers", c.fake.Answers(), []string{"no"})
}

func TestAuraBootContinuesAfterACrash(t *testing.T) {
	c := begin(t)
	body := retryable("say Before.\nask t1 edit\nsay After.")
	first := c.chat(body)
	turn := named(first, "confirm_required").text("pendingTurnId")
	c.daemon.Crash()
	c.equal("the first stream again", c.chat(body), first)
	second := c.execute(turn, "t1", true)
	c.equal("the rest", chunks(second), "[t1 once]After.")
	c.daemon.Crash()
	c.equal("the first stream, once decided", c.chat(body), first)
	c.equal("the second stream again", c.execute(turn, "t1", true), second)
	c.equal("prompts", len(c.fake.Prompts()), 1)
	c.equal("answers", c.fake.Answers(), []string{"once"})
}

func TestAuraBootDenialIsExplained(t *testing.T) {
	c := begin(t)
	first := c.chat(chatBody("say Archiving.\nask t1 delete t2 delete\nwait never"))
	run := c.awaitRun("both are asked", func(run wire.Run) bool { return len(run.Approvals) == 2 })
	second := c.execute(run.RunID, "t1", false)
	const explanation = `The turn ended without running "Use t1", because backend denied it.`
	c.equal("events", names(second), "tool_start tool_result tool_result chunk chunk chunk result_contract done")
	c.equal("summary", named(second, "result_contract").text("textSummary"), explanation)
	c.equal("status", named(second, "result_contract").text("status"), "failed")
	c.equal("the chunks add up", chunks(first)+chunks(second), named(second, "done").text("content"))
	c.mentions(c.await(wire.RunDenied).Content, explanation)
	c.equal("the denial again", c.execute(run.RunID, "t1", false), second)
	c.refused(c.post(executePath, executeBody(run.RunID, "t1", true)), http.StatusConflict, "already denied")
}

// together sends a request several times at once, and returns the one body that all must get.
func (c caller) together(path string, body any) string {
	c.Helper()
	var bodies [6]string
	var all sync.WaitGroup
	for i := range bodies {
		all.Go(func() {
			response, err := c.request(http.MethodPost, path, body)
			if err != nil {
				c.Error(err)
				return
			}
			defer response.Body.Close()
			data, _ := io.ReadAll(response.Body) // a part would differ
			bodies[i] = string(data)
		})
	}
	all.Wait()
	for _, other := range bodies[1:] {
		c.equal("a retry", other, bodies[0])
	}
	return bodies[0]
}

func TestAuraBootConcurrentRetries(t *testing.T) {
	c := begin(t)
	c.mentions(c.together(chatPath, retryable("count 5\nask t1 edit")), "confirm_required")
	c.mentions(c.together(executePath, executeBody(c.runs()[0].RunID, "t1", true)), "result_contract")
	c.equal("runs", len(c.runs()), 1)
	c.equal("prompts", len(c.fake.Prompts()), 1)
	c.equal("answers", c.fake.Answers(), []string{"once"})
}

func TestAuraBootMessageIDAloneDecides(t *testing.T) {
	c := begin(t)
	first := c.chat(retryable("one"))
	c.equal("other text", c.chat(retryable("two")), first)
	elsewhere := retryable("three")
	elsewhere["conversationId"] = 1025
	c.chat(elsewhere)
	c.as("second", wire.RoleService).chat(retryable("four"))
	c.equal("prompts", c.fake.Prompts(), []string{"one", "three", "four"})
}

func TestAuraBootApprovalsComeOldestFirst(t *testing.T) {
	c := begin(t)
	first := c.chat(chatBody("ask a edit b edit c edit"))
	run := c.awaitRun("all are asked", func(run wire.Run) bool { return len(run.Approvals) == 3 })
	c.equal("first", named(first, "confirm_required").text("toolId"), "a")
	for _, wrong := range []string{"b", "unheard-of"} {
		c.refused(c.post(executePath, executeBody(run.RunID, wrong, true)), http.StatusConflict, "not waiting for an answer")
	}
	_, err := c.owner.Decide(t.Context(), wire.DecideParams{ApprovalID: run.Approvals[1].ApprovalID, Approved: new(true)})
	c.check(err)
	c.equal("the next that is pending", named(c.execute(run.RunID, "a", true), "confirm_required").text("toolId"), "c")
	c.equal("reply", named(c.execute(run.RunID, "c", true), "done").text("content"), "[a once][b once][c once]")
}

func TestAuraBootConversations(t *testing.T) {
	c := begin(t)
	for _, turn := range []struct {
		profile string
		id      any
		earlier string
	}{
		{"analyst", 1024, "0"}, {"analyst", "1024", "1"}, {"other", 1024, "0"}, {"analyst", nil, "0"}, {"analyst", nil, "0"},
		{"analyst", int64(1 << 60), "0"}, {"analyst", int64(1<<60 + 1), "0"},
	} {
		body := obj{"agentCode": turn.profile, "message": "history", "conversationId": turn.id, "unknownKey": true}
		c.equal("turns before "+encode(body), chunks(c.chat(body)), turn.earlier)
	}
}

func TestAuraBootErrorHasNoDone(t *testing.T) {
	c := begin(t)
	for script, cause := range map[string]string{"fail -32603 out of credit": "out of credit", "exit 3": "3"} {
		events := c.chat(chatBody("say Hi\n" + script))
		c.equal("events", names(events), "chunk error")
		c.mentions(named(events, "error").text("error"), cause)
		runs := c.runs()
		c.equal("trace", named(events, "error").text("traceId"), runs[len(runs)-1].TraceID)
	}
}

func TestAuraBootBadRequests(t *testing.T) {
	c := begin(t)
	for body, message := range map[string]string{
		`{`: "JSON object", `[]`: "JSON object", "{\"message\":\"\xff\"}": "UTF-8", `{}`: "needs agentCode",
		`{"agentCode":"analyst","message":5}`:                         "message must be of the type string",
		`{"agentCode":"analyst","message":"x","conversationId":true}`: "conversationId must be a number or a string",
	} {
		c.refused(c.post(chatPath, body), http.StatusBadRequest, message)
	}
	c.refused(c.post(executePath, obj{"pendingTurnId": "x", "toolId": "t"}), http.StatusBadRequest, "confirmed")
	c.refused(c.post(executePath, executeBody("x", "t", true)), http.StatusNotFound, "there is no run")
	c.refused(c.fetch(http.MethodGet, runsPath+"x", ""), http.StatusNotFound, "there is no run")
	c.refused(c.fetch(http.MethodGet, chatPath, ""), http.StatusMethodNotAllowed, "takes POST")
	c.refused(c.with("Last-Event-ID", "5").post(chatPath, chatBody("x")), http.StatusBadRequest, "Last-Event-ID")
	c.equal("runs", len(c.runs()), 0)
}
