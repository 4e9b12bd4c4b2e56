package turns

import (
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
	recordChanged bool // the conversationRecord
	countsChanged bool // its tokens, tool calls or progress
	processEnded  bool
	snapshotDue   bool
	// kind is [events.Freeing] for a draft that makes room.
	kind events.Kind
	// sendBytes is the size of the frames that it has queued.
	sendBytes int

	events    []*events.Event
	sessions  []*session
	runs      []*run
	approvals []*approvalRecord
	writes    []func(store.Tx) error
}

func (d *draft) empty() bool {
	return !d.recordChanged && !d.processEnded && len(d.events)+len(d.sessions)+len(d.runs)+len(d.approvals)+len(d.writes) == 0
}

// eventOverhead is about what an event adds to its payload. A chunk counts for that too, although a block holds it in less.
const eventOverhead = 400

// emit adds an event to a run, whose size is about that of its payload.
func (c *conversation) emit(r *run, e wire.Event, size int) *events.Event {
	event := &events.Event{Event: e, InRunLog: true, Subject: events.Subject{
		AgentID: r.AgentID, RunID: r.ID, Owner: r.Owner, Caller: r.Caller, Labels: c.process.Spec.Labels,
	}}
	r.size += size + eventOverhead
	c.draft.events = append(c.draft.events, event)
	return event
}

func (c *conversation) emitUpdate(r *run, update json.RawMessage) {
	event := c.emit(r, wire.Event{Type: wire.EventRunUpdate, Update: update}, len(update))
	event.Chunk = c.chunks.split(update)
}

// addNotice adds a notice to a run.
func (c *conversation) addNotice(r *run, text string) { c.emitUpdate(r, acp.Notice(text)) }

// saveRun adds a run's record to the draft.
func (c *conversation) saveRun(r *run) { c.draft.runs = append(c.draft.runs, r) }

// saveSession adds a session to the draft, and brings the maps that hold it up to date.
func (c *conversation) saveSession(s *session) {
	if s.Checkout != nil && c.process.Spec.Sandbox.IsOn() {
		s.Checkout.Confined = true // the profile may have gained its sandbox since the session began
	}
	c.draft.sessions = append(c.draft.sessions, s)
	c.indexSession(s)
}

func (c *conversation) indexSession(s *session) {
	c.HasServed = true
	c.hasServed.Store(true)
	c.sessions[s.ID] = s
	if s.Hosting.Open {
		c.byACPSessionID[s.ACPSessionID] = s
	}
	if s.Hosting.RequestID != 0 || len(s.queue) > 0 || s.Hosting.CallerWaits {
		c.sessionsWithWork[s.ID] = s
		return
	}
	delete(c.sessionsWithWork, s.ID)
	if len(c.sessionsWithWork) == 0 {
		c.idleSince = time.Now()
	}
}

// isStored reports whether the conversation is loaded, and has no change that is not committed.
func (c *conversation) isStored() bool {
	return c.loadedState != nil && c.draft.empty() && !c.draft.countsChanged
}

// flush stores the draft. Only then may the frames in the outbox be sent.
func (c *conversation) flush() error {
	if err := c.commit(); err != nil {
		c.loadedState = nil
		return err
	}
	if c.Ready {
		c.handshake.finish(c.Capabilities, nil)
	}
	return nil
}

// commit stores the draft, and wakes the callers who wait on what it changes.
func (c *conversation) commit() error {
	d := &c.draft
	if d.countsChanged {
		// Counts go first, so that a spent budget freezes the agent before it gets
		// an answer. After a crash the same frames add up to the same totals.
		if err := c.process.Report(agents.Report{Progress: c.Progress, Task: c.Task, Tokens: c.Tokens, ToolCalls: c.ToolCalls, Cost: c.Cost}); err != nil {
			return err
		}
		d.countsChanged = false
	}
	if d.empty() {
		c.draft = draft{}
		return nil
	}
	if err := c.service.journal.Commit(events.Change{Kind: d.kind, Events: d.events, Write: c.write}); err != nil {
		return err
	}
	c.countDraft()
	last := ""
	for _, e := range d.events {
		if e.RunID != last {
			last = e.RunID
			c.service.wakeWatchers(last)
		}
	}
	for _, s := range d.sessions {
		c.service.wakeWatchers(s.ID)
	}
	if d.snapshotDue {
		nudge(c.service.workspaces.due)
	}
	c.draft = draft{}
	return nil
}

// write puts the draft into a transaction. It runs in the journal's goroutine, while ours waits for it.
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
	for _, r := range distinct(d.runs) {
		note(tx.Put(store.Runs, []byte(r.ID), &r.runRecord))
	}
	for _, a := range d.approvals {
		id := []byte(a.ApprovalID)
		note(tx.Put(store.Approvals, id, a), tx.Put(store.RunApprovals, childKey(a.RunID, id), true),
			keep(a.State == wire.ApprovalPending, store.Pending, id, true))
	}
	for _, s := range distinct(d.sessions) {
		s.Hosting.Queue = nil
		for _, r := range s.queue {
			s.Hosting.Queue = append(s.Hosting.Queue, r.ID)
		}
		hosted := c.sessions[s.ID] != nil
		note(tx.Put(store.Sessions, []byte(s.ID), &s.sessionRecord), keep(hosted, store.Hosted, childKey(agentID, []byte(s.ID)), true))
		if name := []byte(s.nameKey()); s.Name != "" && !tx.Has(store.SessionNames, name) {
			note(tx.Put(store.SessionNames, name, s.ID)) // it expired just as it was prompted
		}
	}
	note(keep(!d.processEnded, store.Conversations, []byte(agentID), &c.conversationRecord))
	return errors.Join(failures...)
}

// distinct returns each item once, in the order of their first appearance.
func distinct[T comparable](items []T) (once []T) {
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item], once = true, append(once, item)
		}
	}
	return once
}
