package turns

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// A draft is what a step has changed in memory and has yet to store.
type draft struct {
	moved   bool // the conversation's own record
	counted bool // its counts or progress
	ended   bool // the process is over
	// undone is why something that the draft tells of could not be done yet.
	undone error

	events    []*events.Event
	sessions  []*session
	runs      []*run
	approvals []*approvalRecord
	writes    []func(store.Tx) error
}

func (d *draft) empty() bool {
	return !d.moved && !d.ended && len(d.events)+len(d.sessions)+len(d.runs)+len(d.approvals)+len(d.writes) == 0
}

// eventOverhead is about what storing an event adds to its payload.
const eventOverhead = 400

// emit adds an event to a run, whose size is about that of its payload.
func (c *conversation) emit(r *run, e wire.Event, size int) {
	event := &events.Event{Event: e, Subject: events.Subject{
		AgentID: r.AgentID, RunID: r.ID, Owner: r.Owner, Caller: r.Caller, Labels: c.process.Spec.Labels,
	}}
	r.size += size + eventOverhead
	c.draft.events = append(c.draft.events, event)
}

func (c *conversation) emitUpdate(r *run, update json.RawMessage) {
	c.emit(r, wire.Event{Type: wire.EventRunUpdate, Update: update}, len(update))
}

// send queues a frame for the agent, and returns its number.
func (c *conversation) send(frame json.RawMessage) uint64 {
	c.Outbox, c.draft.moved = append(c.Outbox, frame), true
	c.Numbered++
	return c.Numbered
}

// ask sends a session's next request.
func (c *conversation) ask(s *session, method string, params any) {
	s.Hosting.Request, s.Hosting.Method = c.send(acp.Request(c.Numbered+1, method, params)), method
	s.askedAt = time.Now()
	c.touch(s)
}

// touch has a session stored, and files it as busy or not.
func (c *conversation) touch(s *session) {
	c.draft.sessions = append(c.draft.sessions, s)
	c.file(s)
}

func (m *memory) file(s *session) {
	if m.sessions[s.ID] = s; s.Hosting.Open {
		m.byRemote[s.RemoteID] = s
	}
	if s.Hosting.Request != 0 || len(s.queue) > 0 || s.Hosting.Wanted {
		m.busy[s.ID] = s
	} else if delete(m.busy, s.ID); len(m.busy) == 0 {
		m.idleSince = time.Now()
	}
}

// flush stores the draft, and only then sends what the agent is owed.
func (c *conversation) flush() error {
	if err := c.commit(); err != nil {
		c.memory = nil
		return err
	}
	for len(c.Outbox) > 0 {
		err := c.process.Send(c.Numbered-uint64(len(c.Outbox))+1, c.Outbox[0])
		if wire.CodeOf(err) == wire.CodeLimitExceeded {
			c.giveUp("it has stopped reading its input")
		} else if err != nil && wire.CodeOf(err) != wire.CodeInvalidState { // that one has ended, as the next step finds
			break // the change is stored, so it must not be refused; tend tries again
		}
		c.Outbox[0], c.Outbox = nil, c.Outbox[1:]
	}
	return nil
}

func (c *conversation) commit() error {
	d := &c.draft
	if d.undone != nil {
		return d.undone
	}
	if d.counted {
		// Counts go first, so that a spent budget freezes the agent before it gets
		// an answer. After a crash the same frames add up to the same totals.
		if err := c.process.Report(agents.Report{Progress: c.Progress, Task: c.Task, Tokens: c.Tokens, ToolCalls: c.ToolCalls}); err != nil {
			return err
		}
		d.counted = false
	}
	if d.empty() {
		return nil
	}
	if err := c.service.journal.Commit(events.Change{Events: d.events, Write: c.write}); err != nil {
		return err
	}
	c.countDraft()
	last := ""
	for _, e := range d.events {
		if e.RunID != last {
			last = e.RunID
			c.service.raise(last)
		}
	}
	for _, s := range d.sessions {
		c.service.raise(s.ID)
	}
	c.draft = draft{}
	return nil
}

