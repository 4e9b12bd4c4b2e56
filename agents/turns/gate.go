package turns

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	maxReason = 4096
	// denialMessageID keeps the daemon's explanation apart from the agent's last message.
	denialMessageID = acp.DenialMessageID
)

// refusal returns why a kind of tool is refused without asking, or "".
func (p policy) refusal(kind wire.ToolKind) string {
	switch {
	case p.Kinds != nil && !slices.Contains(p.Kinds, kind):
		return fmt.Sprintf("the caller's token does not allow tools of the kind %s", kind)
	case p.Rules[kind] == wire.ToolDeny:
		return fmt.Sprintf("the profile denies tools of the kind %s", kind)
	}
	return ""
}

func (c *conversation) permissionAsked(id json.RawMessage, request acp.PermissionRequest) {
	var r *run
	if s := c.byRemote[request.SessionID]; s != nil {
		r = s.turn()
	}
	if r != nil && (r.size > maxRunBytes || len(r.tools) > maxToolCalls || len(r.pending) >= maxPending) {
		c.overflow(r)
	}
	if r == nil || r.Cut != nil {
		c.send(acp.Answer(id, nil)) // there is no turn that anyone could approve it for
		return
	}
	r.session.heardAt = time.Now()
	var before acp.Tool
	if known := r.tools[request.ToolCall.ToolCallID]; known != nil {
		before = *known
	}
	request.ToolCall.Status = "" // it is still to run, whatever the agent says
	if before.Status.Final() {
		request.ToolCall.Status = wire.ToolPending
	}
	tool := c.noteTool(r, &request.ToolCall)
	a := &approvalRecord{
		party: r.party, RequestID: id, Allow: request.Option(acp.AllowOnce), Reject: request.Option(acp.RejectOnce),
		Approval: wire.Approval{
			ApprovalID: ulid.Make().String(), RunID: r.ID, AgentID: r.AgentID, State: wire.ApprovalPending, CreatedAt: time.Now().UTC(),
			ToolID: tool.ID, ToolName: tool.Name(), Kind: tool.Kind, Input: tool.Input, Content: tool.Content,
		},
	}
	refusal := r.Policy.refusal(tool.Kind)
	if refusal == "" && a.Allow == nil {
		refusal = "the agent offered no way to allow it just once"
	}
	switch {
	case refusal != "":
		r.Rejected, c.draft.runs = true, append(c.draft.runs, r)
		c.audit(r.refusalRecord(a))
		c.close(r, a, wire.ApprovalDenied, refusal)
	case r.Policy.Rules[tool.Kind] == wire.ToolAllow:
		if before.Status == "" || before.Kind != tool.Kind || before.Title != tool.Title || !bytes.Equal(before.Input, tool.Input) {
			// No approval will show what the request has told us, so an update must.
			if request.ToolCall.Kind = acp.UpdateTool; before.Status == "" {
				request.ToolCall.Kind, request.ToolCall.Title = acp.UpdateToolCall, tool.Name()
			}
			c.emitUpdate(r, acp.Encode(request.ToolCall))
		}
		c.send(acp.Answer(id, a.Allow))
	default:
		if r.Policy.Timeout > 0 {
			a.ExpiresAt = new(a.CreatedAt.Add(r.Policy.Timeout))
		}
		r.pending = append(r.pending, a)
		c.announce(r, a, wire.EventApprovalRequested)
		c.enter(r, wire.RunAwaitingApproval)
	}
}

func (r *run) refusalRecord(a *approvalRecord) *wire.AuditRecord {
	record := &wire.AuditRecord{
		Time: a.CreatedAt, Source: wire.SourceACP, Caller: r.Caller, Method: acp.MethodPermission, AgentID: &r.AgentID,
		RunID: r.ID, Subject: a.ApprovalID, Model: r.Model, Outcome: wire.CodeForbidden.String(), TraceID: r.TraceID,
	}
	if r.Owner != r.Caller {
		record.OnBehalfOf = r.Owner
	}
	return record
}

func (c *conversation) audit(record *wire.AuditRecord) {
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error { return audit.Append(tx, record) })
}

func (c *conversation) announce(r *run, a *approvalRecord, event wire.EventType) {
	c.emit(r, wire.Event{Type: event, Approval: new(a.Approval)}, len(a.Input)+len(a.Content)+len(a.ToolName))
	c.draft.approvals = append(c.draft.approvals, a)
}

