package editor

import (
	"context"
	"fmt"
	"slices"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc"
	"github.com/acpd/acpd/rpc/internal/bridge"
)

// A relay sends one run to the editor: its updates, and its approvals as requests for permission.
type relay struct {
	*conn
	sessionID, runID string

	seq     uint64
	ended   bool
	unasked []*wire.Approval
	asked   map[string]context.CancelFunc // by approval id
}

func (c *conn) newRelay(sessionID, runID string) *relay {
	return &relay{conn: c, sessionID: sessionID, runID: runID, asked: map[string]context.CancelFunc{}}
}

// claim reports whether a run is not being followed yet, and notes that it now is.
func (c *conn) claim(runID string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	free := !c.relayed[runID]
	c.relayed[runID] = true
	return free
}

// catchUp reads the events that are stored by now.
func (r *relay) catchUp(aloud bool) (err error) {
	for more := true; more && err == nil; {
		more, err = r.read(new(wire.Duration(0)), aloud)
	}
	return err
}

// follow sends the rest of a run that has been claimed.
func (r *relay) follow() (err error) {
	defer func() {
		for _, withdraw := range r.asked {
			withdraw()
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.relayed, r.runID)
	}()
	for more := false; !r.ended && err == nil; more, err = r.read(nil, true) {
		if more {
			continue // an approval may be closed further on
		}
		for _, a := range r.unasked {
			ctx, withdraw := context.WithCancel(r.request.Context())
			r.asked[a.ApprovalID] = withdraw
			r.work.Go(func() { r.askPermission(ctx, a) })
		}
		r.unasked = nil
	}
	return err
}

func (r *relay) read(timeout *wire.Duration, aloud bool) (more bool, err error) {
	page, err := rpc.Call[wire.RunEvents](r.request, "run.events", wire.RunEventsParams{RunID: r.runID, AfterSeq: r.seq, Timeout: timeout})
	for _, e := range page.Events {
		switch r.seq = e.Seq; e.Type {
		case wire.EventRunUpdate:
			// The editor has shown its own message, which some agents repeat.
			if aloud && acp.Decode[acp.Update](e.Update).Kind != acp.UpdateUserMessage {
				r.send(bridge.Update(r.sessionID, e.Update))
			}
		case wire.EventApprovalRequested:
			r.unasked = append(r.unasked, e.Approval)
		case wire.EventApprovalDecided:
			r.unasked = slices.DeleteFunc(r.unasked, func(a *wire.Approval) bool { return a.ApprovalID == e.Approval.ApprovalID })
			if withdraw := r.asked[e.Approval.ApprovalID]; withdraw != nil {
				withdraw()
			}
		case wire.EventRunChange:
			r.ended = e.RunChange.NewState.Final()
		}
	}
	return page.More, err
}

// askPermission puts an approval to the editor, until it answers or someone else decides.
func (r *relay) askPermission(ctx context.Context, a *wire.Approval) {
	f, answered := r.ask(ctx, acp.MethodPermission, acp.PermissionRequest{
		SessionID: r.sessionID, Options: bridge.Options(),
		ToolCall: acp.Update{ToolCallID: a.ToolID, Title: a.ToolName, ToolKind: a.Kind, RawInput: a.Input, Content: a.Content},
	})
	if !answered {
		return
	}
	var err error
	switch outcome := acp.Decode[acp.PermissionAnswer](f.Result).Outcome; {
	case f.Error != nil:
		err = f.Error
	case outcome.Outcome == "cancelled":
		err = bridge.Cancel(r.request, []string{r.runID})
	default: // anything but a clear yes is a no, after which the agent may try another way
		approved := outcome.Outcome == "selected" && outcome.OptionID != nil && *outcome.OptionID == bridge.Allow
		_, err = rpc.Call[wire.Approval](r.request, "approval.decide", wire.DecideParams{ApprovalID: a.ApprovalID, Approved: &approved, Continue: true})
	}
	if err != nil && ctx.Err() == nil {
		r.send(bridge.Update(r.sessionID, acp.Notice(fmt.Sprintf("Approval %s was not decided from here: %v", a.ApprovalID, err))))
	}
}
