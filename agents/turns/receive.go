package turns

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/jsondepth"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	// initializeID is the id of a conversation's first frame.
	initializeID = 1

	// A run that passes one of these is the work of an agent gone wrong.
	maxRunBytes  = 128 << 20
	maxToolCalls = 10000
	maxPending   = 256

	longToolID = "it gave a tool call an id of more than 1,024 bytes"

	// maxHeldBytes bounds the titles, input and content that a run keeps in memory for its
	// unfinished tool calls, and again for its pending approvals.
	maxHeldBytes = 8 << 20
)

// receive takes in one frame. stopping says that the agent wrote it after it had been told to exit.
func (c *conversation) receive(spooled agents.Frame, stopping bool) {
	c.tick = spooled.Tick
	defer func() { c.tick = 0 }()
	switch {
	case spooled.Fault != "":
		c.discardFrame(nil, spooled.Fault)
		return
	case spooled.Truncated || spooled.Line == c.faults.badLine:
		c.discardFrame(c.byACPSessionID[acp.UpdatedSession(spooled.Data)], "it sent a frame that the daemon could not take in, for lack of memory or a fault that it has logged")
		return
	case jsondepth.Exceeds(spooled.Data, jsondepth.Max):
		c.refuseDeep(acp.ParseFrame(jsondepth.Cut(spooled.Data, jsondepth.Max)), stopping)
		return
	}
	if p, isUsual := c.chunks.readUsual(spooled.Data); isUsual {
		c.updateReceived(p, c.chunks.decoded)
		return
	}
	switch f := acp.ParseFrame(spooled.Data); {
	case f.Method == acp.MethodUpdate && !acp.Present(f.ID): // some libraries write a null id
		p := acp.Decode[acp.SessionUpdate](f.Params)
		c.updateReceived(p, acp.Decode[acp.Update](p.Update))
	case f.Method == acp.MethodPermission && f.ID != nil:
		c.permissionRequested(f.ID, acp.Decode[acp.PermissionRequest](f.Params))
	case f.Method == acp.MethodCancelRequest:
		c.permissionWithdrawn(acp.Decode[acp.CancelRequest](f.Params).RequestID)
	case f.Method == acp.MethodSetupBegan && f.ID == nil:
		c.setupBegan()
	case f.Method == acp.MethodSetupEnded && f.ID == nil:
		c.setupEnded()
	case f.Method == "":
		c.answerReceived(f, stopping)
	case f.ID != nil:
		refusal := acp.Refusal(f.ID, &acp.Error{Code: acp.CodeMethodNotFound, Message: "Method not found"})
		c.queueAnswer(acp.Decode[acp.SessionRef](f.Params).SessionID, refusal)
	}
}

// queueAnswer queues the answer to a request that the agent made in a session.
// The agent may have been waiting for it, so that session's silence timeout starts
// again. If the session is unknown, the timeout of every turn does.
func (c *conversation) queueAnswer(acpSessionID string, frame json.RawMessage) {
	if s := c.byACPSessionID[acpSessionID]; s != nil {
		c.queueTimedFrame(frame, &s.heardAt)
		return
	}
	c.queueFrame(frame)
	for _, r := range c.turnsInProgress() {
		r.session.heardAt = time.Now()
	}
}

// refuseDeep deals with a frame that nested too deeply, of which it is given the outer levels.
func (c *conversation) refuseDeep(f acp.Frame, stopping bool) {
	why := fmt.Sprintf("it sent a frame that nests more than %d levels deep", jsondepth.Max)
	if f.Method == "" {
		c.answerReceived(acp.Frame{ID: f.ID, Error: &acp.Error{Code: int(wire.CodeInvalidRequest), Message: why}}, stopping)
		return
	}
	request := acp.Decode[acp.PermissionRequest](f.Params)
	if s := c.byACPSessionID[request.SessionID]; s != nil {
		c.discardFrame(s, why)
	} else if r := c.subagentRun(request.SessionID, request.ToolCall.ToolCallID); r != nil {
		c.discardFrame(r.session, why)
	}
	if f.Method == acp.MethodPermission && f.ID != nil {
		c.queueFrame(acp.Answer(f.ID, nil))
	} else if acp.Present(f.ID) {
		c.queueFrame(acp.Refusal(f.ID, &acp.Error{Code: int(wire.CodeInvalidRequest), Message: why}))
	}
}

