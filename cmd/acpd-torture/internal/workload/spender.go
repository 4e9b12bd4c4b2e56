//go:build linux

package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

const (
	plainCalls, spenderTurns, callsInTurn = 12, 2, 4

	// A tight budget has room for about six calls at a time, and an ample one for all.
	tightBudget = 4 * api.Cent
	ampleBudget = api.Dollar

	spenderPoll = 100 * time.Millisecond
)

// A spender is a new principal, with a plain agent and a session that call the provider at the same time.
// Either its budget or that of its plain agent is tight, and is raised each time that it has been spent.
type spender struct {
	*spending
	chooser
	*history.Spender
	self *holder
	// number counts the spenders, who take the kinds of budget and of sandbox in turn.
	number    int
	sessionID string
	// plainLimit is the last limit of the plain agent that was acknowledged.
	plainLimit api.USD
	// turn counts the turns that have ended, and runID is that of the next once it is accepted.
	turn  int
	runID string
	// agents are its own, as last listed.
	agents []api.MeteredStatus
}

func (p *spending) newSpender(choose chooser, number int) *spender {
	s := &spender{spending: p, chooser: choose, number: number, Spender: &history.Spender{
		Name: fmt.Sprint("spender-", number), RunIDs: map[int]string{}, Told: map[string]api.USD{},
	}}
	for n := range plainCalls + spenderTurns*callsInTurn {
		s.Orders = append(s.Orders, model.Order{
			Number: n, API: model.API(providerNames[s.IntN(len(providerNames))]), Stream: s.oneIn(2),
			Fate: model.Answer, Takes: s.upTo(120 * time.Millisecond), Output: 200 + s.Int64N(400),
		})
	}
	for _, fate := range []model.Fate{model.Refuse, model.BreakOff, model.KillGateway} {
		s.Orders[s.IntN(len(s.Orders))].Fate = fate
	}
	return s
}

func (s *spender) plainIsSandboxed() bool { return s.Sandbox && s.number%3 == 0 }

func (s *spender) profileName() string {
	if s.Sandbox && s.number%3 == 1 {
		return sandboxedSpenderProfile
	}
	return spenderProfile
}

// spend takes the spender from its token to the end of its agents. If a call fails, the checker says so.
func (s *spender) spend(ctx context.Context) {
	s.record(func(h *history.History) { h.Spending.Spenders = append(h.Spending.Spenders, s.Spender) })
	err := s.begin(ctx)
	for err == nil && !s.isDone() {
		err = s.retry(ctx, "any more spending by "+s.Name, func(context.Context) error { return s.advance(ctx) })
	}
	if err != nil || s.list(ctx) != nil {
		return
	}
	for _, a := range s.agents {
		if s.self.finish(ctx, a.Status) && a.AgentID == s.PlainID && !s.oneIn(4) {
			s.remove(ctx, a)
		}
	}
}

func (s *spender) begin(ctx context.Context) (err error) {
	ofPrincipal, ofAgent := tightBudget, ampleBudget
	if s.number%2 == 1 {
		ofPrincipal, ofAgent = ofAgent, ofPrincipal
	}
	s.self, err = s.treasurer.createToken(ctx, s.Name, api.Service)
	if err == nil {
		err = s.setBudget(ctx, ofPrincipal)
	}
	var session struct {
		ID string `json:"session_id"`
	}
	if err == nil {
		err = s.self.ask(ctx, history.Ask{Method: "session.create"}, api.Params{Profile: s.profileName(), Name: s.Name}, &session)
	}
	if err != nil {
		return err
	}
	s.sessionID = session.ID
	return s.startPlain(ctx, ofAgent)
}

func (s *spender) startPlain(ctx context.Context, limit api.USD) error {
	p := api.MeteredParams{Owner: s.Name, Providers: providerNames, Limits: api.CostLimit{Limit: limit}, Params: api.Params{
		Name: s.Name, IdempotencyKey: s.Name, Restart: "on-failure", MaxRestarts: 3, StopTimeout: "1h",
		Command: []string{s.Self, agent.RolePlain, s.ledgerDir, string(api.Encode(agent.Plan{Calls: s.Orders[:plainCalls]}))},
	}}
	if s.plainIsSandboxed() {
		p.Sandbox, p.Cwd = true, s.ledgerDir
	}
	s.plainLimit, s.PlainLimits = limit, []history.Limit{{From: time.Now(), Amount: limit}}
	var status api.Status
	err := s.treasurer.ask(ctx, history.Ask{Method: "start", Command: true}, p, &status)
	if refusal := refusalIn(err); refusal != nil && refusal.Data.AgentID != "" {
		status.AgentID, err = refusal.Data.AgentID, nil // it has failed to start
	}
	s.PlainID = status.AgentID
	return err
}

func (s *spender) setBudget(ctx context.Context, limit api.USD) error {
	s.Limits = append(s.Limits, history.Limit{From: time.Now(), Amount: limit})
	return s.treasurer.ask(ctx, history.Ask{Method: "budget.set", Subject: s.Name}, api.PrincipalBudget{Principal: s.Name, Limit: limit}, nil)
}

func (s *spender) isDone() bool {
	return s.turn == spenderTurns && !slices.ContainsFunc(s.agents, func(a api.MeteredStatus) bool { return a.AgentID == s.PlainID && !a.State.Final() })
}

