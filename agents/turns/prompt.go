package turns

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	maxMessageID = 256
	// These bound the unfinished runs of a session and of a process.
	maxQueued = 100
	maxRuns   = 1024
)

// A Prompt is a prompt that has passed its permission checks.
type Prompt struct {
	Message     wire.Prompt
	SessionID   string
	ClientMsgID string
	// Owner is whose session and process it is.
	Owner string
	// Profile is nil for an agent that has none. Agent is nil unless one was named.
	Profile *config.Profile
	Agent   *agents.Agent
	// Tools are the kinds that the caller may use. Nil is all.
	Tools []wire.ToolKind
	// Cause is the run's audit record, and says who calls.
	Cause *wire.AuditRecord
}

// target names what is prompted, among the things of one principal.
func (p *Prompt) target() string {
	if p.Profile != nil {
		return "profile " + p.Profile.Name
	}
	return "agent " + p.Agent.ID()
}

// messageKey returns what recognises a retry within a session, or with "" for the target.
func (p *Prompt) messageKey(sessionID string) string {
	return digest([]string{p.Owner, cmp.Or(sessionID, p.target()), p.ClientMsgID})
}

func digest(value any) string { return fmt.Sprintf("%x", sha256.Sum256(acp.Encode(value))) }

// blocks returns the message as content blocks.
func (p *Prompt) blocks() ([]json.RawMessage, error) {
	switch {
	case len(p.ClientMsgID) > maxMessageID:
		return nil, wire.Errorf(wire.CodeInvalidParams, "client_msg_id may have at most %d bytes", maxMessageID)
	case p.Message.Text != "":
		return []json.RawMessage{acp.TextBlock(p.Message.Text)}, nil
	case len(p.Message.Blocks) == 0:
		return nil, wire.Errorf(wire.CodeInvalidParams, "the message is empty")
	}
	for i, block := range p.Message.Blocks {
		var fields struct {
			Type string
			Text *string
		}
		if json.Unmarshal(block, &fields) != nil || fields.Type == "" || fields.Type == "text" && fields.Text == nil {
			return nil, wire.Errorf(wire.CodeInvalidParams, `block %d of the message must be an object such as {"type": "text", "text": "Hello"}`, i+1)
		}
	}
	return p.Message.Blocks, nil
}

// Prompt queues a run, starting the principal's process if need be, and returns at once.
func (s *Service) Prompt(ctx context.Context, registry *agents.Registry, p Prompt) (wire.Run, error) {
	blocks, err := p.blocks()
	if err != nil {
		return wire.Run{}, err
	}
	r, err := s.admit(ctx, registry, &p, blocks)
	if err != nil {
		return wire.Run{}, err
	} else if p.ClientMsgID != "" && r.Digest != digest(blocks) {
		conflict := wire.Errorf(wire.CodeConflict, "that client_msg_id began run %s with another message: repeat that, or use a new id", r.ID)
		conflict.Data.RunID = r.ID
		return wire.Run{}, conflict
	}
	return s.describe(ctx, r.ID)
}

