package editor

import (
	"encoding/json"
	"slices"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc"
	"github.com/acpd/acpd/rpc/internal/bridge"
)

const ignoredNotice = "This session uses its profile's working directory and MCP servers. The editor's need a token with agent:exec."

func (c *conn) initialize() (bridge.Initialized, error) {
	me, err := rpc.Call[wire.Identity](c.request, "whoami", wire.Empty{})
	if err != nil {
		return bridge.Initialized{}, err
	} else if !c.initialized {
		c.initialized, c.mayExec = true, slices.Contains(me.Permissions, wire.PermExec)
	}
	return bridge.Initialize(c.request, true)
}

// begin does the part of a request that must happen in the order of arrival, and
// returns the rest. A cancel has to find the prompt before it, and not the one after.
func (c *conn) begin(f acp.Frame) (rest func()) {
	switch f.Method {
	case acp.MethodPrompt:
		return c.prompt(f)
	case acp.MethodCancel:
		return c.cancel(f)
	case acp.MethodNewSession:
		return func() { c.newSession(f) }
	case acp.MethodLoadSession, acp.MethodResumeSession:
		return func() { c.restoreSession(f) }
	case acp.MethodSetMode, acp.MethodSetOption:
		return func() { c.set(f) }
	case acp.MethodListSessions:
		return func() {
			list, err := bridge.ListSessions(c.request, c.profile, f)
			c.reply(f, list, err)
		}
	}
	return func() { c.reply(f, nil, bridge.NoSuchMethod(f)) }
}

func (c *conn) prompt(f acp.Frame) (rest func()) {
	var run wire.Run
	p, err := bridge.SessionParams[acp.Prompt](c.request, c.profile.Name, f)
	if err == nil {
		run, err = rpc.Call[wire.Run](c.request, "prompt", wire.PromptParams{
			SessionID: p.SessionID, Message: wire.Prompt{Blocks: append([]json.RawMessage{}, p.Prompt...)},
		})
	}
	if err != nil {
		return func() { c.reply(f, nil, err) }
	}
	c.claim(run.RunID)
	return func() {
		err := c.newRelay(p.SessionID, run.RunID).follow()
		if err == nil {
			run, err = rpc.Call[wire.Run](c.request, "run.get", wire.RunRef{RunID: run.RunID})
		}
		if err != nil {
			c.reply(f, nil, err)
		} else if f.ID != nil {
			c.send(bridge.Outcome(f.ID, run))
		}
	}
}

func (c *conn) cancel(f acp.Frame) (rest func()) {
	ids, err := bridge.ToCancel(c.request, c.profile.Name, f)
	return func() {
		if err == nil {
			err = bridge.Cancel(c.request, ids)
		}
		c.reply(f, wire.Empty{}, err)
	}
}

// opened is the result of session/new, session/load and session/resume.
type opened struct {
	SessionID string `json:"sessionId,omitempty"`
	acp.SessionSettings
}

func (c *conn) newSession(f acp.Frame) {
	p, err := bridge.Params[acp.OpenSession](f)
	if err != nil {
		c.reply(f, nil, err)
		return
	}
	create := wire.SessionCreateParams{Profile: c.profile.Name, Node: c.profile.Node}
	if c.mayExec {
		create.Cwd, create.MCPServers = p.Cwd, p.MCPServers
	}
	session, err := rpc.Call[wire.Session](c.request, "session.create", create)
	result := opened{SessionID: session.SessionID}
	if err == nil && c.mayExec { // only then is it worth waiting to learn what the agent lets one set
		result.SessionSettings, err = c.configure(wire.SessionConfigureParams{SessionID: session.SessionID})
	}
	if c.reply(f, result, err); err == nil {
		c.tellIgnored(session.SessionID, p)
	}
}

// tellIgnored says so if the editor has asked for what its token may not choose.
func (c *conn) tellIgnored(sessionID string, p acp.OpenSession) {
	if !c.mayExec && (len(p.MCPServers) > 0 || p.Cwd != "" && p.Cwd != c.profile.Spec.Cwd) {
		c.send(bridge.Update(sessionID, acp.Notice(ignoredNotice)))
	}
}

func (c *conn) configure(p wire.SessionConfigureParams) (acp.SessionSettings, error) {
	settings, err := rpc.Call[wire.SessionSettings](c.request, "session.configure", p)
	return acp.SessionSettings(settings), err
}

func (c *conn) set(f acp.Frame) {
	var settings acp.SessionSettings
	p, err := bridge.SessionParams[acp.Setting](c.request, c.profile.Name, f)
	if err == nil && (p.Method() != f.Method || p.ModeID == "" && p.ConfigID == "") {
		err = wire.Errorf(wire.CodeInvalidParams, "%s needs what is to be set", f.Method)
	}
	if err == nil {
		settings, err = c.configure(wire.SessionConfigureParams{SessionID: p.SessionID, ModeID: p.ModeID, ConfigID: p.ConfigID, Value: p.Value})
	}
	if settings.Modes = nil; f.Method == acp.MethodSetMode {
		settings.ConfigOptions = nil
	} else if !acp.Present(settings.ConfigOptions) {
		settings.ConfigOptions = json.RawMessage("[]") // the protocol requires the list
	}
	c.reply(f, settings, err)
}

// restoreSession answers session/load, after the history, or session/resume.
// Then it goes on with any run that is still under way, and its approvals.
func (c *conn) restoreSession(f acp.Frame) {
	var unfinished []*relay
	p, err := bridge.SessionParams[acp.OpenSession](c.request, c.profile.Name, f)
	if err == nil {
		unfinished, err = c.replay(p.SessionID, f.Method == acp.MethodLoadSession)
	}
	var result opened
	if err == nil && c.mayExec {
		// The history is worth having even if the agent cannot be started now.
		result.SessionSettings, _ = c.configure(wire.SessionConfigureParams{SessionID: p.SessionID})
	}
	if c.reply(f, result, err); err == nil {
		c.tellIgnored(p.SessionID, p)
	}
	for _, r := range unfinished {
		if err == nil && c.claim(r.runID) {
			if err = r.follow(); err != nil {
				c.send(bridge.Update(p.SessionID, acp.Notice(err.Error())))
			}
		}
	}
}

// replay reads a session's runs up to the present, and sends them if aloud is set.
func (c *conn) replay(sessionID string, aloud bool) (unfinished []*relay, err error) {
	for run, err := range bridge.Runs(c.request, sessionID, "") {
		if err != nil {
			return nil, err
		} else if !aloud && run.State.Final() {
			continue
		}
		r := c.newRelay(sessionID, run.RunID)
		if aloud {
			c.send(bridge.Update(sessionID, acp.Encode(acp.Update{Kind: acp.UpdateUserMessage, Content: acp.TextBlock(run.Messages[0].Content)})))
		}
		if err := r.catchUp(aloud); err != nil {
			return nil, err
		} else if !r.ended {
			unfinished = append(unfinished, r)
		}
	}
	return unfinished, nil
}
