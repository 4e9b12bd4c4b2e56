//go:build linux

package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

const (
	tokenRevoked      Activity = "tokens revoked"
	tokenReplaced     Activity = "tokens replaced"
	socketOutlived    Activity = "calls on a connection whose token had ended"
	refusedForRole    Activity = "calls refused for their role"
	refusedForScope   Activity = "calls refused for another principal's agent or session"
	refusedForToken   Activity = "calls refused for a token that had ended"
	changedByNonAdmin Activity = "changes by services and operators"
)

// The profile of the agents that are tried, and that of the sessions, whose process is never started.
const (
	idleProfile   = "idle"
	silentProfile = "silent"
)

// cast are the principals that try one another's agents and sessions.
var cast = []api.TokenParams{
	{Name: "first-service", Role: api.Service},
	{Name: "an-operator", Role: api.Operator},
	{Name: "a-viewer", Role: api.Viewer},
	{Name: "second-service", Role: api.Service},
	{Name: "a-guest", Role: api.Guest},
	{Name: "third-service", Role: api.Service},
}

// access is the part in which principals try what their roles allow and forbid, while their tokens come and go.
// It makes one call at a time, so each token is known to be valid or to have ended whenever it is used.
type access struct {
	*Workload
	chooser
	// warden makes and revokes the tokens.
	warden *holder
	// holders have the latest token of each of the cast, and former all that have ended.
	holders, former []*holder
}

func newAccess(m *Workload) (part, error) {
	return &access{Workload: m, chooser: m.chooserFor("access")}, nil
}

// close has no server to end.
func (p *access) close() {}

func (p *access) configure(s *settings) {
	idle := profile{Name: idleProfile, Command: []string{"sleep", "86400"}, Protocol: "plain", Restart: "never", MaxRestarts: 1, StopTimeout: "1h"}
	s.add("profiles", idle)
	idle.Name, idle.Protocol = silentProfile, "acp"
	s.add("profiles", idle)
}

func (p *access) required() requirements {
	return requirements{ofWork: []Activity{tokenRevoked, tokenReplaced, socketOutlived, refusedForRole, refusedForScope, refusedForToken, changedByNonAdmin}}
}

func (p *access) prepare(ctx context.Context) (err error) {
	p.warden, err = p.newAdmin(ctx, "warden", p.noteRequest)
	if err != nil {
		return err
	}
	for _, member := range cast {
		h, err := p.warden.createToken(ctx, member.Name, member.Role)
		if err != nil {
			return err
		}
		p.holders = append(p.holders, h)
	}
	return nil
}

func (p *access) noteRequest(r history.Request, answer json.RawMessage) {
	if r.Acknowledged && r.Holder != p.warden.name && answer != nil {
		r.Shown = principalsIn(r.Method, answer)
	}
	p.record(func(h *history.History) { h.Access.Requests = append(h.Access.Requests, r) })
	last := r.Tries[len(r.Tries)-1]
	switch {
	case last.Status != nil && r.Holder != p.warden.name:
		p.count(changedByNonAdmin)
	case last.Refusal == nil:
	case last.Refusal.Data.Reason == "forbidden":
		p.count(refusedForRole)
	case last.Refusal.Data.Reason == "not_found" && r.Whose != r.Holder:
		p.count(refusedForScope)
	case last.Refusal.Data.Reason == "unauthenticated":
		p.count(refusedForToken)
	}
}

// work has one of the cast after another own the targets, while another of them is without a token.
// The last to be revoked stays so.
func (p *access) work(ctx, stress context.Context) {
	for n := 0; stress.Err() == nil; n++ {
		owner, revoked := n%len(cast), (n+1+p.IntN(len(cast)-1))%len(cast)
		if p.renewTokens(ctx) != nil || p.revoke(ctx, p.holders[revoked]) != nil {
			return
		}
		p.tryTargets(ctx, p.holders[owner], n)
		for _, h := range p.former[max(len(p.former)-4, 0):] {
			_ = h.ask(ctx, history.Ask{Method: "whoami"}, api.Params{}, nil)
		}
		sleep(stress, p.upTo(time.Second))
	}
}

// renewTokens gives a new token to whoever has none, and replaces one other.
func (p *access) renewTokens(ctx context.Context) error {
	chosen := p.IntN(len(p.holders))
	for i, old := range p.holders {
		if !old.ended && i != chosen {
			continue
		}
		renew := func() (err error) {
			p.holders[i], err = p.warden.createToken(ctx, old.name, old.role)
			return err
		}
		var err error
		if old.ended {
			err = renew()
		} else {
			err = p.endToken(ctx, old, tokenReplaced, renew)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *access) revoke(ctx context.Context, h *holder) error {
	return p.endToken(ctx, h, tokenRevoked, func() error {
		return p.warden.ask(ctx, history.Ask{Method: "token.revoke", Subject: h.name}, api.TokenParams{Name: h.name}, nil)
	})
}

// endToken calls end while a connection has the token, and then tries a call on that connection.
func (p *access) endToken(ctx context.Context, h *holder, how Activity, end func() error) error {
	r := h.newRequest(history.Ask{Method: "whoami"})
	var socket *api.Socket
	err := p.retry(ctx, "a connection of "+h.name, func(ctx context.Context) (err error) {
		socket, err = h.client.Traced(r.TraceID).Connect(ctx, "/rpc")
		return err
	})
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := end(); err != nil {
		return err
	}
	h.ended, p.former = true, append(p.former, h)
	p.count(how)

	patience, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	began := time.Now()
	err = socket.Call(patience, r.Method, api.Params{}, new(json.RawMessage))
	r.Tries, r.Ended, r.Acknowledged = []history.Call{h.try(r.Ask, began, err)}, true, err == nil
	p.noteRequest(r, nil)
	p.count(socketOutlived)
	return nil
}

// tryTargets makes an agent and a session, has each probe tried on them, and removes what is left.
// The probes go round the cast, beginning one further in each round.
func (p *access) tryTargets(ctx context.Context, owner *holder, round int) {
	t, ok := p.makeTargets(ctx, owner, fmt.Sprint("target-", round))
	if !ok {
		return
	}
	for i, probe := range t.probes() {
		sleep(ctx, p.upTo(40*time.Millisecond))
		err := p.holders[(round+round/len(cast)+i)%len(cast)].ask(ctx, probe.Ask, probe.params, nil)
		// A try whose reply was lost may have removed the session.
		mayBeGone := probe.Method == "session.remove" && refusedAs(err, "not_found")
		if err != nil && probe.Whose != "" && probe.Method != "remove" && !mayBeGone && p.oneIn(2) {
			_ = owner.ask(ctx, probe.Ask, probe.params, nil)
		}
	}
	for _, h := range p.holders {
		p.overhear(ctx, h, t)
	}
	if p.warden.finish(ctx, t.agent) {
		p.noteCrash(t.agent.AgentID)
		_ = p.warden.onAgent(ctx, "remove", t.agent, nil)
	}
}

// readBack tries every token that there has been, and reads the audit trail.
func (p *access) readBack(ctx context.Context) error {
	valid := slices.DeleteFunc(slices.Clone(p.holders), func(h *holder) bool { return h.ended })
	for _, h := range slices.Concat(valid, p.former) {
		_ = h.ask(ctx, history.Ask{Method: "whoami"}, api.Params{}, nil)
	}
	trail, err := readPages[api.AuditRecord](ctx, p.warden, "audit.list", "records")
	slices.Reverse(trail)
	p.record(func(h *history.History) { h.Access.Trail = trail })
	return err
}