// admit returns the run of a prompt, which is an earlier one if this is a retry.
func (s *Service) admit(ctx context.Context, registry *agents.Registry, p *Prompt, blocks []json.RawMessage) (*runRecord, error) {
	defer s.takeTurn(p)()
	everything := agents.Scope{All: true}
	if p.ClientMsgID != "" {
		if first, err := get[string](s, store.Messages, p.messageKey(p.SessionID)); err != nil {
			return nil, err
		} else if first != nil {
			return s.run(*first, everything)
		}
	}
	var id string
	err := s.inHost(ctx, registry, p, func(c *conversation, session *session) (err error) {
		id, err = c.enqueue(p, session, blocks)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.run(id, everything)
}

func (c *conversation) enqueue(p *Prompt, s *session, blocks []json.RawMessage) (string, error) {
	switch {
	case len(s.queue) >= maxQueued:
		return "", wire.Errorf(wire.CodeLimitExceeded, "a session may have %d runs waiting: wait for some, or cancel them", maxQueued)
	case len(c.runs) >= maxRuns:
		return "", wire.Errorf(wire.CodeLimitExceeded, "an agent may have %d unfinished runs: wait for some, or cancel them", maxRuns)
	}
	spec := c.process.SpecUnder(p.Profile)
	r := &run{session: s, tools: map[string]*acp.Tool{}, runRecord: runRecord{
		ID: ulid.Make().String(), SessionID: s.ID, AgentID: c.process.AgentID, Profile: s.Profile,
		party: party{Owner: p.Owner, Caller: p.Cause.Caller}, TraceID: p.Cause.TraceID, CreatedAt: time.Now().UTC(),
		Model:  cmp.Or(s.Model, spec.Model),
		Policy: policy{Kinds: p.Tools, Rules: spec.Tools, Approvers: spec.Approvers, Timeout: time.Duration(*spec.ApprovalTimeout)},
	}}
	if p.ClientMsgID != "" {
		// A retry may or may not name the session that its first attempt began.
		r.MessageKeys, r.Digest = []string{p.messageKey(p.SessionID), p.messageKey(s.ID)}, digest(blocks)
	}
	s.AgentID, s.UpdatedAt, s.queue = r.AgentID, r.CreatedAt, append(s.queue, r)
	s.Title = cmp.Or(s.Title, fmt.Sprintf("%.80s", strings.Join(strings.Fields(fmt.Sprintf("%.400s", textOf(blocks))), " ")))
	c.runs[r.ID] = r
	c.touch(s)
	c.enter(r, wire.RunQueued)

	first, cause := c.draft.events[len(c.draft.events)-1], *p.Cause
	cause.Source, cause.AgentID, cause.RunID, cause.Model = wire.SourceACP, &r.AgentID, r.ID, r.Model
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) (err error) {
		r.AfterSeq = first.Seq - 1
		r.AuditKey, err = audit.AppendKeyed(tx, &cause)
		for _, key := range r.MessageKeys {
			err = errors.Join(err, tx.Put(store.Messages, []byte(key), r.ID))
		}
		return errors.Join(err, tx.Put(store.Prompts, []byte(r.ID), blocks), tx.Put(store.SessionRuns, childKey(s.ID, []byte(r.ID)), true))
	})
	return r.ID, nil
}

// textOf returns the text in some content blocks.
func textOf(blocks []json.RawMessage) string {
	var texts []string
	for _, block := range blocks {
		if text := acp.TextOf(block); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// Cancel ends a run, and returns once it has. One that has ended is left as it is.
func (s *Service) Cancel(ctx context.Context, runID string, scope agents.Scope, cause *wire.AuditRecord) (wire.Run, error) {
	r, err := s.run(runID, scope)
	if err != nil {
		return wire.Run{}, err
	}
	cause.AgentID, cause.RunID = &r.AgentID, r.ID
	err = s.changeRun(ctx, r, func(c *conversation, live *run) {
		if live.Cut == nil {
			c.audit(cause)
			c.cutShort(live, wire.RunCancelled, "")
		}
	})
	if err != nil {
		return wire.Run{}, err
	}
	// An agent that neither answers nor dies must not hold the caller for ever.
	return s.await(ctx, r.ID, new(wire.Duration(2*cancelTimeout)), wire.RunState.Final)
}

// changeRun calls apply on a run in its conversation, unless the run has ended.
func (s *Service) changeRun(ctx context.Context, r *runRecord, apply func(*conversation, *run)) error {
	c := s.conversationOf(r.AgentID)
	if c == nil || r.State.Final() {
		return ctx.Err()
	}
	err := c.change(func() error {
		if live := c.runs[r.ID]; live != nil {
			apply(c, live)
		}
		return nil
	})
	if errors.Is(err, errClosed) {
		return nil
	}
	return err
}
