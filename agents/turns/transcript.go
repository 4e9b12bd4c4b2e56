package turns

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/chunkblock"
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
	// size is the measured size of the records that have been added, out of logSize.
	size, logSize int
}

type messageStart struct {
	id     string
	offset int // in content
	time   time.Time
}

// A foldedEvent is what a transcript needs of a stored event.
type foldedEvent struct {
	Seq      uint64         `json:"seq"`
	Time     time.Time      `json:"time"`
	Update   *acp.Update    `json:"update"`
	Approval *wire.Approval `json:"approval"`
}

func lostEventNotice(seq uint64) string {
	return fmt.Sprintf("Event %d of this run is damaged in the store, so what it said is missing, as are any chunks that were stored with it.", seq)
}

// replay passes the records of a run's log, after one seq and up to another, to visit until it returns false.
// A block may reach past either end.
func (s *Service) replay(ctx context.Context, runID string, after, through uint64, visit func(seq uint64, stored []byte) bool) error {
	copyOut := func(key, value []byte) ([]byte, bool) {
		if store.Number(key) > through && !chunkblock.IsBlock(value) {
			return nil, false
		}
		return bytes.Clone(value), true
	}
	return s.scanWith(ctx, store.RunLogs, childKey(runID, nil), store.Key(after), copyOut, func(key, value []byte) (bool, error) {
		return visit(store.Number(key), value) && store.Number(key) < through, nil
	})
}

// fold builds a transcript from the events that have been measured, and from none that were stored since.
func (s *Service) fold(ctx context.Context, runID string, log logRange) (t *transcript, err error) {
	t = &transcript{tools: map[string]*acp.Tool{}, logSize: log.bytes}
	for after, more := uint64(0), true; more && after < log.last && err == nil; {
		began := t.size
		more = false
		err = throttled(ctx, func() error {
			return s.replay(ctx, runID, after, log.last, func(seq uint64, stored []byte) bool {
				if block, err := chunkblock.Decode(stored); err == nil {
					t.addBlock(&block, after, log.last)
				} else {
					t.addEvent(seq, stored)
				}
				t.size += encodedSize(stored)
				after, more = seq, t.size-began > scanBytes
				return !more
			})
		})
	}
	return t, err
}

// addBlock adds the text of a block's chunks, after one seq and up to another, in one piece.
func (t *transcript) addBlock(block *chunkblock.Block, after, through uint64) {
	if messageID, isReply := replyMessageID(block.Voice); isReply {
		text, at := block.Text(after, through)
		t.addText(messageID, string(text), time.Unix(0, at).UTC())
	}
}

func (t *transcript) addEvent(seq uint64, stored []byte) {
	var e foldedEvent
	// An update is as the agent wrote it, so a field of the wrong type is no damage.
	// What is not JSON, or not this event, leaves the seq unset.
	_ = store.Decode(store.RunLogs, store.Key(seq), stored, &e)
	switch {
	case e.Seq != seq:
		t.notices = append(t.notices, lostEventNotice(seq))
	case e.Approval != nil:
		t.addApproval(*e.Approval)
	case e.Update != nil:
		t.addUpdate(e.Update, e.Time)
	}
}

func (t *transcript) addUpdate(u *acp.Update, at time.Time) {
	switch {
	case u.IsTool():
		t.tool(u.ToolCallID).Apply(u)
	case u.Kind == acp.UpdateNotice:
		t.notices = append(t.notices, u.Title)
	case u.Kind == acp.UpdateMessage:
		t.addText(u.MessageID, acp.TextOf(u.Content), at)
	}
}

func (t *transcript) addText(messageID, text string, at time.Time) {
	if text == "" {
		return
	}
	if messageID == denialMessageID && t.content.Len() > 0 {
		t.content.WriteString("\n\n")
	}
	if !t.speaking || messageID != "" && messageID != t.messages[len(t.messages)-1].id {
		t.messages, t.speaking = append(t.messages, messageStart{messageID, t.content.Len(), at}), true
	}
	if t.content.Len()+len(text) > longContent {
		t.makeRoomForTheRest()
	}
	t.content.WriteString(text)
}

