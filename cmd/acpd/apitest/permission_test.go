package apitest

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/config/wire"
)

func TestRolesHaveTheirPermissions(t *testing.T) {
	d, owner := begin(t)
	for role, want := range map[string]string{
		"owner":    "[agent:read agent:write agent:prompt agent:approve agent:exec admin impersonate]",
		"operator": "[agent:read agent:write agent:prompt agent:approve]",
		"viewer":   "[agent:read]",
		"service":  "[agent:read agent:write agent:prompt agent:approve]",
		"guest":    "[agent:read]",
	} {
		me := result[wire.Identity](dial(t, d, owner.token(obj{"name": "a-" + role, "role": role})), "whoami", nil)
		expect.Equal(t, role, fmt.Sprintf("%s %s %s", me.Name, me.Role, me.Permissions), "a-"+role+" "+role+" "+want)
	}
}

func TestOwnPermissionsReplaceTheRolesButKeepItsScope(t *testing.T) {
	d, owner := begin(t)
	foreign := obj{"agent_id": owner.start(obj{"profile": "idle"})}
	strong := dial(t, d, owner.token(obj{"name": "strong", "role": "guest", "permissions": []string{"agent:read", "agent:write", "agent:exec"}}))
	strong.finish(obj{"command": "true"})
	strong.refused("not_found", "stop", foreign)
	expect.Equal(t, "agents listed", len(result[wire.AgentList](strong, "list", nil).Agents), 1)

	weak := dial(t, d, owner.token(obj{"name": "weak", "role": "owner", "permissions": []string{}}))
	weak.ok("whoami", nil)
	weak.refused("forbidden", "inspect", foreign)
	weak.refused("forbidden", "token.list", nil)
}

func TestChoosingWhatRunsNeedsExec(t *testing.T) {
	d, owner := begin(t)
	operator := dial(t, d, owner.token(obj{"name": "op", "role": "operator"}))
	values := obj{
		"command": "true", "cwd": "/", "user": "nobody", "env": obj{"A": ""}, "env_file": "x", "inherit_env": false, "protocol": "plain",
		"restart": "always", "max_restarts": 0, "stop_timeout": "0s", "limits": obj{"max_tokens": 1},
		"model": "m", "mcp_servers": []obj{{"name": "s", "command": "true"}}, "tools": obj{"execute": "allow"}, "approvers": []string{},
		"approval_timeout": "0s", "idle_timeout": "0s", "handshake_timeout": "0s", "silence_timeout": "0s",
	}
	for field := range reflect.TypeFor[wire.Spec]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value, ok := values[key]; ok {
			mentions(t, operator.refused("forbidden", "start", obj{"profile": "brief", key: value}), "agent:exec")
		} else if key != "labels" {
			t.Errorf("the spec's %s needs a value here", key)
		}
	}
	operator.start(obj{"profile": "brief", "name": "n", "labels": obj{"a": "b"}, "input": "text", "idempotency_key": "k"})

	// Many libraries send null for a field that is not set.
	nulls := obj{"profile": "brief"}
	for key := range maps.Keys(values) {
		nulls[key] = nil
	}
	operator.start(nulls)
}

func TestATokensProfilesBoundWhatItRuns(t *testing.T) {
	d, owner := begin(t)
	usable := func(p *peer) (names []string) {
		for _, profile := range result[wire.ProfileList](p, "profile.list", nil).Profiles {
			names = append(names, profile.Name)
		}
		return names
	}
	some := dial(t, d, owner.token(obj{"name": "some", "role": "owner", "profiles": []string{"brief"}}))
	none := dial(t, d, owner.token(obj{"name": "none", "role": "owner", "profiles": []string{}}))
	expect.Equal(t, "absent", usable(owner), []string{"brief", "guarded", "idle"})
	expect.Equal(t, "one", usable(some), []string{"brief"})
	expect.Equal(t, "empty", usable(none), nil)

	some.ok("restart", obj{"agent_id": some.finish(obj{"profile": "brief"})})
	none.refused("not_found", "start", obj{"profile": "brief"})
	some.refused("not_found", "start", obj{"profile": "idle"})
	omits(t, "a suggestion", some.refused("not_found", "start", obj{"profile": "idel"}), "idle", "guarded")
	some.refused("forbidden", "start", obj{"command": "true"})
	some.refused("forbidden", "restart", obj{"agent_id": owner.start(obj{"profile": "idle"})})
	some.refused("forbidden", "restart", obj{"agent_id": owner.finish(obj{"command": "true"})})
}

func TestAProfilesRequiresGuardsStartAndRestart(t *testing.T) {
	d, owner := begin(t)
	service := dial(t, d, owner.token(obj{"name": "svc", "role": "service"}))
	mentions(t, service.refused("forbidden", "start", obj{"profile": "guarded"}), "agent:exec")
	given := obj{"agent_id": owner.start(obj{"profile": "guarded", "owner": "svc"})}
	service.refused("forbidden", "restart", given)
	service.ok("stop", given)
	owner.ok("restart", given)
}

func TestOnlyAnAdminGivesAnAgentAway(t *testing.T) {
	d, owner := begin(t)
	operator := dial(t, d, owner.token(obj{"name": "op", "role": "operator"}))
	mentions(t, operator.refused("forbidden", "start", obj{"profile": "brief", "owner": "owner"}), "admin")
	owner.refused("not_found", "start", obj{"profile": "brief", "owner": "unheard-of"})
	id := owner.start(obj{"profile": "brief", "name": "gift", "owner": "op"})
	expect.Equal(t, "NAME", result[wire.Status](operator, "inspect", obj{"agent_id": "gift"}).AgentID, id)
	expect.Equal(t, "OWNER/NAME", result[wire.Status](owner, "inspect", obj{"agent_id": "op/gift"}).AgentID, id)
}

func TestRaisingLimitsNeedsARoleOverAllAgents(t *testing.T) {
	d, owner := begin(t)
	service := dial(t, d, owner.token(obj{"name": "svc", "role": "service"}))
	operator := dial(t, d, owner.token(obj{"name": "op", "role": "operator"}))
	id := service.start(obj{"profile": "idle"})
	service.ok("pause", obj{"agent_id": id})
	raise := obj{"agent_id": id, "limits": obj{"max_tokens": 99}}
	service.refused("forbidden", "resume", raise)
	expect.Equal(t, "max_tokens", result[wire.Status](operator, "resume", raise).Spec.Limits.MaxTokens, 99)
}
