package rpc

import (
	"cmp"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

func prompt(c *call, p wire.PromptParams) (wire.Run, error) {
	agent, profile, err := c.checkPrompt(p)
	if err != nil {
		return wire.Run{}, err
	}
	return c.Turns.Prompt(c.ctx, c.Registry, turns.Prompt{
		Message: p.Message, SessionID: p.SessionID, ClientMsgID: p.ClientMsgID,
		Owner: c.caller.Name, Profile: profile, Agent: agent, Tools: c.caller.Tools, Cause: c.cause(),
	})
}

// checkPrompt finds what a prompt is for, through whichever of a profile, an
// agent and a session it names, and holds them all to the same rules.
func (c *call) checkPrompt(p wire.PromptParams) (agent *agents.Agent, profile *config.Profile, err error) {
	notOurs := func(what, owner string) error {
		return wire.Errorf(wire.CodeForbidden, "that %s belongs to %s: only they may prompt it, or a caller acting for them with on_behalf_of", what, owner)
	}
	name := p.Profile
	if agent = c.agent; agent != nil {
		switch name = agent.Profile(); {
		case p.Profile != "":
			return nil, nil, invalidParams("prompt takes a profile or an agent_id, not both")
		case agent.Owner() != c.caller.Name:
			return nil, nil, notOurs("agent", agent.Owner())
		case !agent.Converses():
			return nil, nil, wire.Errorf(wire.CodeInvalidState, "that agent is plain: only one with protocol acp takes prompts")
		}
	} else if name == "" && p.SessionID == "" {
		return nil, nil, invalidParams("prompt needs a profile, an agent_id or a session_id")
	}
	if p.SessionID != "" {
		session, err := c.Turns.Session(p.SessionID, c.scope())
		if err != nil {
			return nil, nil, err
		} else if session.Owner != c.caller.Name {
			return nil, nil, notOurs("session", session.Owner)
		}
		if session.Customized {
			if err := c.need(wire.PermExec, "a session with its own directory, MCP servers, mode or options"); err != nil {
				return nil, nil, err
			}
		}
		its := *cmp.Or(session.Profile, new(""))
		if agent == nil && name == "" {
			name = its
		}
		if name != its || its == "" && agent != nil && agent.ID() != *session.AgentID {
			return nil, nil, wire.Errorf(wire.CodeNotFound, "session %s is not one of that profile or agent: name the session alone", session.SessionID)
		}
		if its == "" {
			if agent, err = c.Registry.Find(*session.AgentID, c.scope()); err != nil {
				return nil, nil, err
			}
		}
	}
	if profile, err = c.useProfile(name); err == nil && agent == nil && profile.Spec.Protocol != wire.ProtocolACP {
		err = invalidParams("the profile %s is plain: only one with protocol acp takes prompts", name)
	}
	return agent, profile, err
}

func getRun(c *call, p wire.RunRef) (wire.Run, error) {
	if err := required("run_id", p.RunID); err != nil {
		return wire.Run{}, err
	}
	return c.Turns.Get(c.ctx, p.RunID, c.scope())
}

func waitRun(c *call, p wire.RunWaitParams) (wire.Run, error) {
	if err := required("run_id", p.RunID); err != nil {
		return wire.Run{}, err
	}
	return c.Turns.Wait(c.ctx, p.RunID, c.scope(), p.Timeout)
}

func runEvents(c *call, p wire.RunEventsParams) (wire.RunEvents, error) {
	if err := required("run_id", p.RunID); err != nil {
		return wire.RunEvents{}, err
	}
	return c.Turns.Events(c.ctx, p, c.scope())
}

func cancelRun(c *call, p wire.RunRef) (wire.Run, error) {
	if err := required("run_id", p.RunID); err != nil {
		return wire.Run{}, err
	}
	c.record = c.cause()
	return c.Turns.Cancel(c.ctx, p.RunID, c.scope(), c.record)
}

func decideApproval(c *call, p wire.DecideParams) (wire.Approval, error) {
	if err := required("approval_id", p.ApprovalID); err != nil {
		return wire.Approval{}, err
	}
	c.record = c.cause()
	return c.Turns.Decide(c.ctx, turns.Decision{DecideParams: p, Scope: c.scope(), Cause: c.record})
}

func required(param, value string) error {
	if value == "" {
		return invalidParams("%s is required", param)
	}
	return nil
}

// listTurns reads a page of one of the turn service's lists.
func listTurns[T any](c *call, asked wire.Page, read func(turns.Page) ([]T, string, error)) ([]T, wire.PageInfo, error) {
	page, err := c.pager(asked)
	if err != nil {
		return nil, wire.PageInfo{}, err
	}
	items, last, err := read(turns.Page{Scope: c.scope(), After: page.after, Limit: page.limit})
	return items, c.pageInfo(page, last), err
}

func listRuns(c *call, p wire.RunListParams) (wire.RunList, error) {
	if err := config.OneOf("state", wire.RunStates(), cmp.Or(p.State, wire.RunQueued)); err != nil {
		return wire.RunList{}, err
	}
	if c.acrossFleet(p.Reach) {
		items, info, err := listing[wire.RunList, wire.Run]{
			params: func(page wire.Page) any {
				return wire.RunListParams{SessionID: p.SessionID, State: p.State, Page: page}
			},
			items: func(l wire.RunList) ([]wire.Run, wire.PageInfo) { return l.Runs, l.PageInfo },
			key:   func(item wire.Run) string { return item.RunID },
		}.gather(c, p.Page)
		return wire.RunList{Runs: items, PageInfo: info}, err
	}
	runs, info, err := listTurns(c, p.Page, func(page turns.Page) ([]wire.Run, string, error) {
		return c.Turns.Runs(c.ctx, p.SessionID, p.State, page)
	})
	return wire.RunList{Runs: runs, PageInfo: info}, err
}

func listSessions(c *call, p wire.SessionListParams) (wire.SessionList, error) {
	if c.acrossFleet(p.Reach) {
		items, info, err := listing[wire.SessionList, wire.Session]{
			params: func(page wire.Page) any { return wire.SessionListParams{Profile: p.Profile, Page: page} },
			items:  func(l wire.SessionList) ([]wire.Session, wire.PageInfo) { return l.Sessions, l.PageInfo },
			key:    func(item wire.Session) string { return item.SessionID },
		}.gather(c, p.Page)
		return wire.SessionList{Sessions: items, PageInfo: info}, err
	}
	sessions, info, err := listTurns(c, p.Page, func(page turns.Page) ([]wire.Session, string, error) {
		return c.Turns.Sessions(c.ctx, p.Profile, page)
	})
	return wire.SessionList{Sessions: sessions, PageInfo: info}, err
}

func listApprovals(c *call, p wire.ApprovalListParams) (wire.ApprovalList, error) {
	if c.acrossFleet(p.Reach) {
		items, info, err := listing[wire.ApprovalList, wire.Approval]{
			params: func(page wire.Page) any { return wire.ApprovalListParams{RunID: p.RunID, Page: page} },
			items:  func(l wire.ApprovalList) ([]wire.Approval, wire.PageInfo) { return l.Approvals, l.PageInfo },
			key:    func(item wire.Approval) string { return item.ApprovalID },
		}.gather(c, p.Page)
		return wire.ApprovalList{Approvals: items, PageInfo: info}, err
	}
	approvals, info, err := listTurns(c, p.Page, func(page turns.Page) ([]wire.Approval, string, error) {
		return c.Turns.Pending(c.ctx, p.RunID, page)
	})
	return wire.ApprovalList{Approvals: approvals, PageInfo: info}, err
}