func (c *conversation) answerReceived(f acp.Frame, stopping bool) {
	id, err := strconv.ParseUint(strings.Trim(string(f.ID), `"`), 10, 64)
	switch {
	case err != nil || id == 0: // not a request of ours
	case id == initializeID && !c.Ready:
		c.initializeAnswered(f)
	case id == c.Login.RequestID:
		c.loginAnswered(f)
	default:
		for _, s := range c.sessionsWithWork {
			if s.Hosting.RequestID == id {
				c.sessionAnswered(s, f, stopping)
				return
			}
		}
	}
}

// sessionAnswered takes the answer to a session's request in flight.
func (c *conversation) sessionAnswered(s *session, f acp.Frame, stopping bool) {
	id, method := s.Hosting.RequestID, s.Hosting.Method
	s.Hosting.RequestID, s.Hosting.Method = 0, ""
	switch method {
	case acp.MethodPrompt:
		c.promptAnswered(s, f, stopping)
	case acp.MethodSetMode, acp.MethodSetOption:
		c.settingAnswered(s, f)
	case acp.MethodCloseSession:
		c.closeAnswered(s, f)
	default:
		c.openAnswered(s, id, method, f)
	}
	c.noteActivity(s)
	c.saveSession(s)
	if !s.Hosting.Open && c.isIdle(s) {
		c.forgetSession(s)
	}
}

func (c *conversation) initializeAnswered(f acp.Frame) {
	switch result := acp.Decode[acp.Initialized](f.Result); {
	case f.Error != nil:
		c.failProcess("it refused to initialize: " + f.Error.Error())
	case result.ProtocolVersion != acp.Version:
		c.failProcess(fmt.Sprintf("it speaks version %d of the Agent Client Protocol, and acpd speaks %d", result.ProtocolVersion, acp.Version))
	default:
		can := result.AgentCapabilities
		c.Ready, c.Capabilities = true, new(result.Capabilities())
		c.CanLoad = can.LoadSession
		c.CanResume = can.SessionCapabilities.Resume != nil
		c.CanClose = can.SessionCapabilities.Close != nil
		c.logInEarly(result.AuthMethods)
	}
}

// updateReceived files an update under the run that was prompted last. One that comes
// while its session is being restored is history, and is stored already.
func (c *conversation) updateReceived(p acp.SessionUpdate, u acp.Update) {
	if !bytes.HasPrefix(p.Update, []byte("{")) {
		return
	}
	s := c.byACPSessionID[p.SessionID]
	if s == nil {
		c.updatedElsewhere(p, &u)
		return
	}
	s.heardAt = time.Now()
	r := s.last
	if r == nil && len(s.queue) > 0 {
		r = s.queue[0]
	}
	c.keepOffers(s, u.Kind, p.Update)
	if r != nil {
		c.storeUpdate(r, p.Update, &u)
	} else if u.Kind == acp.UpdateCommands {
		s.Hosting.NewCommands = true
	}
}

// updatedElsewhere takes an update for a session that is not open: one that is being opened, or a subagent's.
func (c *conversation) updatedElsewhere(p acp.SessionUpdate, u *acp.Update) {
	if u.Kind == acp.UpdateCommands && c.isOpeningSession() {
		c.keepEarlyCommands(p)
		return
	}
	r := c.subagentRun(p.SessionID, u.ToolCallID)
	if r == nil {
		return
	}
	r.session.heardAt = time.Now()
	if u.IsTool() { // a subagent's words are not the reply, but its tool calls are the run's
		c.storeUpdate(r, p.Update, u)
	}
}

