package apitest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc"
)

// home is the node that has all the fixtures.
const home = "home"

// callers are the columns of the matrix. The last has no token.
var callers = []string{"owner", "operator", "viewer", "service", "guest", "nobody"}

var outcomes = map[string]string{"ok": "ok", "no": "forbidden", "404": "not_found", "401": "unauthenticated", "live": "invalid_state"}

// A row says who may call a method. It is written from the manual, never from
// the method table, so that the two check each other.
type row struct {
	// own has each caller's outcome. For a method that names an agent, a run or
	// an approval, it is on the caller's own, and foreign is on another principal's.
	own, foreign string
	// params sets up a call that succeeds if it is allowed.
	params func(*scene) obj
}

const (
	//            owner operator viewer service guest nobody
	everyone  = "ok ok ok ok  ok  ok"
	anyToken  = "ok ok ok ok  ok  401"
	writers   = "ok ok no ok  no  401"
	admins    = "ok no no no  no  401"
	readsAll  = "ok ok ok 404 404 401"
	writesAll = "ok ok no 404 no  401"
	ownOnly   = "no no no 404 no  401"
)

// matrix needs a row for each method. Add a fixture to scene if none fits.
var matrix = map[string]row{
	"start":         {own: writers, params: with(obj{"profile": "brief"})},
	"stop":          {writers, writesAll, (*scene).finishedAgent},
	"pause":         {writers, writesAll, (*scene).liveAgent},
	"resume":        {writers, writesAll, (*scene).liveAgent},
	"restart":       {writers, writesAll, (*scene).disposableAgent},
	"remove":        {writers, writesAll, (*scene).disposableAgent},
	"inspect":       {anyToken, readsAll, (*scene).liveAgent},
	"wait":          {anyToken, readsAll, (*scene).finishedAgent},
	"logs":          {anyToken, readsAll, (*scene).finishedAgent},
	"subscribe":     {anyToken, readsAll, (*scene).liveAgent},
	"list":          {own: anyToken, params: with(nil)},
	"profile.list":  {own: anyToken, params: with(nil)},
	"unsubscribe":   {own: anyToken, params: (*scene).subscription},
	"whoami":        {own: anyToken, params: with(nil)},
	"rpc.discover":  {own: anyToken, params: with(nil)},
	"authenticate":  {own: everyone, params: func(s *scene) obj { return obj{"token": s.token} }},
	"signin.create": {own: anyToken, params: with(nil)},
	"token.create":  {own: admins, params: func(s *scene) obj { return obj{"name": "new-" + s.principal, "role": "guest"} }},
	"token.revoke":  {own: admins, params: (*scene).spareToken},
	"token.list":    {own: admins, params: with(nil)},
	"backup":        {own: admins, params: with(nil)},
	"audit.list":    {own: admins, params: with(nil)},
	"node.list":     {own: anyToken, params: with(nil)},
	"node.forget":   {own: "live no no no no 401", params: with(obj{"name": home})},

	"prompt":          {writers, ownOnly, (*scene).message},
	"run.get":         {anyToken, readsAll, (*scene).run},
	"run.wait":        {anyToken, readsAll, (*scene).run},
	"run.cancel":      {writers, writesAll, (*scene).run},
	"approval.decide": {writers, writesAll, (*scene).decision},
	"run.list":        {own: anyToken, params: with(nil)},
	"session.list":    {own: anyToken, params: with(nil)},
	"approval.list":   {own: anyToken, params: with(nil)},

	"run.events":        {anyToken, readsAll, (*scene).run},
	"session.create":    {own: writers, params: with(obj{"profile": "fake"})},
	"session.get":       {anyToken, readsAll, (*scene).session},
	"session.configure": {admins, "no no no no no 401", (*scene).session},
}

// A scene makes the fixtures that belong to one principal.
type scene struct {
	admin, caller     *peer
	principal, token  string
	agents            map[string]string // shared ones, by profile
	runID, approvalID string            // of two runs, since one is cancelled
}

func with(params obj) func(*scene) obj { return func(*scene) obj { return params } }

func (s *scene) sharedAgent(profile string, start func(obj) string) obj {
	if s.agents[profile] == "" {
		s.agents[profile] = start(obj{"profile": profile, "owner": s.principal})
	}
	return obj{"agent_id": s.agents[profile]}
}

func (s *scene) liveAgent() obj     { return s.sharedAgent("idle", s.admin.start) }
func (s *scene) finishedAgent() obj { return s.sharedAgent("brief", s.admin.finish) }

func (s *scene) disposableAgent() obj {
	return obj{"agent_id": s.admin.finish(obj{"profile": "brief", "owner": s.principal})}
}

func (s *scene) message() obj { return obj{"agent_id": s.agents["fake"], "message": "hello"} }

