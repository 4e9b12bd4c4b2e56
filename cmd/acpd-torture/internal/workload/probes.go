//go:build linux

package workload

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// targets are an agent and a session for principals to try.
type targets struct {
	agent api.Status
	// seq is that of an event from before the agent began.
	seq                     uint64
	sessionID, sessionOwner string
}

// makeTargets lets the owner make them. If its role may not, the warden starts its agent and keeps the session.
func (p *access) makeTargets(ctx context.Context, owner *holder, name string) (t targets, ok bool) {
	var page api.Page
	if p.warden.ask(ctx, history.Ask{Method: "list"}, firstOnly{Limit: 1}, &page) != nil {
		return t, false
	}
	t.seq = page.Seq

	start := api.MeteredParams{Params: api.Params{Profile: idleProfile, Name: name, IdempotencyKey: name}}
	err := owner.ask(ctx, history.Ask{Method: "start"}, start, &t.agent)
	t.sessionOwner = owner.name
	if refusedAs(err, "forbidden") {
		start.Owner = owner.name
		err = p.warden.ask(ctx, history.Ask{Method: "start"}, start, &t.agent)
		owner, t.sessionOwner = p.warden, p.warden.name
	}
	var session struct {
		ID string `json:"session_id"`
	}
	if err == nil {
		err = owner.ask(ctx, history.Ask{Method: "session.create"}, api.Params{Profile: silentProfile, Name: name}, &session)
	}
	t.sessionID = session.ID
	return t, err == nil
}

// firstOnly are the params of a list that only its first few items are wanted of.
type firstOnly struct {
	Limit       int  `json:"limit"`
	NewestFirst bool `json:"newest_first,omitempty"`
}

// A probe is a call that some roles may make, and others may not.
type probe struct {
	history.Ask
	params any
}

// probes returns calls in an order in which each can succeed after any of those before it.
func (t targets) probes() []probe {
	onAgent := func(method string) probe {
		return probe{history.Ask{Method: method, AgentID: t.agent.AgentID, Whose: t.agent.Owner}, api.Params{AgentID: t.agent.AgentID}}
	}
	onSession := func(method string) probe {
		return probe{history.Ask{Method: method, Subject: t.sessionID, Whose: t.sessionOwner}, api.Params{SessionID: t.sessionID}}
	}
	return []probe{
		{history.Ask{Method: "whoami"}, api.Params{}},
		{history.Ask{Method: "list"}, api.Params{State: api.Running}},
		{history.Ask{Method: "session.list"}, firstOnly{Limit: 5}},
		{history.Ask{Method: "usage.report"}, api.UsageParams{By: []string{"principal"}}},
		{history.Ask{Method: "budget.list"}, firstOnly{Limit: 5}},
		{history.Ask{Method: "audit.list"}, firstOnly{Limit: 1}},
		{history.Ask{Method: "token.create"}, api.TokenParams{Name: "intruder", Role: api.Guest}},
		{history.Ask{Method: "token.revoke"}, api.TokenParams{Name: "intruder"}},
		{history.Ask{Method: "budget.set"}, api.PrincipalBudget{Principal: t.agent.Owner, Limit: api.Dollar}},
		{history.Ask{Method: "start", Command: true}, api.Params{Command: []string{"true"}}},
		onAgent("inspect"), onAgent("logs"), onSession("session.get"),
		onAgent("pause"), onAgent("resume"), onAgent("restart"), onAgent("stop"), onAgent("remove"), onSession("session.remove"),
	}
}

// principalsIn returns the principals whom a result names, each once.
func principalsIn(method string, answer json.RawMessage) (names []string) {
	type item struct{ Owner, Principal string }
	var result struct {
		Name                            string
		Agents, Sessions, Rows, Budgets []item
	}
	if json.Unmarshal(answer, &result) != nil {
		return []string{"an unreadable result"}
	} else if method == "whoami" {
		return []string{result.Name}
	}
	for _, i := range slices.Concat(result.Agents, result.Sessions, result.Rows, result.Budgets) {
		names = append(names, i.Owner+i.Principal)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return slices.Clone(names[:min(len(names), 2)]) // two are enough to show one too many
}

// overhear replays the changes of state since the target began, and notes whose agent the first is about.
// It waits only a moment, since most principals are to get none.
func (p *access) overhear(ctx context.Context, h *holder, t targets) {
	if h.ended || !p.oneIn(3) {
		return
	}
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	r, began := h.newRequest(history.Ask{Method: "subscribe"}), time.Now()
	socket, err := h.client.Traced(r.TraceID).Connect(brief, "/rpc")
	if err != nil {
		return
	}
	defer socket.Close()
	err = socket.Call(brief, r.Method, api.Params{AfterSeq: &t.seq, Types: []string{api.StateChange}}, new(json.RawMessage))
	r.Tries, r.Acknowledged = []history.Call{h.try(r.Ask, began, err)}, err == nil
	if events, err := socket.Events(brief); err == nil && len(events) > 0 {
		r.Shown = []string{"the owner of " + events[0].AgentID}
		if events[0].AgentID == t.agent.AgentID {
			r.Shown = []string{t.agent.Owner}
		}
	}
	p.noteRequest(r, nil)
}