// storeUpdate adds an update to a run, and counts what it reports.
func (c *conversation) storeUpdate(r *run, encoded json.RawMessage, u *acp.Update) {
	if r.size+len(encoded) > maxRunBytes || u.IsTool() && r.hasNoRoomFor(u.ToolCallID) {
		r.Incomplete = true
		c.failOverLimit(r)
		return
	}
	if len(u.ToolCallID) > maxACPID {
		c.discardFrame(r.session, longToolID)
		return
	}
	if !r.Incomplete {
		c.emitUpdate(r, encoded)
	}
	switch {
	case u.IsTool():
		c.noteTool(r, u)
	case u.Kind == acp.UpdatePlan:
		done, task := acp.Progress(u.Entries)
		c.Progress = &done
		c.Task = new(fmt.Sprintf("%.256s", task))
		c.draft.countsChanged = true
	case u.Kind == acp.UpdateConfig:
		c.setModel(r)
	case u.Kind == acp.UpdateUsage:
		c.addReportedCost(r, u.Cost)
		c.addReportedTokens(r, u.Meta.Usage.Total())
	default:
		c.addReportedTokens(r, u.Meta.Usage.Total())
	}
}

// hasNoRoomFor reports whether a tool call would be one more than a run can hold.
func (r *run) hasNoRoomFor(toolID string) bool {
	return r.tools[toolID] == nil && len(r.tools) >= maxToolCalls
}

func (c *conversation) failOverLimit(r *run) {
	why := fmt.Sprintf("it sent more than a run can hold (%d MiB, %d tool calls, %d approvals at once)", maxRunBytes>>20, maxToolCalls, maxPending)
	if r.session.turn() == r {
		c.endEarly(r, wire.RunFailed, c.describeFault(why))
	} else {
		c.failProcess(why) // there is no turn to cancel
	}
}

// noteTool applies an update to its tool call, which it counts if that is new.
func (c *conversation) noteTool(r *run, u *acp.Update) *acp.Tool {
	// An ended run has forgotten its tools, so there only an announcement is new.
	if r.tools[u.ToolCallID] == nil && (!r.State.Final() || u.Kind == acp.UpdateToolCall) {
		c.ToolCalls++
		c.draft.countsChanged = true
	}
	tool := r.updateTool(u)
	c.noteActivity(r.session)
	return tool
}

func (r *run) updateTool(u *acp.Update) *acp.Tool {
	tool := cmp.Or(r.tools[u.ToolCallID], acp.NewTool(u.ToolCallID))
	heldByOthers := r.heldBytes
	if r.activeTools[tool.ID] != nil {
		heldByOthers -= heldSize(tool)
	}
	tool.Apply(u)
	if r.State.Final() {
		return tool
	}
	r.tools[tool.ID], r.activeTools[tool.ID] = tool, tool
	// Only what a later request for permission might leave out is worth its memory.
	tool.Output, tool.Status = nil, wire.ToolStatus(fmt.Sprintf("%.64s", tool.Status))
	tooLarge := heldByOthers+heldSize(tool) > maxHeldBytes
	if tooLarge || tool.Status.Final() {
		tool.Input, tool.Content, tool.Locations = nil, nil, nil
		tool.Title = fmt.Sprintf("%.256s", tool.Title)
	}
	if tool.Status.Final() {
		delete(r.activeTools, tool.ID)
		delete(r.tooLarge, tool.ID)
		r.heldBytes = heldByOthers
		return tool
	}
	if tooLarge {
		r.tooLarge[tool.ID] = true
	}
	r.heldBytes = heldByOthers + heldSize(tool)
	return tool
}

func heldSize(tool *acp.Tool) int {
	return len(tool.Title) + len(tool.Input) + len(tool.Content) + len(tool.Locations)
}

// setModel gives a run, and its audit record, the model that the agent has named.
func (c *conversation) setModel(r *run) {
	model := fmt.Sprintf("%.256s", r.session.Model)
	if model == "" || model == r.Model || r.State.Final() {
		return
	}
	r.Model = model
	c.saveRun(r)
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error {
		return audit.Amend(tx, r.AuditKey, func(record *wire.AuditRecord) { record.Model = model })
	})
}
