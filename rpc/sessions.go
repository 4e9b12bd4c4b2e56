package rpc

import (
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config/wire"
)

func createSession(c *call, p wire.SessionCreateParams) (wire.Session, error) {
	if err := required("profile", p.Profile); err != nil {
		return wire.Session{}, err
	}
	_, profile, err := c.checkPrompt(wire.PromptParams{Profile: p.Profile})
	if err == nil && (p.Cwd != "" || len(p.MCPServers) > 0) {
		err = c.need(wire.PermExec, "a session with its own directory or MCP servers")
	}
	if err != nil {
		return wire.Session{}, err
	}
	return c.Turns.CreateSession(c.caller.Name, profile, p, c.cause())
}

func getSession(c *call, p wire.SessionRef) (wire.Session, error) {
	if err := required("session_id", p.SessionID); err != nil {
		return wire.Session{}, err
	}
	return c.Turns.Session(p.SessionID, c.scope())
}

func configureSession(c *call, p wire.SessionConfigureParams) (wire.SessionSettings, error) {
	// A mode or an option can switch an agent's requests for permission off.
	if err := c.need(wire.PermExec, "changing a session's mode or options"); err != nil {
		return wire.SessionSettings{}, err
	} else if err := required("session_id", p.SessionID); err != nil {
		return wire.SessionSettings{}, err
	}
	agent, profile, err := c.checkPrompt(wire.PromptParams{SessionID: p.SessionID})
	if err != nil {
		return wire.SessionSettings{}, err
	}
	var setting *acp.Setting
	switch value := string(p.Value); {
	case p.ModeID != "" && p.ConfigID != "", (p.ConfigID != "") != acp.Present(p.Value):
		return wire.SessionSettings{}, invalidParams("give a mode_id, or a config_id and a value, or neither")
	case value == "true" || value == "false":
		setting = &acp.Setting{ConfigID: p.ConfigID, Type: "boolean", Value: p.Value}
	case p.ModeID != "" || p.ConfigID != "":
		setting = &acp.Setting{ModeID: p.ModeID, ConfigID: p.ConfigID, Value: p.Value}
	}
	return c.Turns.Configure(c.ctx, c.Registry, turns.Prompt{
		SessionID: p.SessionID, Owner: c.caller.Name, Profile: profile, Agent: agent, Cause: c.cause(),
	}, setting)
}
