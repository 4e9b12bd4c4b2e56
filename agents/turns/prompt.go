package turns

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/agents/policy"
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
	Labels      map[string]string
	Timeout     wire.Duration
	// Job is the job that prompts, if one does.
	Job string
	// Owner is whose session and process it is.
	Owner string
	// Profile is nil for an agent that has none. Agent is nil unless one was named.
	Profile *config.Profile
	Agent   *agents.Agent
	// Tools are the kinds that the caller may use. Nil is all.
	Tools []wire.ToolKind
	// Audit is the run's audit record, and says who calls.
	Audit *wire.AuditRecord

	// isStarting says that the caller has started a process for it.
	isStarting bool
	// newSession is the session that the prompt begins, if that has been given a checkout.
	newSession *sessionRecord
}

// needsOwnProcess reports whether the prompt's session may not share a process. One
// that names its agent goes to that agent, whatever the profile says.
func (p *Prompt) needsOwnProcess() bool {
	return p.Agent == nil && config.WithDefaults(p.Profile.Spec).Process == wire.ProcessPerSession
}

// recipient names the profile that is prompted, or the agent if that has none.
func (p *Prompt) recipient() string {
	if p.Profile != nil {
		return "profile " + p.Profile.Name
	}
	return "agent " + p.Agent.ID()
}

// messageKey returns the key by which a retry is recognised. It holds within one
// session or, if sessionID is empty, among all prompts for the same recipient.
func (p *Prompt) messageKey(sessionID string) string {
	return hashOf([]string{p.Owner, cmp.Or(sessionID, p.recipient()), p.ClientMsgID})
}