// advance looks at the agents once, and does what they need. It returns errNotYet if they have got no further.
func (s *spender) advance(ctx context.Context) error {
	sleep(ctx, spenderPoll)
	before := s.progress()
	if err := s.list(ctx); err != nil {
		return err
	}
	err := s.converse(ctx)
	for _, a := range s.agents {
		if err == nil && a.State == api.Paused {
			err = s.resume(ctx, a)
		} else if err == nil && a.State == api.Running {
			s.disturb(ctx, a.Status)
		}
	}
	if err == nil && s.progress() == before && !s.isDone() {
		return errNotYet
	}
	return err
}

// progress returns a number that rises with each charge and each turn.
func (s *spender) progress() int64 {
	sum := int64(s.turn)
	for _, a := range s.agents {
		sum += a.Metrics.TokensUsed
	}
	return sum
}

func (s *spender) list(ctx context.Context) (err error) {
	s.agents, err = readPages[api.MeteredStatus](ctx, s.self, "list", "agents")
	for _, a := range s.agents {
		if !a.Stored() {
			continue
		}
		sandboxed := a.Profile == sandboxedSpenderProfile || a.AgentID == s.PlainID && s.plainIsSandboxed()
		if sandboxed && s.Told[a.AgentID] == 0 && a.Metrics.Cost > 0 {
			s.count(spentInSandbox)
		}
		s.Told[a.AgentID] = max(s.Told[a.AgentID], a.Metrics.Cost)
	}
	return err
}

// converse sends the next prompt, or sees whether its run has ended.
func (s *spender) converse(ctx context.Context) error {
	if s.turn == spenderTurns {
		return nil
	} else if s.runID == "" {
		return s.prompt(ctx)
	}
	var run api.MeteredRun
	err := s.self.ask(ctx, history.Ask{Method: "run.get"}, api.Params{RunID: s.runID}, &run)
	if run.State.Final() {
		s.turn, s.runID = s.turn+1, ""
		if run.Cost > 0 {
			s.count(turnMetered)
		}
	}
	return err
}

func (s *spender) prompt(ctx context.Context) error {
	name, orders := fmt.Sprint(s.Name, "-", s.turn), s.Orders[plainCalls+s.turn*callsInTurn:][:callsInTurn]
	p := api.Params{SessionID: s.sessionID, ClientMsgID: name, Message: string(api.Encode(agent.Script{Turn: name, Chunks: 1, Calls: orders}))}
	var run api.MeteredRun
	err := s.self.ask(ctx, history.Ask{Method: "prompt"}, p, &run)
	switch {
	case refusedAs(err, "limit_exceeded"):
		return s.raiseIfSpent(ctx)
	case refusedAs(err, "start_failed"):
		return nil // the next look sends it again
	case err != nil:
		return err
	}
	s.runID = run.RunID
	for _, o := range orders {
		s.RunIDs[o.Number] = run.RunID
	}
	return nil
}

// raiseIfSpent raises the principal's budget once nothing is left of it.
func (s *spender) raiseIfSpent(ctx context.Context) error {
	budgets, err := readPages[api.PrincipalBudget](ctx, s.self, "budget.list", "budgets")
	if err != nil || len(budgets) != 1 || budgets[0].Cost < budgets[0].Limit {
		return err
	}
	s.count(principalWasRaised)
	return s.setBudget(ctx, budgets[0].Cost+tightBudget)
}

// resume raises whichever budget has paused an agent.
func (s *spender) resume(ctx context.Context, a api.MeteredStatus) error {
	if err := s.raiseIfSpent(ctx); err != nil {
		return err
	}
	ask, p := history.Ask{Method: "resume", AgentID: a.AgentID}, api.MeteredParams{Params: api.Params{AgentID: a.AgentID}}
	if a.Budget != nil && a.Budget.Cost >= s.plainLimit {
		ask.Limits, p.Limits.Limit = true, a.Budget.Cost+tightBudget
		s.PlainLimits = append(s.PlainLimits, history.Limit{From: time.Now(), Amount: p.Limits.Limit})
	}
	err := s.treasurer.ask(ctx, ask, p, nil)
	if err == nil && ask.Limits {
		s.plainLimit = p.Limits.Limit
		s.count(agentWasRaised)
	}
	// The agent may have ended, or the other one may have spent what was added.
	if refusedAs(err, "invalid_state") || refusedAs(err, "limit_exceeded") {
		return nil
	}
	return err
}

// disturb now and then kills an agent's gateway or stops it, wherever it is in its calls.
func (s *spender) disturb(ctx context.Context, a api.Status) {
	if s.oneIn(40) {
		s.killGateway(a.AgentID)
	} else if s.oneIn(80) {
		s.self.finish(ctx, a)
	}
}

// remove keeps the agent's last status, since its totals are to outlive it.
func (s *spender) remove(ctx context.Context, a api.MeteredStatus) {
	var last api.MeteredStatus
	if s.self.onAgent(ctx, "inspect", a.Status, &last) != nil {
		return
	}
	s.noteCrash(a.AgentID)
	if err := s.self.onAgent(ctx, "remove", a.Status, nil); err == nil || refusedAs(err, "not_found") {
		s.record(func(h *history.History) { h.Spending.Agents = append(h.Spending.Agents, last) })
	}
}

func refusedAs(err error, reason string) bool {
	refusal := refusalIn(err)
	return refusal != nil && refusal.Data.Reason == reason
}
