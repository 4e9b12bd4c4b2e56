package turns

import (
	"cmp"
	"context"
	"fmt"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/toolcall"
)

// A lookup follows the links in the paths of a request for permission. A file system may hang, so
// that is done between two steps, with no lock or permit held. The request stays in the spool
// meanwhile, and so nothing of a lookup is stored. Only the conversation's own goroutine uses one.
type lookup struct {
	call   toolcall.Call
	isDone bool
}

func (c *conversation) awaitsLookup() bool { return c.lookup != nil && !c.lookup.isDone }

// readToolCall returns what a request for permission is for, and changes no tool call.
// If links must be followed first, it sets c.lookup, which ends the step, and isReady is false.
func (c *conversation) readToolCall(r *run, request *acp.Update) (call toolcall.Call, isReady bool) {
	if c.lookup != nil {
		return c.lookup.call, c.lookup.isDone
	}
	announced := cmp.Or(r.tools[request.ToolCallID], acp.NewTool(request.ToolCallID))
	call = toolcall.Read(*announced, request, cmp.Or(r.session.Cwd, c.process.Spec.Cwd))
	if !r.Policy.NeedsLinks(call.Request) {
		return call, true
	}
	c.lookup = &lookup{call: call}
	return call, false
}

// do follows the links. If that takes too long the paths stay unknown, and no rule about paths allows them.
func (l *lookup) do(ctx context.Context, agent files) {
	call := l.call
	activity := fmt.Sprintf("following links for a session in %q", call.SessionDir)
	followed, err := launch.LookInTime(ctx, activity, func() toolcall.Call { return call.FollowLinks(agent.Root()) })
	if err == nil {
		l.call = followed
	}
	l.isDone = true
}
