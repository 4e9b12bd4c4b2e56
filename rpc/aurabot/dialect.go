package aurabot

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/internal/bridge"
)

// The data of the events.
type (
	text struct {
		Content string `json:"content"`
	}
	warning struct {
		Warnings []string `json:"warnings"`
	}
	toolStart struct {
		ToolID   string          `json:"toolId"`
		ToolName string          `json:"toolName"`
		Input    json.RawMessage `json:"input"`
	}
	toolResult struct {
		ToolID  string          `json:"toolId"`
		Result  json.RawMessage `json:"result"`
		Success bool            `json:"success"`
	}
	confirmRequired struct {
		toolStart
		Description   string `json:"description"`
		PendingTurnID string `json:"pendingTurnId"`
	}
	resultContract struct {
		Status      string `json:"status"`
		TextSummary string `json:"textSummary"`
		DurationMS  int64  `json:"durationMs"`
	}
	done struct {
		Content string `json:"content"`
		TraceID string `json:"traceId"`
		RunID   string `json:"runId"`
	}
	failure struct {
		Error   string `json:"error"`
		TraceID string `json:"traceId,omitempty"`
	}
)

func message(event string, data any) bridge.Message {
	return bridge.Message{Event: event, Data: acp.Encode(data)}
}

// object stands in for a missing value, where clients expect an object.
func object(value json.RawMessage) json.RawMessage {
	if !acp.Present(value) {
		return json.RawMessage("{}")
	}
	return value
}

// A dialect makes AuraBoot's events of a run's.
type dialect struct {
	tools map[string]*tool
	// said is the length of the reply so far. The text is read again when it is needed.
	said int
}

type tool struct {
	*acp.Tool
	started, ended bool
}

func newDialect(wire.Run) bridge.Dialect { return &dialect{tools: map[string]*tool{}} }

func (d *dialect) Translate(e *wire.Event) []bridge.Message {
	if a := e.Approval; a != nil {
		u := &acp.Update{ToolCallID: a.ToolID, Title: a.ToolName, ToolKind: a.Kind, RawInput: a.Input, Status: wire.ToolInProgress}
		if a.State != wire.ApprovalPending && a.State != wire.ApprovalApproved {
			u.Status, u.RawOutput = wire.ToolDenied, acp.Encode(failure{Error: *cmp.Or(a.Reason, new(string(a.State)))})
		}
		return d.toolChanged(u)
	}
	switch u := acp.Decode[acp.Update](e.Update); {
	case u.IsTool():
		return d.toolChanged(&u)
	case u.Kind == acp.UpdateNotice:
		return []bridge.Message{message("warning", warning{[]string{u.Title}})}
	case u.Kind == acp.UpdateMessage || u.Kind == acp.UpdateThought:
		chunk := acp.TextOf(u.Content)
		if chunk == "" {
			return nil
		} else if u.Kind == acp.UpdateThought {
			return []bridge.Message{message("thinking", text{chunk})}
		}
		if u.MessageID == acp.DenialMessageID && d.said > 0 {
			chunk = "\n\n" + chunk // as in the run's content
		}
		d.said += len(chunk)
		return []bridge.Message{message("chunk", text{chunk})}
	}
	return nil
}

// toolChanged holds tool_start back until there is an input to show, since some
// agents announce a tool call before the model has written that.
func (d *dialect) toolChanged(u *acp.Update) (messages []bridge.Message) {
	t := d.tools[u.ToolCallID]
	if t == nil {
		t = &tool{Tool: acp.NewTool(u.ToolCallID)}
		d.tools[t.ID] = t
	} else if t.ended {
		return nil
	}
	t.Apply(u)
	if input := object(t.Input); !t.started && (string(input) != "{}" || t.Status != wire.ToolPending) {
		t.started = true
		messages = append(messages, message("tool_start", toolStart{t.ID, t.Name(), input}))
	}
	if t.ended = t.Status.Final(); t.ended {
		messages = append(messages, message("tool_result", toolResult{t.ID, object(t.Result()), t.Status == wire.ToolCompleted}))
		t.Tool = nil
	}
	return messages
}

func (d *dialect) Pause(run wire.Run, a *wire.Approval) []bridge.Message {
	return []bridge.Message{
		message("confirm_required", confirmRequired{toolStart{a.ToolID, a.ToolName, object(a.Input)}, fmt.Sprintf("%s: %s", a.Kind, a.ToolName), run.RunID}),
		message("done", done{run.Content[:min(d.said, len(run.Content))], run.TraceID, run.RunID}),
	}
}

func (d *dialect) End(run wire.Run) []bridge.Message {
	if run.Error != nil {
		return []bridge.Message{message("error", failure{*run.Error, run.TraceID})}
	}
	status := "failed" // denied or cancelled
	if reason := *cmp.Or(run.StopReason, new("")); reason == "max_tokens" || reason == "max_turn_requests" {
		status = "partial_success"
	} else if run.State == wire.RunCompleted {
		status = "success"
	}
	summary := ""
	if last := run.Messages[len(run.Messages)-1]; last.Role == "assistant" {
		summary = last.Content
	}
	return []bridge.Message{
		message("result_contract", resultContract{status, summary, run.EndedAt.Sub(run.CreatedAt).Milliseconds()}),
		message("done", done{run.Content, run.TraceID, run.RunID}),
	}
}

func (d *dialect) Trailer() string { return "" }
