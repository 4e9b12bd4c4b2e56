//go:build linux

package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

const (
	callStreamed       Activity = "model calls that were streamed"
	callNotStreamed    Activity = "model calls that were not"
	callWithoutDaemon  Activity = "model calls while no daemon served"
	gatewayKilled      Activity = "kills of a gateway"
	turnMetered        Activity = "turns that called a model"
	spentInSandbox     Activity = "sandboxed agents that called a model"
	principalWasRaised Activity = "budgets of principals reached and raised"
	agentWasRaised     Activity = "budgets of agents reached and raised"
)

// The profiles of the conversing agents that spend.
const (
	spenderProfile          = "spender"
	sandboxedSpenderProfile = "sandboxed-spender"
)

var providerNames = []string{string(model.Anthropic), string(model.OpenAI)}

// spending is the part whose agents call a mock provider, under budgets.
type spending struct {
	*Workload
	ledgerDir, keyFile string
	provider           *model.Provider
	// treasurer makes the spenders' tokens, and raises their budgets.
	treasurer *holder
}

func newSpending(m *Workload) (part, error) {
	p := &spending{Workload: m, keyFile: filepath.Join(m.Dir, "provider.key")}
	m.history.Spending.GatewayKills = map[string][]history.Window{}
	var err error
	p.ledgerDir, err = m.newDir("spenders")
	if err := cmp.Or(err, os.WriteFile(p.keyFile, []byte(model.Key), 0o600)); err != nil {
		return nil, err
	}
	p.provider = model.NewProvider(p.midway)
	return p, nil
}

func (p *spending) configure(s *settings) {
	type provider struct {
		Name    string                     `json:"name"`
		API     string                     `json:"api"`
		URL     string                     `json:"url"`
		KeyFile string                     `json:"key_file"`
		Prices  map[string]json.RawMessage `json:"prices"`
	}
	for _, name := range providerNames {
		prices := map[string]json.RawMessage{model.Name: json.RawMessage(model.Prices)}
		s.add("providers", provider{Name: name, API: name, URL: p.provider.URL(model.API(name)), KeyFile: p.keyFile, Prices: prices})
	}
	type meteredProfile struct {
		profile
		Providers []string `json:"providers"`
	}
	converses := meteredProfile{Providers: providerNames, profile: profile{
		Name: spenderProfile, Command: []string{p.Self, agent.RoleConverse, p.ledgerDir, "-"},
		Protocol: "acp", Restart: "never", MaxRestarts: 1, StopTimeout: "1h",
	}}
	s.add("profiles", converses)
	if p.Sandbox {
		converses.Name, converses.Sandbox, converses.Cwd = sandboxedSpenderProfile, true, p.ledgerDir
		s.add("profiles", converses)
	}
}

func (p *spending) required() requirements {
	r := requirements{ofWork: []Activity{callStreamed, callNotStreamed, callWithoutDaemon, gatewayKilled, turnMetered, principalWasRaised, agentWasRaised}}
	if p.Sandbox {
		r.ofWork = append(r.ofWork, spentInSandbox)
	}
	return r
}

func (p *spending) prepare(ctx context.Context) (err error) {
	p.treasurer, err = p.newAdmin(ctx, "treasurer", p.noteRequest)
	return err
}

// noteRequest leaves out the reads that went well, which are most of the calls.
func (p *spending) noteRequest(r history.Request, answer json.RawMessage) {
	isRead := slices.Contains([]string{"list", "inspect", "wait", "run.get", "budget.list"}, r.Method)
	p.record(func(h *history.History) {
		if !isRead || len(r.Tries) > 1 || !r.Acknowledged {
			h.Spending.Requests = append(h.Spending.Requests, r)
		}
		place := "a reply to " + r.Method
		if bytes.Contains(answer, []byte(model.Key)) && !slices.Contains(h.Spending.KeySeen, place) {
			h.Spending.KeySeen = append(h.Spending.KeySeen, place)
		}
	})
}

func (p *spending) work(ctx, stress context.Context) {
	choose := p.chooserFor("spenders")
	for n := 0; stress.Err() == nil; n++ {
		p.newSpender(choose, n).spend(ctx)
		sleep(stress, choose.upTo(time.Second))
	}
}

