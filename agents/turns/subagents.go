package turns

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
)

// maxSubagents bounds the sessions of the agent's own whose owners are remembered.
const maxSubagents = 64

// A subagent is a session that the agent has made by itself.
type subagent struct {
	ACPSessionID string `json:"remote_id"`
	// SessionID is the session that it works for, or "" if nothing told.
	SessionID string `json:"session_id,omitempty"`
}

// subagentRun returns the turn in progress for which a subagent is working, or
// nil. That is the run that has announced the tool call, or else the only one that
// was in progress when the subagent first spoke. It never passes to another session.
func (c *conversation) subagentRun(acpSessionID, toolID string) *run {
	if acpSessionID == "" || len(acpSessionID) > maxACPID || c.hasSession(acpSessionID) {
		return nil
	}
	turns := c.turnsInProgress()
	known := slices.IndexFunc(c.Subagents, func(s subagent) bool { return s.ACPSessionID == acpSessionID })
	if known >= 0 && c.Subagents[known].SessionID != "" {
		return only(turns, func(r *run) bool { return r.SessionID == c.Subagents[known].SessionID })
	}
	r := only(turns, func(r *run) bool { return r.tools[toolID] != nil })
	if r == nil && known < 0 && len(turns) == 1 {
		r = turns[0]
	}
	if r != nil {
		c.rememberOwner(acpSessionID, r.SessionID)
	} else if known < 0 {
		c.rememberOwner(acpSessionID, "")
	}
	return r
}

// only returns the one run that matches, or nil if none or several do.
func only(runs []*run, matches func(*run) bool) *run {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !matches(r) })
	if len(runs) != 1 {
		return nil
	}
	return runs[0]
}

// hasSession reports whether a session is open, or being restored, under an id of the agent's.
func (c *conversation) hasSession(acpSessionID string) bool {
	for _, s := range c.sessionsWithWork {
		if s.ACPSessionID == acpSessionID {
			return true
		}
	}
	return c.byACPSessionID[acpSessionID] != nil
}

func (c *conversation) rememberOwner(acpSessionID, sessionID string) {
	c.Subagents = slices.DeleteFunc(c.Subagents, func(s subagent) bool { return s.ACPSessionID == acpSessionID })
	c.Subagents = append(c.Subagents, subagent{acpSessionID, sessionID})
	c.Subagents = c.Subagents[max(len(c.Subagents)-maxSubagents, 0):]
	c.draft.recordChanged = true
}

// refuseOutsideTurn refuses a request for permission that belongs to no turn in
// progress, and leaves a trace of that. s is its session, or nil if that is unknown.
func (c *conversation) refuseOutsideTurn(id json.RawMessage, request acp.PermissionRequest, s *session) {
	c.queueAnswer(request.SessionID, acp.Answer(id, nil))
	runs, why := c.turnsInProgress(), "nothing tells which turn it is for"
	if ended := c.endedRunOf(request.SessionID); ended != nil {
		runs, why = []*run{ended}, "its turn had ended"
	} else if s != nil || len(runs) == 0 {
		runs, why = nil, "no turn was in progress"
		if r := c.latestRun(s); r != nil {
			runs = []*run{r}
		}
	}
	record := &wire.AuditRecord{
		Time: time.Now().UTC(), Source: wire.SourceACP, Caller: c.process.Owner, Method: acp.MethodPermission,
		AgentID: &c.process.AgentID, Outcome: wire.CodeForbidden.String(),
	}
	if len(runs) == 1 {
		record = runs[0].refusalRecord(record.Time)
	}
	tool := request.ToolCall
	name := cmp.Or(tool.Title, string(tool.ToolKind), tool.ToolCallID)
	record.Subject = fmt.Sprintf("%.200s", tool.ToolCallID)
	c.audit(record)
	for _, r := range runs {
		c.addNotice(r, fmt.Sprintf("The agent's request for permission to run %.200q was refused, because %s.", name, why))
	}
	c.untiedRequests++
	if c.untiedRequests > maxToolCalls {
		c.failProcess(fmt.Sprintf("it made more than %d requests for permission outside any turn", maxToolCalls))
	}
}

// endedRunOf returns the last run of the session for which a subagent was working, or nil.
func (c *conversation) endedRunOf(acpSessionID string) *run {
	for _, known := range c.Subagents {
		if s := c.sessions[known.SessionID]; s != nil && known.ACPSessionID == acpSessionID {
			return s.last
		}
	}
	return nil
}

// latestRun returns the run that was sent last in a session, or with nil in any.
func (c *conversation) latestRun(s *session) (latest *run) {
	if s != nil {
		return s.last
	}
	for _, s := range c.sessions {
		if s.last != nil && (latest == nil || s.last.ID > latest.ID) {
			latest = s.last
		}
	}
	return latest
}
