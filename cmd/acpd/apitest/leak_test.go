package apitest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func TestAnotherPrincipalsAgentsDoNotExist(t *testing.T) {
	d, owner := begin(t)
	token := owner.token(obj{"name": "svc", "role": "service"})
	live, replay := dial(t, d, token), dial(t, d, token)
	labels := obj{"team": "a"}
	live.ok("subscribe", nil)

	private := obj{"name": "payroll", "labels": labels, "command": `echo salaries; echo '{"acpd":{"current_task":"bonuses"}}'`, "idempotency_key": "k"}
	kept := owner.finish(private)
	delete(private, "idempotency_key")
	removed := owner.finish(private)
	owner.ok("remove", obj{"agent_id": removed})
	mine := live.finish(obj{"profile": "brief", "labels": labels, "idempotency_key": "k"})
	live.eventsUntil(endOf(mine))

	// The line in the future would be a conflict, if the agent could be seen.
	for _, cursor := range []obj{{}, {"labels": labels}, {"after_lines": obj{kept: 0}}, {"after_lines": obj{kept: 99}}} {
		cursor["after_seq"] = 0
		replay.ok("subscribe", cursor)
		for _, e := range replay.eventsUntil(endOf(mine)) {
			expect.Equal(t, "a replayed event's agent", e.AgentID, mine)
		}
	}
	for _, filter := range []obj{nil, {"labels": labels}, {"state": "completed"}, {"limit": 1}} {
		page := result[wire.AgentList](live, "list", filter)
		expect.Equal(t, fmt.Sprint("agents and next_cursor with ", filter), fmt.Sprint(len(page.Agents), page.NextCursor), "1")
	}
	live.refused("not_found", "inspect", obj{"agent_id": "payrol"})
	live.refused("not_found", "inspect", obj{"agent_id": "owner/payrol"})
	omits(t, "the daemon", live.heard.String()+replay.heard.String(), kept, removed, "payroll", "salaries", "bonuses")

	miss := func(ref string) string {
		return strings.Replace(live.refused("not_found", "inspect", obj{"agent_id": ref}), ref, "REF", 1)
	}
	expect.Equal(t, "a hidden id against a removed one", miss(kept), miss(removed))
	expect.Equal(t, "a hidden name against an unused one", miss("owner/payroll"), miss("owner/nothing"))
	live.start(obj{"profile": "idle", "name": result[wire.Status](owner, "start", obj{"profile": "idle"}).Name})
}

func TestNoSecretComesBack(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	dir := t.TempDir()
	envFile := func(name, text string) string {
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	good := envFile("good", "FILED="+secret)
	d := harness.New(t, `
profiles:
  - {name: keyed, command: "exec sleep 600", env: {KEY: `+secret+`}, autostart: true}
  - {name: broken, command: [no-such-program], env: {PATH: /`+secret+`}, autostart: true}`)
	d.Env = []string{"INHERITED=" + secret}
	d.Start()
	owner := dial(t, d, d.Token)
	owner.ok("subscribe", obj{"after_seq": 0})
	issued := dial(t, d, d.Token).token(obj{"name": "svc", "role": "service"})
	service := dial(t, d, "")
	service.refused("unauthenticated", "authenticate", obj{"token": secret})
	service.ok("authenticate", obj{"token": issued})

	// The agent's exit code shows that the secrets did reach it.
	spec := obj{
		"command": `read -r in; test "$in$KEY$FILED" = "$INHERITED$INHERITED$INHERITED"`,
		"env":     obj{"KEY": secret}, "env_file": good, "input": secret + "\n", "idempotency_key": "k",
	}
	agent := obj{"agent_id": owner.finish(spec)}
	status := result[wire.Status](owner, "inspect", agent)
	expect.Equal(t, "state", status.State, wire.StateCompleted)
	expect.Equal(t, "env", status.Spec.Env, wire.Env{"KEY": wire.Hidden})
	service.refused("forbidden", "start", spec)
	spec["name"] = "changed"
	owner.refused("conflict", "start", spec)

	for _, bad := range []obj{
		{"env": secret}, {"env": []string{secret}}, {"env": []any{"A=" + secret, 1}}, {"env": []string{"=" + secret}},
		{"env": obj{"A": []string{secret}}}, {"env": obj{"A=" + secret: ""}}, {"env": obj{"A": secret + "\x00"}},
		{"env": obj{"A": secret + strings.Repeat("x", 200<<10)}},
		{"env": obj{"PATH": "/" + secret}, "command": []string{"true"}},
		{"env": obj{"A": secret}, "cwd": "/no/such/folder"}, {"envv": obj{"A": secret}},
		{"env_file": envFile("bare", secret+" "+secret)}, {"env_file": envFile("quote", `A="`+secret)},
		{"env_file": envFile("export", "export "+secret)}, {"env_file": envFile("nul", "A=\x00"+secret)},
		{"input": []string{secret}}, {"input": secret, "name": "a/b"},
	} {
		if bad["command"] == nil {
			bad["command"] = "true"
		}
		if owner.call("start", bad).Error == nil {
			t.Errorf("start accepted %.100s", fmt.Sprint(bad))
		}
	}
	owner.refused("not_found", "token.revoke", obj{"name": issued})
	owner.refused("conflict", "authenticate", obj{"token": issued})
	owner.refused("invalid_params", "authenticate", obj{"token": []string{issued}})
	var overHTTP string
	for _, r := range []response{
		post(t, d, secret, "{}"), post(t, d, "", "{}", "Authorization", issued),
		post(t, d, issued, `{"token":"`+secret), post(t, d, issued, `{"params":"`+secret+`"}`),
	} {
		overHTTP += fmt.Sprint(r.header, string(r.body))
	}
	d.Configure(`profiles: [{name: keyed, command: "true", env: [` + secret + `]}]`)
	d.Signal(syscall.SIGHUP)
	harness.Eventually(t, "the reload fails", func() bool { return strings.Contains(d.Output(), "cannot reload") })

	owner.ok("logs", agent)
	owner.ok("restart", agent)
	for _, method := range []string{"list", "profile.list", "token.list", "audit.list"} {
		owner.ok(method, nil)
	}
	owner.eventsUntil(endOf(owner.start(obj{"command": "true"})))
	for where, text := range map[string]string{
		"the owner's connection": owner.heard.String(), "the service's": service.heard.String(), "HTTP": overHTTP, "the daemon's log": d.Output(),
	} {
		omits(t, where, text, secret, issued, d.Token)
	}
}
