package turns

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/agents/policy"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

// denialMessageID keeps the daemon's explanation apart from the agent's last message.
const denialMessageID = acp.DenialMessageID

// permissionRequested takes the agent's request to use a tool. It answers at once, or leaves an approval pending.
func (c *conversation) permissionRequested(id json.RawMessage, request acp.PermissionRequest) {
	r := c.subagentRun(request.SessionID, request.ToolCall.ToolCallID)
	s := c.byACPSessionID[request.SessionID]
	if s != nil {
		r = s.turn()
	}
	if r == nil {
		c.refuseOutsideTurn(id, request, s)
		return
	}
	if r.size > maxRunBytes || r.hasNoRoomFor(request.ToolCall.ToolCallID) || len(r.pending) >= maxPending {
		c.failOverLimit(r)
	} else if len(request.ToolCall.ToolCallID) > maxACPID {
		c.discardFrame(r.session, longToolID)
	}
	if r.EarlyEnd != nil {
		c.queueFrame(acp.Answer(id, nil)) // as the protocol asks of a turn that is cancelled
		return
	}
	r.session.heardAt = time.Now()
	call, isReady := c.readToolCall(r, &request.ToolCall)
	if !isReady {
		return // this frame is read again after the lookup
	}
	tool, isNews := c.noteRequestedTool(r, &request.ToolCall)
	a := r.newApproval(id, tool, request.Options)
	call.Incomplete = call.Incomplete || r.tooLarge[tool.ID]
	a.Command, a.Paths = call.Shown()
	call.WaysToAllow = len(a.optionsOfKind(acp.AllowOnce))
	decision := r.Policy.Decide(call.Request)
	if decision.Answer == wire.ToolAsk && !r.canShow(a) {
		reason := fmt.Sprintf("it is too large to show: a run's open requests may have %d MiB of input and content", maxHeldBytes>>20)
		decision = policy.Decision{Answer: wire.ToolDeny, Reason: reason}
		a.Input = nil
		a.Content = nil
	}
	a.Rule = decision.Rule
	switch decision.Answer {
	case wire.ToolDeny:
		r.Rejected = true
		c.saveRun(r)
		record := r.refusalRecord(a.CreatedAt)
		record.Subject, record.Rule = a.ApprovalID, decision.Rule
		c.audit(record)
		c.closeApproval(r, a, wire.ApprovalDenied, decision.Reason)
	case wire.ToolAllow:
		if len(r.Policy.Rules) > 0 {
			c.auditAllowed(r, a, decision.Rule)
		}
		if isNews { // no approval will show it, so an update must
			c.emitUpdate(r, acp.Encode(request.ToolCall))
		}
		c.emit(r, wire.Event{Type: wire.EventToolAllowed, Allowed: &wire.ToolAllowed{ToolID: a.ToolID, Rule: a.Rule}}, len(a.ToolID)+len(a.Rule))
		c.queueFrame(acp.Answer(id, a.Allow))
		tool.Status = wire.ToolInProgress
	default:
		if r.Policy.Timeout > 0 {
			a.ExpiresAt = new(a.CreatedAt.Add(r.Policy.Timeout))
		}
		r.pending = append(r.pending, a)
		c.emitApproval(r, a, wire.EventApprovalRequested)
		c.setState(r, wire.RunAwaitingApproval)
	}
	c.noteActivity(r.session)
}

// noteRequestedTool applies what a request for permission says of its tool call, and
// reports whether any of that is news. It turns call into the update that would say so.
func (c *conversation) noteRequestedTool(r *run, call *acp.Update) (tool *acp.Tool, isNews bool) {
	var before acp.Tool
	if known := r.tools[call.ToolCallID]; known != nil {
		before = *known
	}
	call.Status = "" // it is still to run, whatever the agent says
	if before.Status.Final() {
		call.Status = wire.ToolPending
	}
	tool = c.noteTool(r, call)
	if before.Status == "" {
		call.Kind, call.Title = acp.UpdateToolCall, tool.Name()
		return tool, true
	}
	call.Kind = acp.UpdateTool
	isSame := before.Kind == tool.Kind && before.Title == tool.Title && bytes.Equal(before.Input, tool.Input) && bytes.Equal(before.Content, tool.Content)
	return tool, !isSame || r.tooLarge[tool.ID]
}

func (r *run) newApproval(requestID json.RawMessage, tool *acp.Tool, options []acp.Option) *approvalRecord {
	a := &approvalRecord{principals: r.principals, RequestID: requestID, Approval: wire.Approval{
		ApprovalID: ulid.Make().String(), RunID: r.ID, AgentID: r.AgentID, State: wire.ApprovalPending, CreatedAt: time.Now().UTC(),
		Principal: r.Owner, Profile: r.Profile, Approvers: r.Policy.Approvers,
		ToolID: tool.ID, ToolName: tool.Name(), Kind: tool.Kind, Input: tool.Input, Content: tool.Content,
	}}
	a.offer(options)
	return a
}