// write runs in the journal's goroutine, while ours waits for it.
func (c *conversation) write(tx store.Tx) error {
	d, agentID := &c.draft, c.process.AgentID
	var failures []error
	note := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			failures = append(failures, err)
		}
	}
	// keep stores or deletes an entry of an index.
	keep := func(listed bool, bucket store.Bucket, key []byte, value any) error {
		if listed {
			return tx.Put(bucket, key, value)
		}
		return tx.Delete(bucket, key)
	}
	for _, write := range d.writes {
		note(write(tx))
	}
	for _, e := range d.events {
		note(tx.PutRaw(store.RunLogs, childKey(e.RunID, store.Key(e.Seq)), e.Encoded()))
	}
	for _, r := range d.runs {
		note(tx.Put(store.Runs, []byte(r.ID), &r.runRecord))
	}
	for _, a := range d.approvals {
		id := []byte(a.ApprovalID)
		note(tx.Put(store.Approvals, id, a), tx.Put(store.RunApprovals, childKey(a.RunID, id), true),
			keep(a.State == wire.ApprovalPending, store.Pending, id, true))
	}
	for _, s := range d.sessions {
		s.Hosting.Queue = nil
		for _, r := range s.queue {
			s.Hosting.Queue = append(s.Hosting.Queue, r.ID)
		}
		note(tx.Put(store.Sessions, []byte(s.ID), &s.sessionRecord), keep(!d.ended, store.Hosted, childKey(agentID, []byte(s.ID)), true))
	}
	note(keep(!d.ended, store.Conversations, []byte(agentID), &c.conversationRecord))
	return errors.Join(failures...)
}

// load reads the conversation from the store, unless it is in memory.
func (c *conversation) load() error {
	if c.memory != nil {
		return nil
	} else if err := c.service.journal.Health(); err != nil {
		return err // nothing could come of it
	}
	now := time.Now()
	m := &memory{
		sessions: map[string]*session{}, byRemote: map[string]*session{}, busy: map[string]*session{}, runs: map[string]*run{},
		awakeSince: now, idleSince: now,
	}
	err := c.service.journal.View(func(tx store.Tx) error {
		if _, err := tx.Get(store.Conversations, []byte(c.process.AgentID), &m.conversationRecord); err != nil {
			return err
		}
		for id := range children(tx, store.Hosted, c.process.AgentID) {
			if err := m.loadSession(tx, id); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, r := range m.runs {
		t, err := c.service.transcribe(context.Background(), r.ID)
		if err != nil {
			return err
		}
		r.tools, r.size = t.tools, t.size
	}
	m.spool, m.draft.counted = c.process.Spool(m.Read), m.Numbered > 0
	if c.memory = m; m.Numbered == 0 {
		c.send(acp.Request(initializeID, acp.MethodInitialize, acp.Initialize{
			ProtocolVersion: acp.Version, ClientInfo: acp.Implementation{Name: "acpd", Version: c.service.version},
		}))
	}
	c.takeCensus()
	return nil
}

func (m *memory) loadSession(tx store.Tx, id []byte) error {
	s := &session{heardAt: m.awakeSince}
	if _, err := tx.Get(store.Sessions, id, &s.sessionRecord); err != nil {
		return err
	}
	for _, runID := range append(s.Hosting.Queue, s.Hosting.Last) {
		r := &run{session: s, tools: map[string]*acp.Tool{}}
		if found, err := tx.Get(store.Runs, []byte(runID), &r.runRecord); err != nil {
			return err
		} else if !found {
			continue
		}
		if runID == s.Hosting.Last {
			s.last = r
		} else {
			s.queue = append(s.queue, r)
		}
		if r.State.Final() {
			continue
		}
		m.runs[r.ID] = r
		for id := range children(tx, store.RunApprovals, r.ID) {
			a := new(approvalRecord)
			if _, err := tx.Get(store.Approvals, id, a); err != nil {
				return err
			} else if a.State == wire.ApprovalPending {
				r.pending = append(r.pending, a)
			}
		}
	}
	m.file(s)
	return nil
}