// hashOf hashes a value. Hashes are stored, so its encoding must never change.
func hashOf(value any) string {
	data, _ := json.Marshal(value) // strings, and JSON that was checked when it was read
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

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

// Prompt stores a queued run. It first waits for the principal's process to start if
// there is none, but it does not wait for the agent's answer.
func (s *Service) Prompt(ctx context.Context, starter Starter, p Prompt) (wire.Run, error) {
	blocks, err := p.blocks()
	if err != nil {
		return wire.Run{}, err
	}
	r, err := s.runOfRetry(&p)
	if r == nil && err == nil {
		r, err = s.beginRun(ctx, starter, &p, blocks)
	}
	if err != nil {
		return wire.Run{}, err
	} else if p.ClientMsgID != "" && r.Hash != hashOf(blocks) {
		conflict := wire.Errorf(wire.CodeConflict, "that client_msg_id began run %s with another message: repeat that, or use a new id", r.ID)
		conflict.Data.RunID = r.ID
		return wire.Run{}, conflict
	}
	return s.describe(ctx, r.ID)
}

// beginRun stores the run of a prompt, unless an earlier try has done so meanwhile.
func (s *Service) beginRun(ctx context.Context, starter Starter, p *Prompt, blocks []json.RawMessage) (*runRecord, error) {
	if !p.hasWorkspace() || p.ClientMsgID == "" {
		return s.prepareAndQueueRun(ctx, starter, p, blocks)
	}
	// A retry must not make a second checkout while the first try is making one.
	var r *runRecord
	err := s.workspaces.tries.do(ctx, p.messageKey(p.SessionID), func() (err error) {
		r, err = s.runOfRetry(p)
		if r == nil && err == nil {
			r, err = s.prepareAndQueueRun(ctx, starter, p, blocks)
		}
		return err
	})
	return r, err
}

// prepareAndQueueRun makes ready what a prompt needs, and then stores its run.
func (s *Service) prepareAndQueueRun(ctx context.Context, starter Starter, p *Prompt, blocks []json.RawMessage) (*runRecord, error) {
	done, err := s.prepareCheckout(ctx, p)
	if err != nil {
		return nil, err
	}
	defer done()
	// A workspace's agent answers only after its setup, so there checkPrompt alone judges.
	if !p.hasWorkspace() {
		if err := s.checkCapabilities(ctx, starter, p, func(takes wire.Capabilities) error { return acp.CheckPrompt(blocks, takes) }); err != nil {
			return nil, err
		}
	}
	return s.queueRun(ctx, starter, p, blocks)
}

// queueRun stores the run of a prompt. A retry that races with its first try gets the run of that.
func (s *Service) queueRun(ctx context.Context, starter Starter, p *Prompt, blocks []json.RawMessage) (*runRecord, error) {
	var id string
	err := s.withSession(ctx, starter, p, func(c *conversation, session *session) error {
		first, err := s.runOfRetry(p)
		if first != nil {
			id = first.ID
		} else if err == nil {
			id, err = c.enqueue(p, session, blocks)
		}
		return err
	})
	if err == nil {
		return s.run(id, agents.Scope{All: true})
	} else if first, _ := s.runOfRetry(p); first != nil {
		return first, nil // that run may have spent the budget for which this retry was refused
	}
	return nil, err
}

// runOfRetry returns the run of which p is a retry, or nil.
func (s *Service) runOfRetry(p *Prompt) (*runRecord, error) {
	if p.ClientMsgID == "" {
		return nil, nil
	}
	id, err := get[string](s, store.RunsByRetryKey, p.messageKey(p.SessionID))
	if id == nil || err != nil {
		return nil, err
	}
	return get[runRecord](s, store.Runs, *id)
}

// enqueue adds a queued run to a session, and returns its id.
func (c *conversation) enqueue(p *Prompt, s *session, blocks []json.RawMessage) (string, error) {
	switch {
	case len(s.queue) >= maxQueued:
		return "", wire.Errorf(wire.CodeLimitExceeded, "a session may have %d runs waiting: wait for some, or cancel them", maxQueued)
	case len(c.runs) >= maxRuns:
		return "", wire.Errorf(wire.CodeLimitExceeded, "an agent may have %d unfinished runs: wait for some, or cancel them", maxRuns)
	}
	spec := c.process.SpecUnder(p.Profile)
	if c.process.Spec.Preset != "" {
		spec.Model = c.process.Spec.Model // The process keeps the model that its preset gave it.
	}
	r := newRun(s, runRecord{
		ID: ulid.Make().String(), SessionID: s.ID, AgentID: c.process.AgentID, Profile: s.Profile,
		principals: principals{Owner: p.Owner, Caller: p.Audit.Caller}, TraceID: p.Audit.TraceID, CreatedAt: time.Now().UTC(),
		Model:  cmp.Or(s.Model, spec.Model),
		Policy: policy.New(spec, p.Tools), Metered: c.process.metered(),
		Job: p.Job, Labels: p.Labels, Timeout: p.Timeout,
	})
	if p.ClientMsgID != "" {
		// A retry may or may not name the session that its first try began.
		r.MessageKeys, r.Hash = []string{p.messageKey(p.SessionID), p.messageKey(s.ID)}, hashOf(blocks)
	}
	c.addRun(r, len(s.queue), blocks, *p.Audit)
	// Rules may be newer than the agent's record. An earlier release would ignore a deny, a timeout and a checkout.
	if len(spec.Rules) > 0 || r.Timeout > 0 || s.Checkout != nil {
		c.draft.writes = append(c.draft.writes, func(tx store.Tx) error { return tx.RequireFormat(store.ControlFormat) })
	}
	return r.ID, nil
}

// addRun puts a new run at a place in its session's queue.
func (c *conversation) addRun(r *run, place int, blocks []json.RawMessage, auditRecord wire.AuditRecord) {
	s := r.session
	s.AgentID, s.UpdatedAt = r.AgentID, r.CreatedAt
	s.queue = slices.Insert(s.queue, place, r)
	r.Title = titleOf(blocks)
	s.Title = cmp.Or(s.Title, r.Title)
	c.runs[r.ID] = r
	c.saveSession(s)
	c.setState(r, wire.RunQueued)

	// The journal gives this event its seq just before it calls the write below.
	first := c.draft.events[len(c.draft.events)-1]
	auditRecord.Source = wire.SourceACP
	auditRecord.AgentID, auditRecord.RunID, auditRecord.Model = &r.AgentID, r.ID, r.Model
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) (err error) {
		r.AfterSeq = first.Seq - 1
		r.AuditKey, err = audit.AppendKeyed(tx, &auditRecord)
		for _, key := range r.MessageKeys {
			err = errors.Join(err, tx.Put(store.RunsByRetryKey, []byte(key), r.ID))
		}
		return errors.Join(err, tx.Put(store.Prompts, []byte(r.ID), blocks), tx.Put(store.SessionRuns, childKey(s.ID, []byte(r.ID)), true))
	})
}

// titleOf returns the start of a prompt, on one line.
func titleOf(blocks []json.RawMessage) string {
	words := strings.Fields(fmt.Sprintf("%.400s", textOf(blocks)))
	return fmt.Sprintf("%.80s", strings.Join(words, " "))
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
