package api

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc"
)

// A real reply of every method is held against the document by TestEveryMethodUnderEveryRole.

func TestTheDocumentDescribesEachMethod(t *testing.T) {
	d, owner := begin(t)
	api, err := d.Client(owner.token(harness.Obj{"name": "powerless", "role": "guest", "permissions": []string{}})).Discover(t.Context())
	expect.OK(t, err)
	expect.Equal(t, "version", api.Info.Version, harness.Result[wire.Identity](owner, "whoami", nil).Version)
	if len(api.Methods) != len(rpc.Methods()) {
		t.Fatalf("it has %d methods of %d", len(api.Methods), len(rpc.Methods()))
	}
	for i, m := range rpc.Methods() {
		expect.Equal(t, "name", api.Methods[i].Name, m.Name)
		expect.Equal(t, "permission of "+m.Name, api.Methods[i].Permission, m.Needs)
		if api.Methods[i].Summary == "" {
			t.Errorf("%s has no summary in rpc/table.go", m.Name)
		}
	}
	for reason, failure := range api.Components.Errors {
		if failure.Message == "" {
			t.Errorf("%s has no description in rpc/discover.go", reason)
		}
	}
}

func TestFullAndEmptyRepliesFitTheDocument(t *testing.T) {
	t.Parallel()
	d := harness.Start(t, profiles+fakeagent.New(t).Profile("fake", "tools: {read: allow}", "mcp_servers: [{name: files, command: cat, env: {A: b}}]"))
	owner := dial(t, d, d.Token)
	api := discover(owner)
	call := func(p *connection, method string, params harness.Obj) []byte {
		reply := p.Call(method, params)
		api.holdCall(method, params, reply)
		return reply.Result
	}
	lists := func() {
		for _, method := range []string{"list", "profile.list", "run.list", "session.list", "approval.list", "token.list", "audit.list", "budget.list"} {
			call(owner, method, harness.Obj{"limit": 1})
			call(owner, method, nil)
		}
	}
	lists()

	call(owner, "start", harness.Obj{
		"name": "full", "command": []string{"sh", "-c", "echo hello; kill $$"}, "env": []any{"A=b", harness.Obj{"name": "C", "value": 1}},
		"labels": harness.Obj{"team": "a"}, "limits": harness.Obj{"max_tokens": 5, "period": "1h30m"}, "stop_timeout": "0.5s", "restart": "never",
	})
	expect.Contains(t, string(call(owner, "wait", harness.Obj{"agent_id": "full"})), "SIGTERM")
	expect.Contains(t, string(call(owner, "logs", harness.Obj{"agent_id": "full"})), "hello")
	expect.Contains(t, string(call(owner, "logs", harness.Obj{"agent_id": "full", "follow": true})), "subscription")
	call(owner, "start", harness.Obj{"command": []string{"/no/such/file"}})
	call(owner, "pause", harness.Obj{"agent_id": "full"})
	script := []harness.Obj{{"type": "text", "text": "say hi\ntool t1 read\ndone t1\nask t2 edit"}}
	run := harness.Decode[wire.Run](t, call(owner, "prompt", harness.Obj{"profile": "fake", "message": script}))
	expect.Contains(t, string(call(owner, "run.wait", harness.Obj{"run_id": run.RunID})), "awaiting_approval")
	call(dial(t, d, owner.token(harness.Obj{"name": "powerless", "role": "guest", "permissions": []string{}})), "whoami", nil)
	lists()

	// What the document requires, the daemon does.
	for _, m := range api.Methods {
		if len(m.Params) > 0 && m.Params[0].Required {
			reply := owner.Call(m.Name, nil)
			if api.holdCall(m.Name, nil, reply); reply.Error == nil {
				t.Errorf("%s needs no params", m.Name)
			}
		}
	}
}

func TestSchemasRefuseWhatTheDaemonRefuses(t *testing.T) {
	_, owner := begin(t)
	api := discover(owner)
	start := api.method("start")
	for _, bad := range [][2]string{
		{"command", `5`}, {"command", `[5]`}, {"env", `["NOVALUE"]`}, {"env", `{"A": {}}`}, {"stop_timeout", `10`}, {"stop_timeout", `"10"`},
		{"stop_timeout", `"-1s"`}, {"restart", `"often"`}, {"protocol", `"smtp"`}, {"tools", `{"juggle": "ask"}`}, {"tools", `{"read": "maybe"}`},
	} {
		name, value := bad[0], []byte(bad[1])
		owner.Refused("invalid_params", "start", harness.Obj{"profile": "brief", name: harness.Decode[any](t, value)})
		param := start.Params[slices.IndexFunc(start.Params, func(p wire.APIValue) bool { return p.Name == name })]
		if api.validate(param.Schema, value) == nil {
			t.Errorf("the document allows %s: %s", name, value)
		}
	}
}