// ask makes a run that awaits an approval.
func (s *scene) ask() wire.Run {
	run := result[wire.Run](s.admin, "prompt", obj{"profile": "fake", "message": "ask t1 edit", "on_behalf_of": s.principal})
	return result[wire.Run](s.admin, "run.wait", obj{"run_id": run.RunID})
}

func (s *scene) run() obj      { return obj{"run_id": s.runID} }
func (s *scene) decision() obj { return obj{"approval_id": s.approvalID, "approved": true} }

func (s *scene) session() obj {
	return obj{"session_id": result[wire.Run](s.admin, "run.get", s.run()).SessionID}
}

func (s *scene) subscription() obj {
	m := s.caller.call("subscribe", nil)
	if m.Error != nil {
		return obj{"subscription": "none"}
	}
	return obj{"subscription": decode[wire.Subscription](s.caller.t, m.Result).Subscription}
}

func (s *scene) spareToken() obj {
	s.admin.token(obj{"name": "spare-" + s.principal, "role": "guest"})
	return obj{"name": "spare-" + s.principal}
}

func TestEveryMethodUnderEveryRole(t *testing.T) {
	t.Parallel()
	d := harness.Start(t, "node: "+home+profiles+fakeagent.New(t).Profile("fake"))
	tryEveryMethod(t, d, d)
}

func TestEveryMethodUnderEveryRoleThroughAnotherNode(t *testing.T) {
	t.Parallel()
	nats := harness.StartNATS(t)
	d := harness.New(t, profiles+fakeagent.New(t).Profile("fake")).Join(home, nats.URL)
	front := harness.New(t, "").Join("front", nats.URL)
	d.Start()
	front.Start()
	tryEveryMethod(t, d, front)

	admin := dial(t, d, d.Token)
	trail := result[wire.AuditList](admin, "audit.list", obj{"caller": "the-viewer"}).Records
	for name, r := range matrix {
		audited := slices.ContainsFunc(trail, func(r wire.AuditRecord) bool { return r.Method == name && r.Via == "front" })
		expect.Equal(t, "whether the owning node has a viewer's refused "+name, audited, r.own == writers || name == "session.configure" || name == "audit.list")
	}
	expect.Equal(t, "agents on the node that was called", len(result[wire.AgentList](admin, "list", obj{"node": "front"}).Agents), 0)
}

// tryEveryMethod holds the matrix against calls that go to front, about what is on d.
func tryEveryMethod(t *testing.T, d, front *harness.Daemon) {
	admin := dial(t, d, d.Token)
	expect.Equal(t, "roles", fmt.Sprint(wire.Roles()), fmt.Sprint(callers[:len(callers)-1]))
	newScene := func(principal, role string) *scene {
		// Not every role may prompt, so a principal has its runs before it gets its role.
		admin.token(obj{"name": principal, "role": "service"})
		s := &scene{admin: admin, principal: principal, agents: map[string]string{}}
		first, second := s.ask(), s.ask()
		s.runID, s.approvalID, s.agents["fake"] = first.RunID, second.Approvals[0].ApprovalID, first.AgentID
		s.token = admin.token(obj{"name": principal, "role": role, "replace": true})
		return s
	}
	stranger := newScene("stranger", "service")
	var scenes []*scene
	for _, role := range callers {
		scenes = append(scenes, newScene("the-"+role, strings.Replace(role, "nobody", "owner", 1)))
	}

	api, unused := discover(admin), maps.Clone(matrix)
	for _, m := range rpc.Methods() {
		r, ok := matrix[m.Name]
		delete(unused, m.Name)
		if _, takesAgent := m.Params.FieldByName("AgentID"); !ok {
			t.Errorf("%s has no row in the matrix", m.Name)
			continue
		} else if r.foreign == "" && (m.NamesAgent() || takesAgent && r.own != admins) {
			t.Errorf("%s names an agent, so its row must say who may use another's", m.Name)
		}
		try := func(column int, s *scene, wants string) {
			token := scenes[column].token
			if callers[column] == "nobody" {
				token = ""
			}
			s.caller = dial(t, front, token)
			defer s.caller.ws.CloseNow() //nolint:errcheck // the answer is in
			params := obj{}
			maps.Copy(params, r.params(s))
			if _, takesNode := m.Params.FieldByName("Node"); takesNode && front != d && r.foreign == "" {
				params["node"] = home
			}
			got := s.caller.call(m.Name, params)
			api.holdCall(m.Name, params, got)
			if want := outcomes[strings.Fields(wants)[column]]; got.outcome() != want {
				t.Errorf("%s by %s, on what belongs to %s: got %s (%v), want %s", m.Name, callers[column], s.principal, got.outcome(), got.Error, want)
			}
		}
		for column, own := range scenes {
			if try(column, own, r.own); r.foreign != "" {
				try(column, stranger, r.foreign)
			}
		}
	}
	expect.Equal(t, "rows with no method", slices.Sorted(maps.Keys(unused)), nil)
}
