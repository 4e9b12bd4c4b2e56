//go:build linux

// Package gateway compares model calls through an agent's gateway with the same calls made directly.
// It also has the Provider with which other suites hold conversations through a gateway.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

// Row is the name of this suite for --only.
const Row = "gateway"

// Sizes say how much is measured.
type Sizes struct {
	// Calls are timed on each route, and each reply has Chunks after its first.
	Calls, Chunks int
}

// FullSize is what the manual's figures are measured at.
var FullSize = Sizes{Calls: 500, Chunks: 20}

// A Suite is a series of gateways, one for each run.
type Suite struct {
	testbed.Options
	Sizes
}

// A result is the figures of one run.
type result struct {
	direct, through delays
	memoryMiB       float64
}

// Run prints the table.
func (s *Suite) Run(ctx context.Context) error {
	results := make([]result, s.Runs)
	for i := range results {
		err := testbed.Run(ctx, func(ctx context.Context, bed *testbed.Testbed) (err error) {
			results[i], err = s.measure(ctx, bed)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", Row, err)
		}
		fmt.Fprintf(s.Progress, "%-14s run %d of %d\n", Row, i+1, s.Runs)
	}
	tableOf(results).Print(s.Out)
	fmt.Fprintf(s.Out, "Medians of %d runs, each of %d calls on each route.\n", s.Runs, s.Calls)
	return nil
}

func tableOf(results []result) report.Table {
	median := func(figure func(result) float64) float64 {
		var samples []float64
		for _, r := range results {
			samples = append(samples, figure(r))
		}
		return report.Median(samples)
	}
	table := report.Table{{"a streamed call of 60 KB", "direct", "through a gateway", "added", "target", "result"}}
	addDelay := func(name string, target float64, figure func(delays) float64) {
		direct := median(func(r result) float64 { return figure(r.direct) })
		through := median(func(r result) float64 { return figure(r.through) })
		added := median(func(r result) float64 { return figure(r.through) - figure(r.direct) })
		var goal, verdict string
		if target > 0 {
			goal, verdict = "under "+report.Number(target), report.Verdict(added < target)
		}
		table.Add(name, report.Number(direct), report.Number(through), report.Number(added), goal, verdict)
	}
	addDelay("first byte, median (ms)", 0.5, func(d delays) float64 { return report.Median(d.firstByte) })
	addDelay("… 99th percentile (ms)", 0, func(d delays) float64 { return report.Quantile(d.firstByte, 0.99) })
	addDelay("each later chunk, median (ms)", 0.1, func(d delays) float64 { return report.Median(d.chunk) })
	memory := median(func(r result) float64 { return r.memoryMiB })
	table.Add("the gateway's memory (MiB PSS)", "", "", report.Number(memory), "under 15", report.Verdict(memory < 15))
	return table
}

func (s *Suite) measure(ctx context.Context, bed *testbed.Testbed) (r result, err error) {
	model := newModel(s.Chunks)
	server := httptest.NewServer(model)
	defer server.Close()
	daemon, err := acpd.Start(ctx, bed, s.Acpd, providerAt(server.URL))
	if err != nil {
		return r, err
	}
	agent, gateway, err := startAgent(ctx, bed, daemon)
	if err != nil {
		return r, err
	}
	for range s.Calls {
		if err := model.timeCall(ctx, server.Client(), endpoint{url: server.URL}, &r.direct); err != nil {
			return r, err
		}
		if err := model.timeCall(ctx, server.Client(), gateway, &r.through); err != nil {
			return r, err
		}
	}
	processes, err := Find(daemon)
	if err != nil {
		return r, err
	}
	r.memoryMiB, err = testbed.PSS.MiB(processes.Gateway)
	if err != nil {
		return r, err
	}
	return r, testbed.Until(ctx, "the daemon has counted each call once", func() (bool, error) {
		status, err := acpd.Call[wire.Status](daemon.Conn, "inspect", wire.AgentRef{AgentID: agent.AgentID})
		return err == nil && status.Metrics.TokensUsed == int64(s.Calls)*(inputTokens+outputTokens), err
	})
}

// startAgent starts one that only says where its gateway is. Its budget has each call checked, and is never spent.
func startAgent(ctx context.Context, bed *testbed.Testbed, daemon *acpd.Daemon) (agent wire.Status, gateway endpoint, err error) {
	file, err := bed.Write("endpoint", "")
	if err != nil {
		return agent, gateway, err
	}
	params := acpd.Command("sh", "-c", `echo "$OPENAI_BASE_URL $OPENAI_API_KEY" >"$0"; exec `+strings.Join(acpd.Idle, " "), file)
	params.Providers, params.Limits = []string{"mock"}, wire.Limits{MaxCostUSD: 1000 * wire.Dollar}
	agent, err = acpd.Call[wire.Status](daemon.Conn, "start", params)
	if err != nil {
		return agent, gateway, err
	}
	err = testbed.Until(ctx, "the agent has said where its gateway is", func() (bool, error) {
		text, err := os.ReadFile(file)
		line, isWhole := strings.CutSuffix(string(text), "\n")
		gateway.url, gateway.key, _ = strings.Cut(line, " ")
		return isWhole, err
	})
	return agent, gateway, err
}

// Processes are the ids of those that the daemon keeps beside an agent with providers.
type Processes struct{ Shim, Gateway int }

// Find returns the processes of the daemon's one agent that has a gateway.
func Find(daemon *acpd.Daemon) (Processes, error) {
	for _, shim := range testbed.Children(daemon.PID()) {
		for _, child := range testbed.Children(shim) {
			if testbed.Runs(child, "agent-gateway") {
				return Processes{Shim: shim, Gateway: child}, nil
			}
		}
	}
	return Processes{}, errors.New("no shim has a gateway")
}