// midway runs in the middle of each of the provider's replies.
func (p *spending) midway(o model.Order) {
	if o.Stream {
		p.count(callStreamed)
	} else {
		p.count(callNotStreamed)
	}
	if !p.daemon.Serves() {
		p.count(callWithoutDaemon)
	}
	if o.Fate == model.KillGateway {
		p.killGateway(o.AgentID)
	}
}

func (p *spending) killGateway(agentID string) {
	began := time.Now()
	if !p.descendants.KillGateway(agentID) {
		return
	}
	p.count(gatewayKilled)
	p.record(func(h *history.History) {
		h.Spending.GatewayKills[agentID] = append(h.Spending.GatewayKills[agentID], since(began))
	})
}

func (p *spending) close() { p.provider.Close() }

// readBack takes no lock to write the history, since the spenders and the provider have finished.
func (p *spending) readBack(ctx context.Context) error {
	s := &p.history.Spending
	s.Bills = p.provider.Close()
	if err := p.readAgents(ctx, s); err != nil {
		return err
	}
	var budgetsErr, principalsErr, providersErr error
	s.Budgets, budgetsErr = readPages[api.PrincipalBudget](ctx, p.treasurer, "budget.list", "budgets")
	s.ByPrincipal, principalsErr = p.readUsage(ctx, "principal")
	s.ByProvider, providersErr = p.readUsage(ctx, "provider")
	return errors.Join(budgetsErr, principalsErr, providersErr, p.readRuns(ctx, s), p.searchForKey(s))
}

// readAgents reads the status and the ledger of each agent of a spender.
func (p *spending) readAgents(ctx context.Context, s *history.Spending) error {
	spenders := map[string]bool{}
	for _, spender := range s.Spenders {
		spenders[spender.Name] = true
	}
	listed, err := readPages[api.MeteredStatus](ctx, p.treasurer, "list", "agents")
	if err != nil {
		return err
	}
	s.Agents = append(s.Agents, slices.DeleteFunc(listed, func(a api.MeteredStatus) bool { return !spenders[a.Owner] })...)
	s.Ledgers = map[string][]ledger.Entry{}
	for _, a := range s.Agents {
		s.Ledgers[a.AgentID], err = ledger.Read(p.ledgerDir, a.AgentID)
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *spending) readRuns(ctx context.Context, s *history.Spending) error {
	for _, spender := range s.Spenders {
		for _, id := range slices.Compact(slices.Sorted(maps.Values(spender.RunIDs))) {
			var run api.MeteredRun
			if err := p.treasurer.ask(ctx, history.Ask{Method: "run.get"}, api.Params{RunID: id}, &run); err != nil {
				return fmt.Errorf("cannot read the run %s: %w", id, err)
			}
			s.Runs = append(s.Runs, run)
		}
	}
	return nil
}

func (p *spending) readUsage(ctx context.Context, by string) ([]api.UsageRow, error) {
	var report struct{ Rows []api.UsageRow }
	err := p.treasurer.ask(ctx, history.Ask{Method: "usage.report"}, api.UsageParams{By: []string{by}}, &report)
	return report.Rows, err
}

// searchForKey reads the daemon's log, and every file that it keeps.
func (p *spending) searchForKey(s *history.Spending) error {
	search := func(path string, entry fs.DirEntry, err error) error {
		found := false
		if err == nil && entry.Type().IsRegular() {
			found, err = fileHas(path, []byte(model.Key))
		}
		if found {
			s.KeySeen = append(s.KeySeen, "the file "+path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the daemon has just deleted it
		}
		return err
	}
	return errors.Join(filepath.WalkDir(p.daemon.Log.Name(), search), filepath.WalkDir(p.daemon.DataDir, search))
}

// fileHas reads a file in pieces that overlap by the length of the text.
func fileHas(path string, text []byte) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	const pieceSize = 32 << 10
	for reader := bufio.NewReaderSize(file, pieceSize); ; {
		piece, err := reader.Peek(pieceSize)
		if found := bytes.Contains(piece, text); found || errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return false, err
		}
		_, _ = reader.Discard(pieceSize - len(text)) // that much is in the buffer
	}
}
