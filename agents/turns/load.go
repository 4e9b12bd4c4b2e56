package turns

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// damage is what a load could not decode. A damaged record fails the runs that
// need it and is then written afresh, so that it is met only once.
type damage struct {
	conversation error
	runs         map[*run]error
}

// load reads the conversation from the store, unless it is in memory. For a new
// conversation it also queues the request initialize.
func (c *conversation) load() error {
	if c.loadedState != nil {
		return nil
	} else if err := c.service.journal.Health(); err != nil {
		return err // nothing could come of it
	}
	now := time.Now()
	c.loadedState = &loadedState{
		sessions: map[string]*session{}, byACPSessionID: map[string]*session{}, sessionsWithWork: map[string]*session{}, runs: map[string]*run{},
		awaiting: map[uint64]*time.Time{}, clock: clock{since: now}, idleSince: now,
	}
	found := damage{runs: map[*run]error{}}
	err := c.service.journal.View(func(tx store.Tx) error {
		if _, err := tx.Get(store.Conversations, []byte(c.process.AgentID), &c.conversationRecord); err != nil {
			// Its place in the spool is lost with it, and frames must not take effect twice.
			c.conversationRecord = conversationRecord{LastOutgoingNumber: initializeID}
			c.faults.stoppedReading, c.faults.cause = true, err.Error()
		}
		for id := range children(tx, store.Hosted, c.process.AgentID) {
			c.loadSession(tx, string(id), &found)
		}
		c.loadCalls(tx)
		return nil
	})
	for _, r := range c.runs {
		err = cmp.Or(err, c.loadTools(r))
	}
	if err != nil {
		c.loadedState = nil
		return err
	}
	c.process.spool.Rewind(c.LastLineRead)
	c.draft.countsChanged = c.LastOutgoingNumber > 0
	if c.LastOutgoingNumber == 0 {
		c.queueTimedFrame(acp.Request(initializeID, acp.MethodInitialize, acp.Initialize{
			ProtocolVersion: acp.Version, ClientInfo: acp.Implementation{Name: "acpd", Version: c.service.version},
		}), &c.clock.since)
	}
	c.hasServed.Store(c.HasServed)
	c.adoptActivity()
	c.publishCounts()
	c.failDamaged(found)
	return nil
}

func (c *conversation) failDamaged(found damage) {
	for r, err := range found.runs {
		c.saveRun(r)
		c.endEarly(r, wire.RunFailed, "it cannot go on: "+err.Error())
	}
	if c.faults.stoppedReading {
		c.failProcess(c.faults.cause)
	} else if found.conversation != nil {
		c.failProcess(found.conversation.Error())
	}
}

func (c *conversation) loadSession(tx store.Tx, id string, found *damage) {
	s := new(session)
	if _, err := tx.Get(store.Sessions, []byte(id), &s.sessionRecord); err != nil {
		// Nothing says any more what the agent is doing in it, so the process must end.
		found.conversation = err
		now := time.Now().UTC()
		s.sessionRecord = sessionRecord{ID: id, Owner: c.process.Owner, Profile: c.process.Profile, AgentID: c.process.AgentID, CreatedAt: now, UpdatedAt: now, ContextLost: true}
		for runID := range children(tx, store.SessionRuns, id) {
			s.Hosting.Queue = append(s.Hosting.Queue, string(runID))
		}
	}
	for _, runID := range s.Hosting.Queue {
		if r := c.loadRun(tx, s, runID, found); r != nil && !r.State.Final() {
			s.queue = append(s.queue, r)
		}
	}
	s.last = c.loadRun(tx, s, s.Hosting.Last, found)
	c.indexSession(s)
}

// loadRun returns nil if there is no such run, or it has ended and is damaged.
func (c *conversation) loadRun(tx store.Tx, s *session, id string, found *damage) *run {
	var record runRecord
	exists, err := tx.Get(store.Runs, []byte(id), &record)
	if !exists || err != nil && id == s.Hosting.Last && s.Hosting.Method != acp.MethodPrompt {
		return nil
	} else if err != nil {
		record = runRecord{
			ID: id, SessionID: s.ID, AgentID: c.process.AgentID, Profile: s.Profile,
			principals: principals{Owner: s.Owner, Caller: s.Owner}, CreatedAt: s.UpdatedAt, State: wire.RunRunning, SentAt: c.process.Now(),
		}
	}
	r := newRun(s, record)
	if r.State.Final() {
		return r
	}
	c.runs[id] = r
	for approvalID := range children(tx, store.RunApprovals, id) {
		if !tx.Has(store.Pending, approvalID) {
			continue
		}
		a := new(approvalRecord)
		if _, damaged := tx.Get(store.Approvals, approvalID, a); damaged != nil {
			err = damaged
			*a = approvalRecord{principals: r.principals, Approval: wire.Approval{ApprovalID: string(approvalID), RunID: id, AgentID: r.AgentID, Kind: wire.ToolOther}}
		}
		r.pending = append(r.pending, a)
	}
	if err != nil {
		found.runs[r] = err
	}
	return r
}

// loadTools reads what a run's log says of its tool calls, and the size of that log.
func (c *conversation) loadTools(r *run) error {
	r.size = 0
	// The log is read in place, a part at a time, because copies of its large events would fill the memory.
	for after, more := uint64(0), true; more; {
		more = false
		err := c.service.journal.View(func(tx store.Tx) error {
			count := 0
			for seq, event := range events.RunEvents(tx, r.ID, after) {
				r.size += len(event)
				r.replayTool(event)
				count++
				if count == stepFrames {
					after, more = seq, true
					break
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replayTool applies a stored event to the run's tool calls, if it is about one.
func (r *run) replayTool(event []byte) {
	if !bytes.Contains(event, []byte(`"toolCallId"`)) && !bytes.Contains(event, []byte(`"tool_id"`)) {
		return
	}
	e := acp.Decode[struct {
		Update   acp.Update     `json:"update"`
		Approval *wire.Approval `json:"approval"`
	}](json.RawMessage(event))
	if a := e.Approval; a != nil {
		r.updateTool(&acp.Update{ToolCallID: a.ToolID, Title: a.ToolName, ToolKind: a.Kind, RawInput: a.Input, Status: toolStatusAfter(a.State)})
	} else if e.Update.IsTool() {
		r.updateTool(&e.Update)
	}
}
