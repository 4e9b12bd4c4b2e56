package turns

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// A transcript is what a run's events add up to.
type transcript struct {
	content   strings.Builder
	messages  []messageStart
	speaking  bool // the next chunk may continue the last message
	tools     map[string]*acp.Tool
	toolOrder []*acp.Tool
	approvals []wire.Approval
	notices   []string
	size      int
}

type messageStart struct {
	id     string
	offset int // in content
	time   time.Time
}

// replay passes a run's stored events after a seq to visit, until it returns false.
func (s *Service) replay(ctx context.Context, runID string, after uint64, visit func(e *wire.Event, size int) (bool, error)) error {
	return s.scan(ctx, store.RunLogs, childKey(runID, nil), store.Key(after), func(key, value []byte) (bool, error) {
		var e wire.Event
		if err := store.Decode(store.RunLogs, key, value, &e); err != nil {
			return false, err
		}
		return visit(&e, len(value))
	})
}

func (s *Service) transcribe(ctx context.Context, runID string) (t *transcript, err error) {
	t = &transcript{tools: map[string]*acp.Tool{}}
	for after, more := uint64(0), true; more && err == nil; {
		began := t.size
		more = false
		err = pace(ctx, func() error {
			return s.replay(ctx, runID, after, func(e *wire.Event, size int) (bool, error) {
				if t.size += size; e.Approval != nil {
					t.addApproval(*e.Approval)
				} else if e.Update != nil {
					t.addUpdate(new(acp.Decode[acp.Update](e.Update)), e.Time)
				}
				after, more = e.Seq, t.size-began > scanBytes
				return !more, nil
			})
		})
	}
	return t, err
}

func (t *transcript) addUpdate(u *acp.Update, at time.Time) {
	switch {
	case u.IsTool():
		t.tool(u.ToolCallID).Apply(u)
	case u.Kind == acp.UpdateNotice:
		t.notices = append(t.notices, u.Title)
	case u.Kind == acp.UpdateMessage:
		text := acp.TextOf(u.Content)
		if text == "" {
			return
		}
		if u.MessageID == denialMessageID && t.content.Len() > 0 {
			t.content.WriteString("\n\n")
		}
		if !t.speaking || u.MessageID != "" && u.MessageID != t.messages[len(t.messages)-1].id {
			t.messages, t.speaking = append(t.messages, messageStart{u.MessageID, t.content.Len(), at}), true
		}
		t.content.WriteString(text)
	}
}

func (t *transcript) tool(id string) *acp.Tool {
	if t.tools[id] == nil {
		t.tools[id] = acp.NewTool(id)
		t.toolOrder, t.speaking = append(t.toolOrder, t.tools[id]), false
	}
	return t.tools[id]
}

func (t *transcript) addApproval(a wire.Approval) {
	t.tool(a.ToolID).Apply(&acp.Update{Title: a.ToolName, ToolKind: a.Kind, RawInput: a.Input})
	for i, earlier := range slices.Backward(t.approvals) {
		if earlier.ApprovalID == a.ApprovalID {
			t.approvals[i] = a
			return
		}
	}
	t.approvals = append(t.approvals, a)
}

// toolCalls gives each tool call the daemon's own word on it, where it has one.
func (t *transcript) toolCalls(r *runRecord) []wire.ToolCall {
	verdicts := map[string]wire.ToolStatus{}
	if r.Cut != nil && r.State.Final() {
		for _, id := range r.Cut.Tools {
			verdicts[id] = wire.ToolCancelled
		}
	}
	for _, a := range t.approvals {
		switch a.State {
		case wire.ApprovalDenied, wire.ApprovalExpired:
			verdicts[a.ToolID] = wire.ToolDenied
		case wire.ApprovalCancelled:
			verdicts[a.ToolID] = wire.ToolCancelled
		case wire.ApprovalApproved:
			if verdicts[a.ToolID] == wire.ToolDenied { // it asked again
				delete(verdicts, a.ToolID)
			}
		}
	}
	calls := make([]wire.ToolCall, len(t.toolOrder))
	for i, tool := range t.toolOrder {
		calls[i] = wire.ToolCall{ToolID: tool.ID, ToolName: tool.Name(), Kind: tool.Kind, Input: tool.Input, Result: tool.Result(), Status: tool.Status}
		if verdict, ok := verdicts[tool.ID]; ok {
			calls[i].Status = verdict
		}
	}
	return calls
}

// describe returns a run in full. Its record is read first, so its events are
// at least as new: a run that says that it has ended has all of its reply.
func (s *Service) describe(ctx context.Context, runID string) (wire.Run, error) {
	r, err := s.run(runID, agents.Scope{All: true})
	if err != nil {
		return wire.Run{}, err
	}
	run, _, err := s.describeRecord(ctx, r)
	return run, err
}

func (s *Service) describeRecord(ctx context.Context, r *runRecord) (run wire.Run, size int, err error) {
	t, err := s.transcribe(ctx, r.ID)
	if err != nil {
		return run, 0, err
	}
	run = wire.Run{
		RunID: r.ID, SessionID: r.SessionID, AgentID: r.AgentID, Profile: orNil(r.Profile), Caller: r.Caller,
		State: r.State, StopReason: orNil(r.StopReason), Error: orNil(r.Error), Content: t.content.String(),
		Messages: []wire.Message{{Role: "user", Time: r.CreatedAt}}, ToolCalls: t.toolCalls(r),
		Approvals: append([]wire.Approval{}, t.approvals...), Notices: t.notices, TokensUsed: r.Tokens, Model: orNil(r.Model),
		TraceID: r.TraceID, CreatedAt: r.CreatedAt, EndedAt: orNil(r.EndedAt), AfterSeq: r.AfterSeq,
	}
	if r.Owner != r.Caller {
		run.OnBehalfOf = r.Owner
	}
	for i, m := range t.messages {
		text := run.Content[m.offset:]
		if i+1 < len(t.messages) {
			next := t.messages[i+1]
			if text = text[:next.offset-m.offset]; next.id == denialMessageID {
				text = strings.TrimSuffix(text, "\n\n")
			}
		}
		run.Messages = append(run.Messages, wire.Message{Role: "assistant", Content: text, Time: m.time})
	}
	prompt, err := get[[]json.RawMessage](s, store.Prompts, r.ID)
	if prompt != nil {
		run.Messages[0].Content = textOf(*prompt)
	}
	return run, t.size + len(run.Messages[0].Content), err
}