// canShow reports whether a new approval has all of its tool call, and fits beside those that are pending.
func (r *run) canShow(a *approvalRecord) bool {
	size := a.size()
	for _, other := range r.pending {
		size += other.size()
	}
	return size <= maxHeldBytes && !r.tooLarge[a.ToolID]
}

func (a *approvalRecord) size() int {
	size := len(a.Input) + len(a.Content) + len(a.ToolName) + len(a.ToolID) + len(a.Command) + len(a.Rule)
	for _, path := range a.Paths {
		size += len(path)
	}
	return size
}

func (r *run) refusalRecord(at time.Time) *wire.AuditRecord {
	record := &wire.AuditRecord{
		Time: at, Source: wire.SourceACP, Caller: r.Caller, Method: acp.MethodPermission, AgentID: &r.AgentID,
		RunID: r.ID, Model: r.Model, Outcome: wire.CodeForbidden.String(), TraceID: r.TraceID,
	}
	if r.Owner != r.Caller {
		record.OnBehalfOf = r.Owner
	}
	return record
}

// auditAllowed records a request that was allowed with no approval, so the record names its tool call.
func (c *conversation) auditAllowed(r *run, a *approvalRecord, rule string) {
	record := r.refusalRecord(a.CreatedAt)
	record.Outcome, record.Subject, record.Rule = wire.OutcomeOK, a.ToolID, rule
	c.audit(record)
	// An agent could otherwise ask for ever, and have the same input read and a record stored each time.
	r.size += a.size() + len(rule) + eventOverhead
}

func (c *conversation) audit(record *wire.AuditRecord) {
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error { return audit.Append(tx, record) })
}

func (c *conversation) emitApproval(r *run, a *approvalRecord, event wire.EventType) {
	c.emit(r, wire.Event{Type: event, Approval: new(a.Approval)}, a.size())
	c.draft.approvals = append(c.draft.approvals, a)
}

// closeApproval settles an approval, and answers the agent.
func (c *conversation) closeApproval(r *run, a *approvalRecord, state wire.ApprovalState, reason string) {
	a.State = state
	a.Reason = orNil(reason)
	a.ClosedAt = new(time.Now().UTC())
	option := a.Reject
	switch state {
	case wire.ApprovalApproved:
		option = a.Allow
	case wire.ApprovalCancelled:
		option = nil
	}
	if option != nil {
		a.OptionID = *option
	}
	c.emitApproval(r, a, wire.EventApprovalDecided)
	if a.RequestID != nil { // it is lost with a damaged record
		r.session.lastAnswerNumber = c.queueTimedFrame(acp.Answer(a.RequestID, option), &r.session.heardAt)
	}
	if r.tools[a.ToolID] != nil {
		r.updateTool(&acp.Update{ToolCallID: a.ToolID, Status: toolStatusAfter(state)})
	}
	r.session.heardAt = time.Now() // it was silent because it waited for this answer
	r.pending = slices.DeleteFunc(r.pending, func(open *approvalRecord) bool { return open == a })
	if len(r.pending) == 0 && r.EndedAt.IsZero() {
		c.setState(r, wire.RunRunning)
	}
	c.noteActivity(r.session)
}

// toolStatusAfter returns how far a tool call has come once its approval is in a state.
func toolStatusAfter(state wire.ApprovalState) wire.ToolStatus {
	switch state {
	case wire.ApprovalPending:
		return wire.ToolPending
	case wire.ApprovalApproved:
		return wire.ToolInProgress
	case wire.ApprovalCancelled:
		return wire.ToolCancelled
	}
	return wire.ToolDenied
}

// denyRun closes an approval as denied or expired, and ends its run.
func (c *conversation) denyRun(r *run, a *approvalRecord, state wire.ApprovalState, reason string) {
	c.closeApproval(r, a, state, reason)
	verdict := "nobody approved it in time"
	if a.DecidedBy != nil {
		if verdict = *a.DecidedBy + " denied it"; reason != "" {
			verdict += ": " + reason
		}
	}
	c.endEarly(r, wire.RunDenied, fmt.Sprintf("The turn ended without running %.200q, because %s.", a.ToolName, verdict))
}

func (c *conversation) cancelApprovals(r *run) {
	for _, a := range slices.Clone(r.pending) {
		c.closeApproval(r, a, wire.ApprovalCancelled, "its turn has ended")
	}
}

func (c *conversation) permissionWithdrawn(requestID json.RawMessage) {
	for _, r := range c.runs {
		if i := slices.IndexFunc(r.pending, func(a *approvalRecord) bool { return bytes.Equal(a.RequestID, requestID) }); i >= 0 {
			c.closeApproval(r, r.pending[i], wire.ApprovalCancelled, "the agent withdrew its request")
		}
	}
}

// approvalDeadline returns when the oldest of a run's pending approvals expires, or nil.
func (r *run) approvalDeadline() *time.Time {
	if len(r.pending) == 0 {
		return nil
	}
	return r.pending[0].ExpiresAt
}

// expireApproval denies a run whose oldest approval has waited too long.
func (c *conversation) expireApproval(r *run) {
	c.denyRun(r, r.pending[0], wire.ApprovalExpired, fmt.Sprintf("nobody decided within %v", r.Policy.Timeout))
}