// close settles an approval, and answers the agent.
func (c *conversation) close(r *run, a *approvalRecord, state wire.ApprovalState, reason string) {
	a.State, a.Reason, a.ClosedAt = state, orNil(reason), new(time.Now().UTC())
	c.announce(r, a, wire.EventApprovalDecided)
	switch state {
	case wire.ApprovalApproved:
		c.send(acp.Answer(a.RequestID, a.Allow))
	case wire.ApprovalCancelled:
		c.send(acp.Answer(a.RequestID, nil)) // or its turn hangs
	default:
		c.send(acp.Answer(a.RequestID, a.Reject))
		if tool := r.tools[a.ToolID]; tool != nil {
			tool.Status = wire.ToolDenied
		}
	}
	r.session.heardAt = time.Now() // its silence so far was ours
	r.pending = slices.DeleteFunc(r.pending, func(open *approvalRecord) bool { return open == a })
	if len(r.pending) == 0 && r.EndedAt.IsZero() {
		c.enter(r, wire.RunRunning)
	}
}

// deny closes an approval against the agent, and ends its run.
func (c *conversation) deny(r *run, a *approvalRecord, state wire.ApprovalState, reason string) {
	c.close(r, a, state, reason)
	verdict := "nobody approved it in time"
	if a.DecidedBy != nil {
		if verdict = *a.DecidedBy + " denied it"; reason != "" {
			verdict += ": " + reason
		}
	}
	c.cutShort(r, wire.RunDenied, fmt.Sprintf("The turn ended without running %.200q, because %s.", a.ToolName, verdict))
}

func (c *conversation) cancelApprovals(r *run) {
	for _, a := range slices.Clone(r.pending) {
		c.close(r, a, wire.ApprovalCancelled, "its turn has ended")
	}
}

func (c *conversation) permissionWithdrawn(requestID json.RawMessage) {
	for _, r := range c.runs {
		if i := slices.IndexFunc(r.pending, func(a *approvalRecord) bool { return bytes.Equal(a.RequestID, requestID) }); i >= 0 {
			c.close(r, r.pending[i], wire.ApprovalCancelled, "the agent withdrew its request")
		}
	}
}

// A Decision is an approval.decide that has passed its permission check.
type Decision struct {
	wire.DecideParams
	Scope agents.Scope
	// Cause is the call's audit record, and says who decides.
	Cause *wire.AuditRecord
}

// Decide answers a request for permission. The first decision stands.
func (s *Service) Decide(ctx context.Context, d Decision) (wire.Approval, error) {
	if d.Approved == nil {
		return wire.Approval{}, wire.Errorf(wire.CodeInvalidParams, "approval.decide needs approved: true or false")
	} else if len(d.Reason) > maxReason {
		return wire.Approval{}, wire.Errorf(wire.CodeInvalidParams, "reason may have at most %d bytes", maxReason)
	}
	want := wire.ApprovalDenied
	if *d.Approved {
		want = wire.ApprovalApproved
	}
	a, err := s.approval(d.ApprovalID, d.Scope)
	if err != nil {
		return wire.Approval{}, err
	}
	r, err := s.run(a.RunID, d.Scope)
	if err != nil {
		return wire.Approval{}, err
	}
	d.Cause.AgentID, d.Cause.RunID, d.Cause.Subject = &r.AgentID, r.ID, a.ApprovalID
	if !r.Policy.mayDecide(d.Cause.Caller) || !r.Policy.mayDecide(d.Scope.Principal) {
		return wire.Approval{}, wire.Errorf(wire.CodeForbidden, "only %q may decide this approval", r.Policy.Approvers)
	}
	if a.State == wire.ApprovalPending {
		err = s.changeRun(ctx, r, func(c *conversation, live *run) { c.decide(live, d, want) })
		if err == nil {
			a, err = s.approval(d.ApprovalID, d.Scope)
		}
		if err != nil {
			return wire.Approval{}, err
		}
	}
	if a.State != want {
		return wire.Approval{}, wire.Errorf(wire.CodeConflict, "approval %s is already %s, and that stands", a.ApprovalID, a.State)
	}
	return a.Approval, nil
}

func (c *conversation) decide(r *run, d Decision, state wire.ApprovalState) {
	c.expire(r) // a decision that is too late loses, even if it gets here first
	i := slices.IndexFunc(r.pending, func(a *approvalRecord) bool { return a.ApprovalID == d.ApprovalID })
	if i < 0 {
		return
	}
	a := r.pending[i]
	a.DecidedBy = &d.Scope.Principal
	c.audit(d.Cause)
	if state == wire.ApprovalDenied && !d.Continue {
		c.deny(r, a, state, d.Reason)
		return
	} else if state == wire.ApprovalDenied {
		r.Rejected, c.draft.runs = true, append(c.draft.runs, r)
	}
	c.close(r, a, state, d.Reason)
}

// expire denies a run whose oldest approval has waited too long, or returns when that will be.
func (c *conversation) expire(r *run) (due time.Time) {
	if len(r.pending) == 0 || r.pending[0].ExpiresAt == nil {
		return due
	} else if due = *r.pending[0].ExpiresAt; time.Now().Before(due) {
		return due
	}
	c.deny(r, r.pending[0], wire.ApprovalExpired, fmt.Sprintf("nobody decided within %v", r.Policy.Timeout))
	return time.Now()
}
