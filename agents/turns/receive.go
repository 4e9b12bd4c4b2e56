package turns

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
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
)

// receive takes in one frame. stopping says that the agent wrote it after it had been told to exit.
func (c *conversation) receive(spooled agents.Frame, stopping bool) {
	if c.Failure != "" {
		return
	} else if spooled.Fault != "" {
		c.giveUp(spooled.Fault)
		return
	}
	switch f := acp.ParseFrame(spooled.Data); {
	case f.Method == acp.MethodUpdate && !acp.Present(f.ID): // some libraries write a null id
		c.updated(acp.Decode[acp.SessionUpdate](f.Params))
	case f.Method == acp.MethodPermission && f.ID != nil:
		c.permissionAsked(f.ID, acp.Decode[acp.PermissionRequest](f.Params))
	case f.Method == acp.MethodCancelRequest:
		c.permissionWithdrawn(acp.Decode[acp.CancelRequest](f.Params).RequestID)
	case f.Method == "":
		c.answered(f, stopping)
	case f.ID != nil:
		c.send(acp.Refusal(f.ID, &acp.Error{Code: acp.CodeMethodNotFound, Message: "Method not found"}))
	}
}

func (c *conversation) answered(f acp.Frame, stopping bool) {
	id, err := strconv.ParseUint(strings.Trim(string(f.ID), `"`), 10, 64)
	if err != nil || id == 0 {
		return // not a request of ours
	} else if id == initializeID && !c.Ready {
		c.initialized(f)
		return
	}
	for _, s := range c.busy {
		if s.Hosting.Request != id {
			continue
		}
		method := s.Hosting.Method
		s.Hosting.Request, s.Hosting.Method = 0, ""
		switch method {
		case acp.MethodPrompt:
			c.turnEnded(s, f, stopping)
		case acp.MethodSetMode, acp.MethodSetOption:
			c.settingAnswered(s, f)
		default:
			c.sessionOpened(s, method, f)
		}
		c.touch(s)
		return
	}
}

func (c *conversation) initialized(f acp.Frame) {
	switch result := acp.Decode[acp.Initialized](f.Result); {
	case f.Error != nil:
		c.giveUp("it refused to initialize: " + f.Error.Error())
	case result.ProtocolVersion != acp.Version:
		c.giveUp(fmt.Sprintf("it speaks version %d of the Agent Client Protocol, and acpd speaks %d", result.ProtocolVersion, acp.Version))
	default:
		c.Ready, c.CanLoad = true, result.AgentCapabilities.LoadSession
		c.CanResume = result.AgentCapabilities.SessionCapabilities.Resume != nil
	}
}

// updated files an update under the run that was prompted last. One that comes
// while its session is being restored is history, and is stored already.
func (c *conversation) updated(p acp.SessionUpdate) {
	s := c.byRemote[p.SessionID]
	if s == nil || !s.Hosting.Open || !bytes.HasPrefix(p.Update, []byte("{")) {
		return
	}
	s.heardAt = time.Now()
	r := s.last
	if r == nil && len(s.queue) > 0 {
		r = s.queue[0]
	} else if r == nil {
		return
	}
	if r.size > maxRunBytes || len(r.tools) > maxToolCalls {
		c.overflow(r)
		return
	}
	c.emitUpdate(r, p.Update)

	switch u := acp.Decode[acp.Update](p.Update); {
	case u.IsTool():
		c.noteTool(r, &u)
	case u.Kind == acp.UpdatePlan:
		done, task := acp.Progress(u.Entries)
		c.Progress, c.Task, c.draft.counted = &done, new(fmt.Sprintf("%.256s", task)), true
	case u.Kind == acp.UpdateConfig && u.ConfigOptions.Model() != "":
		s.Model = u.ConfigOptions.Model()
		c.touch(s)
		c.setModel(r)
	default:
		c.spend(r, u.Meta.Usage.Total())
	}
}

func (c *conversation) overflow(r *run) {
	why := fmt.Sprintf("it sent more than a run can hold (%d MiB, %d tool calls, %d approvals at once)", maxRunBytes>>20, maxToolCalls, maxPending)
	if r.session.turn() == r {
		c.cutShort(r, wire.RunFailed, c.blame(why))
	} else {
		c.giveUp(why) // there is no turn to cancel
	}
}

// noteTool applies an update to its tool call, which it counts if that is new.
func (c *conversation) noteTool(r *run, u *acp.Update) *acp.Tool {
	tool := r.tools[u.ToolCallID]
	if tool == nil {
		tool = acp.NewTool(u.ToolCallID)
		// An ended run has forgotten its tools, so there only an announcement is new.
		if !r.State.Final() || u.Kind == acp.UpdateToolCall {
			c.ToolCalls, c.draft.counted = c.ToolCalls+1, true
		}
		if !r.State.Final() {
			r.tools[tool.ID] = tool
		}
	}
	tool.Apply(u)
	// Only what a later request for permission might leave out is worth its memory.
	if tool.Output = nil; tool.Status.Final() {
		tool.Input, tool.Content = nil, nil
	}
	return tool
}

func (c *conversation) spend(r *run, tokens int64) {
	if tokens > 0 {
		r.Tokens, c.Tokens, c.draft.counted = r.Tokens+tokens, c.Tokens+tokens, true
		c.draft.runs = append(c.draft.runs, r)
	}
}

// setModel gives a run, and its audit record, the model that the agent has named.
func (c *conversation) setModel(r *run) {
	model := fmt.Sprintf("%.256s", r.session.Model)
	if model == "" || model == r.Model || r.State.Final() {
		return
	}
	r.Model, c.draft.runs = model, append(c.draft.runs, r)
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error {
		return audit.Amend(tx, r.AuditKey, func(record *wire.AuditRecord) { record.Model = model })
	})
}
