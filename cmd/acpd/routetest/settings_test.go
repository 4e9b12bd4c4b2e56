package routetest

import (
	"testing"

	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/config/wire"
)

const modes = `{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"auto","name":"Auto"}]}`

var servers = []obj{{"name": "files", "command": "/bin/true", "args": []string{}, "env": []obj{}}}

func takesSettings(fake *fakeagent.Agent) {
	fake.Modes, fake.Before = []byte(modes), map[string]string{"session/set_mode": "end", "session/set_config_option": "end"}
}

// told returns what the agent's newest process has received after initialize.
func (c caller) told() (methods []string, params []doc) {
	for _, f := range c.fake.Frames() {
		if methods, params = append(methods, f.Method), append(params, parse(string(f.Params))); f.Method == "initialize" {
			methods, params = nil, nil
		}
	}
	return methods, params
}

func TestEditorWithoutExecChoosesNothing(t *testing.T) {
	e := begin(t, takesSettings).editor()
	session := e.result("session/new", obj{"cwd": "/usr", "mcpServers": servers}).text("sessionId")
	e.mentions(e.update("notice").text("title"), "agent:exec")
	e.fails("session/set_mode", obj{"sessionId": session, "modeId": "auto"}, 403, "agent:exec")
	e.fails("session/set_config_option", obj{"sessionId": session, "configId": "model", "value": "big"}, 403, "agent:exec")
	e.stops(e.prompt(session, "Hi"), "end_turn")
	methods, params := e.told()
	e.equal("methods", methods, []string{"session/new", "session/prompt"})
	e.is("session/new", params[0], encode(obj{"cwd": e.fake.Dir, "mcpServers": []obj{}}))

	e.result("session/resume", obj{"sessionId": session, "cwd": "/usr", "mcpServers": servers})
	e.mentions(e.update("notice").text("title"), "agent:exec")
}

func TestEditorSettingsOutliveTheProcess(t *testing.T) {
	e := begin(t, takesSettings).asOwner().editor()
	opened := e.result("session/new", obj{"cwd": "/usr", "mcpServers": servers})
	session := opened.text("sessionId")
	e.is("modes", opened.at("modes"), modes)
	for _, mode := range []string{"ask", "auto"} {
		e.is("set_mode", e.result("session/set_mode", obj{"sessionId": session, "modeId": mode}), `{}`)
	}
	e.is("set_config_option", e.result("session/set_config_option", obj{"sessionId": session, "configId": "fast", "type": "boolean", "value": true}), `{"configOptions":[]}`)
	e.fails("session/set_mode", obj{"sessionId": session}, -32602, "what is to be set")
	e.stops(e.prompt(session, "Hi"), "end_turn")

	_, err := e.owner.Stop(t.Context(), wire.StopParams{AgentID: e.runs()[0].AgentID})
	e.check(err)
	e.equal("earlier turns", e.stops(e.prompt(session, "history"), "end_turn"), "1")
	methods, params := e.told()
	e.equal("methods", methods, []string{"session/resume", "session/set_mode", "session/set_config_option", "session/prompt"})
	e.equal("cwd and servers", params[0].text("cwd")+params[0].text("mcpServers"), "/usr"+encode(servers))
	e.equal("settings", params[1].text("modeId")+" "+params[2].text("type")+" "+params[2].text("value"), "auto boolean true")
	e.equal("the mode shown", e.result("session/load", obj{"sessionId": session, "cwd": "/usr"}).text("modes.currentModeId"), "auto")
}

func TestSettingDuringATurnAppliesToTheNext(t *testing.T) {
	e := begin(t, takesSettings).asOwner().editor()
	session := e.newSession()
	first := e.prompt(session, "say Busy\nwait end")
	e.update("agent_message_chunk")
	e.result("session/set_mode", obj{"sessionId": session, "modeId": "auto"})
	e.fake.Open("end")
	e.stops(first, "end_turn")
	e.stops(e.prompt(session, "Hi"), "end_turn")
	methods, _ := e.told()
	e.equal("methods", methods, []string{"session/new", "session/prompt", "session/set_mode", "session/prompt"})
}
