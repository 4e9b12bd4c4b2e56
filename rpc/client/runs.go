package client

import (
	"context"
	"crypto/rand"
	"unicode/utf8"

	"github.com/acpd/acpd/config/wire"
)

// Prompt sends a message to an agent, and returns its run at once. It makes up
// a ClientMsgID if p has none, so that one Prompt is one run whatever happens to
// the connection. Text that is not UTF-8 is refused, as JSON would alter it.
//
// To watch the run from its start, [Client.Subscribe] with its RunID and AfterSeq.
func (c *Client) Prompt(ctx context.Context, p wire.PromptParams) (wire.Run, error) {
	switch {
	case !utf8.ValidString(p.Message.Text):
		return wire.Run{}, notUTF8("the message")
	case !utf8.ValidString(p.ClientMsgID):
		return wire.Run{}, notUTF8("client_msg_id")
	case p.ClientMsgID == "":
		p.ClientMsgID = rand.Text()
	}
	call := newCall("prompt", p)
	call.effect = converges
	return invoke[wire.Run](ctx, c, call)
}

// GetRun returns a run, with as much of its reply as there is.
func (c *Client) GetRun(ctx context.Context, runID string) (wire.Run, error) {
	return invoke[wire.Run](ctx, c, newCall("run.get", wire.RunRef{RunID: runID}))
}

// WaitRun returns a run once it is final, it awaits an approval or p.Timeout has
// passed. Time without a daemon counts towards the timeout; if the daemon is
// still away when that passes, the error is [ErrNoDaemon].
func (c *Client) WaitRun(ctx context.Context, p wire.RunWaitParams) (wire.Run, error) {
	left := startCountdown(p.Timeout)
	return invoke[wire.Run](ctx, c, call{method: "run.wait", effect: reads, deadline: left.deadline, params: func() any {
		p.Timeout = left.timeout()
		return p
	}})
}

// CancelRun ends a run, and returns once it has. One that has ended is left as it is.
func (c *Client) CancelRun(ctx context.Context, runID string) (wire.Run, error) {
	return invoke[wire.Run](ctx, c, newCall("run.cancel", wire.RunRef{RunID: runID}))
}

// ListRuns returns a page of the runs that the caller may see, oldest first.
func (c *Client) ListRuns(ctx context.Context, p wire.RunListParams) (wire.RunList, error) {
	return invoke[wire.RunList](ctx, c, newCall("run.list", p))
}

// ListSessions returns a page of the sessions that the caller may see, oldest first.
func (c *Client) ListSessions(ctx context.Context, p wire.SessionListParams) (wire.SessionList, error) {
	return invoke[wire.SessionList](ctx, c, newCall("session.list", p))
}

// ListApprovals returns a page of the pending approvals, oldest first.
func (c *Client) ListApprovals(ctx context.Context, p wire.ApprovalListParams) (wire.ApprovalList, error) {
	return invoke[wire.ApprovalList](ctx, c, newCall("approval.list", p))
}

// Decide approves or denies an agent's use of a tool. The first decision stands:
// repeating it succeeds, and any other is a [wire.CodeConflict].
func (c *Client) Decide(ctx context.Context, p wire.DecideParams) (wire.Approval, error) {
	return invoke[wire.Approval](ctx, c, newCall("approval.decide", p))
}