// longContent is the length from which a reply is worth one allocation for all that may follow.
const longContent = 1 << 20

// makeRoomForTheRest spares a long reply from being copied again each time that it
// outgrows its buffer. Text is never longer than the events that hold it.
func (t *transcript) makeRoomForTheRest() { t.content.Grow(max(t.logSize-t.size, 0)) }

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
	if r.EarlyEnd != nil && r.State.Final() {
		for _, id := range r.EarlyEnd.Tools {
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
	return s.describeRecord(ctx, r)
}

// describeRecord waits for the memory that a run takes, and returns it in full.
func (s *Service) describeRecord(ctx context.Context, r *runRecord) (wire.Run, error) {
	measured, err := s.measureRun(ctx, r)
	if err == nil {
		err = events.Reserve(ctx, measured.memory)
	}
	if err != nil {
		return wire.Run{}, err
	}
	return s.describeMeasured(ctx, measured)
}

func (s *Service) describeMeasured(ctx context.Context, r measuredRun) (wire.Run, error) {
	t, err := s.fold(ctx, r.ID, r.log)
	if err != nil {
		return wire.Run{}, err
	}
	prompt, err := s.promptOf(r.ID)
	if errors.Is(err, store.ErrDamaged) {
		t.notices = append(t.notices, "The prompt of this run is damaged in the store, so it is missing.")
	} else if err != nil {
		return wire.Run{}, err
	}
	run := r.summary()
	if run.Title == "" {
		run.Title = titleOf(prompt)
	}
	for _, a := range attachmentsOf(prompt) {
		run.Attachments = append(run.Attachments, a.Attachment)
	}
	run.Content, run.ToolCalls, run.Notices = t.content.String(), t.toolCalls(r.runRecord), t.notices
	run.Approvals = append(run.Approvals, t.approvals...)
	run.Messages = append(run.Messages, wire.Message{Role: "user", Content: textOf(prompt), Time: r.CreatedAt})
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
	return run, s.checkNotExpired(r.ID)
}

// promptOf returns the blocks of a run's prompt, or none if the run has expired.
func (s *Service) promptOf(runID string) ([]json.RawMessage, error) {
	prompt, err := get[[]json.RawMessage](s, store.Prompts, runID)
	if err != nil || prompt == nil {
		return nil, err
	}
	return *prompt, nil
}

// describeBriefly returns a run without anything that grows with it. It reads the
// prompt only if the record has no title.
func (s *Service) describeBriefly(ctx context.Context, r *runRecord) (wire.Run, error) {
	run := r.summary()
	if run.Title != "" {
		return run, nil
	}
	err := throttled(ctx, func() error {
		prompt, _ := s.promptOf(r.ID) // a run whose prompt is damaged is listed without a title
		run.Title = titleOf(prompt)
		return nil
	})
	return run, err
}

// summary returns what a run's record says.
func (r *runRecord) summary() wire.Run {
	run := wire.Run{
		RunID: r.ID, SessionID: r.SessionID, AgentID: r.AgentID, Profile: orNil(r.Profile), Caller: r.Caller,
		State: r.State, StopReason: orNil(r.StopReason), Error: orNil(r.Error), Title: r.Title,
		TimedOut: r.TimedOut, FollowUp: r.FollowUp, Job: r.Job, Labels: r.Labels,
		Messages: []wire.Message{}, ToolCalls: []wire.ToolCall{}, Approvals: []wire.Approval{},
		TokensUsed: r.Tokens, CostUSD: r.Cost, UsageSource: r.usageSource(), UsageShared: r.UsageShared, Model: orNil(r.Model),
		TraceID: r.TraceID, CreatedAt: r.CreatedAt, EndedAt: orNil(r.EndedAt), AfterSeq: r.AfterSeq,
	}
	if r.Owner != r.Caller {
		run.OnBehalfOf = r.Owner
	}
	return run
}
