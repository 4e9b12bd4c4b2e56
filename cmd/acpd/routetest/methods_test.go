package routetest

import (
	"strings"
	"testing"

	"github.com/acpd/acpd/config/wire"
)

func (c caller) callFails(method string, params obj, reason, message string) {
	c.Helper()
	a := c.call(method, params)
	c.equal("the failure of "+method+" "+encode(params), a.text("error.data.reason"), reason)
	c.mentions(a.text("error.message"), message)
}

func TestRunEvents(t *testing.T) {
	c := begin(t)
	id := c.call("prompt", obj{"profile": "analyst", "message": "count 1000\nwait end"}).text("result.run_id")
	content := c.awaitRun("all is said", func(run wire.Run) bool { return strings.HasSuffix(run.Content, " 1000 ") }).Content
	p, text, pages := wire.RunEventsParams{RunID: id}, "", 0
	read := func() (page wire.RunEvents) {
		c.check(c.owner.Call(t.Context(), "run.events", p, &page))
		for _, e := range page.Events {
			if p.AfterSeq = e.Seq; e.Update != nil {
				text += parse(string(e.Update)).text("content.text")
			}
		}
		pages++
		return page
	}
	for more := true; more; {
		more = read().More
	}
	c.equal("text", text, content)
	c.equal("it takes several pages", pages > 1, true)
	c.is("at the timeout", c.call("run.events", obj{"run_id": id, "after_seq": p.AfterSeq, "timeout": "10ms"}).at("result"), `{"events":[],"more":false}`)
	c.fake.Open("end")
	c.equal("what it waits for", read().Events[0].RunChange.NewState, wire.RunCompleted)
	c.equal("events after the end", len(read().Events), 0)
	c.callFails("run.events", obj{}, "invalid_params", "run_id is required")
	c.as("stranger", wire.RoleService).callFails("run.events", obj{"run_id": id}, "not_found", "there is no run")
}

func TestSessionCreateAndGet(t *testing.T) {
	c := begin(t)
	stranger, nightly := c.as("stranger", wire.RoleService), obj{"profile": "analyst", "name": "nightly"}
	created := c.call("session.create", nightly).at("result")
	ref := obj{"session_id": created.text("session_id")}
	c.equal("owner, name and agent", created.text("owner")+" "+created.text("name")+" "+created.text("agent_id"), "backend nightly null")
	c.daemon.Crash()
	c.equal("the same name", c.call("session.create", nightly).at("result"), created)
	c.equal("session.get", c.call("session.get", ref).at("result"), created)
	c.equal("another's of that name", stranger.call("session.create", nightly).text("result.owner"), "stranger")
	c.equal("processes", len(c.daemon.Processes()), 0)

	stranger.callFails("session.get", ref, "not_found", "there is no session")
	c.callFails("session.get", obj{}, "invalid_params", "session_id is required")
	c.callFails("session.create", obj{}, "invalid_params", "profile is required")
	c.callFails("session.create", obj{"profile": "plain"}, "invalid_params", "is plain")
	c.callFails("session.create", obj{"profile": "analyst", "name": strings.Repeat("x", 257)}, "invalid_params", "at most 256")
	c.callFails("session.create", obj{"profile": "analyst", "cwd": "/usr"}, "forbidden", "agent:exec")
	c.callFails("session.create", obj{"profile": "analyst", "mcp_servers": servers}, "forbidden", "agent:exec")
	c.asOwner().callFails("session.create", obj{"profile": "analyst", "cwd": "usr"}, "invalid_params", "absolute")
	c.as("viewer", wire.RoleViewer).callFails("session.create", nightly, "forbidden", "agent:prompt")
}

func TestSessionConfigure(t *testing.T) {
	c := begin(t)
	owner := c.asOwner()
	theirs := c.call("session.create", obj{"profile": "analyst"}).text("result.session_id")
	c.callFails("session.configure", obj{"session_id": theirs}, "forbidden", "agent:exec")
	owner.callFails("session.configure", obj{"session_id": theirs}, "forbidden", "belongs to backend")

	id := owner.call("session.create", obj{"profile": "analyst"}).text("result.session_id")
	c.is("nothing to set", owner.call("session.configure", obj{"session_id": id}).at("result"), `{}`)
	owner.callFails("session.configure", obj{"session_id": id, "config_id": "model"}, "invalid_params", "a value")
	owner.callFails("session.configure", obj{"session_id": id, "mode_id": "auto"}, "invalid_params", "the agent refused")
	c.equal("customized after a refusal", owner.call("session.get", obj{"session_id": id}).text("result.customized"), "false")

	custom := owner.call("session.create", obj{"profile": "analyst", "cwd": "/usr"}).text("result.session_id")
	deputy := c.as("deputy", wire.RoleOwner, wire.PermRead, wire.PermPrompt, wire.PermImpersonate)
	deputy.callFails("prompt", obj{"session_id": custom, "message": "x", "on_behalf_of": "owner"}, "forbidden", "agent:exec")
}