func TestEveryEventFitsTheDocument(t *testing.T) {
	t.Parallel()
	const yearlyJob = "jobs: [{name: yearly, as: owner, profile: brief, schedule: '@yearly'}]\n"
	d := harness.Start(t, "log_max_size: 1MB"+profiles+fakeagent.New(t).Profile("fake", "tools: {read: allow}")+meteredProfile(t)+yearlyJob)
	owner, watcher := dial(t, d, d.Token), dial(t, d, d.Token)
	api := discover(owner)
	flood := owner.finish(harness.Obj{"command": "seq 1000000"})
	watcher.OK("logs", harness.Obj{"agent_id": flood, "after": 0, "level": "error", "follow": true})
	watcher.OK("logs", harness.Obj{"agent_id": flood, "tail": 3, "follow": true, "blocks": true})
	watcher.OK("subscribe", nil)
	watcher.OK("subscribe", harness.Obj{"batch": true})

	run := harness.Result[wire.Run](owner, "prompt", harness.Obj{"profile": "fake", "message": "say hi\nask t0 read\nask t1 edit"})
	run = harness.Result[wire.Run](owner, "run.wait", harness.Obj{"run_id": run.RunID})
	owner.OK("approval.decide", harness.Obj{"approval_id": run.Approvals[0].ApprovalID, "approved": true})
	owner.OK("run.wait", harness.Obj{"run_id": run.RunID})
	owner.OK("remove", harness.Obj{"agent_id": owner.finish(harness.Obj{"command": `echo hello; echo '{"acpd": {"progress": 0.5}}'`})})
	owner.finish(harness.Obj{"profile": "metered"})
	owner.OK("job.run", harness.Obj{"name": "yearly"})
	owner.start(harness.Obj{"command": `echo '{"acpd": {"tokens_used": 9}}'`, "limits": harness.Obj{"max_tokens": 10}})

	unseen := map[string]bool{"events": true, string(wire.EventLogBlock): true}
	for _, name := range wire.EventTypes() {
		unseen[string(name)] = true
	}
	defer func() { expect.Equal(t, "never seen", slices.Sorted(maps.Keys(unseen)), nil) }()
	for len(unseen) > 0 {
		m := watcher.Notification()
		api.holdNotification(m)
		delete(unseen, m.Method)
		delete(unseen, string(harness.Decode[wire.Event](t, m.Params).Type))
	}
}

func TestTheManualAgreesWithTheDocument(t *testing.T) {
	_, owner := begin(t)
	api := discover(owner)
	manual := manualMethods(t, slices.Collect(maps.Keys(harness.Decode[jsonschema.Schema](t, api.Components.Schemas["Spec"]).Properties)))
	for _, m := range api.Methods {
		params := map[string]bool{}
		for _, param := range m.Params {
			params[param.Name] = param.Required
		}
		if _, paged := params["cursor"]; paged { // the manual says that once, of every list
			delete(params, "cursor")
			delete(params, "limit")
		}
		if written, ok := manual[m.Name]; !ok {
			t.Errorf("%s has no row in docs/protocol.md", m.Name)
		} else {
			expect.Equal(t, "the manual's params of "+m.Name+", and which are required", written, params)
		}
		delete(manual, m.Name)
	}
	expect.Equal(t, "rows with no method", slices.Sorted(maps.Keys(manual)), nil)
}

// manualMethods reads the table of methods: their params, and whether each is
// required. One is unless it has a "?", or is among alternatives joined by "or".
func manualMethods(t *testing.T, specKeys []string) map[string]map[string]bool {
	t.Helper()
	page, err := os.ReadFile("../../../../docs/protocol.md")
	expect.OK(t, err)
	_, table, _ := strings.Cut(string(page), "| Method | Params | Result |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	quoted := regexp.MustCompile("`(\\w+)(\\??)`")
	methods := map[string]map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|(.*?)\\|").FindAllStringSubmatch(table, -1) {
		params := map[string]bool{}
		for _, clause := range regexp.MustCompile(";|, and ").Split(row[2], -1) {
			for _, param := range quoted.FindAllStringSubmatch(clause, -1) {
				params[param[1]] = param[2] == "" && !strings.Contains(clause, " or ")
			}
		}
		if strings.Contains(row[2], "[spec keys]") {
			for _, key := range specKeys {
				params[key] = false
			}
		}
		methods[row[1]] = params
	}
	return methods
}
