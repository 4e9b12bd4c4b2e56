//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/checkout"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/fleet"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/flood"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/peers"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/sandbox"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/scale"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
)

// No test here is parallel, because a testbed ends every descendant of the process.
func TestMain(m *testing.M) {
	workload.RunIfAsked()
	peers.EchoIfAsked()
	fakeagent.RunIfAsked()
	os.Exit(harness.Main(m))
}

// options fails the test if it leaves a process or a file.
func options(t *testing.T, out io.Writer) testbed.Options {
	o := testbed.Options{Acpd: harness.Binary(t), Runs: 1, Out: out, Progress: t.Output()}
	// The test's own directory would make the paths of sockets too long.
	temp, err := os.MkdirTemp("", "")
	expect.OK(t, err)
	t.Setenv("TMPDIR", temp)
	t.Cleanup(func() {
		defer os.RemoveAll(temp)
		if files, _ := os.ReadDir(temp); len(files) > 0 {
			t.Errorf("files are left: %v", files)
		}
		// This finds them by another way than the testbed's own.
		directories, _ := filepath.Glob("/proc/[0-9]*/cwd")
		for _, link := range directories {
			if dir, _ := os.Readlink(link); strings.HasPrefix(dir, temp+"/") {
				t.Errorf("%s is left running", filepath.Dir(link))
			}
		}
	})
	return o
}

func TestPeersMeasuresEveryRowOfAcpd(t *testing.T) {
	const brief = 10 * time.Millisecond
	var out strings.Builder
	suite := peers.Suite{Options: options(t, &out), With: []string{"acpd"}, Sizes: peers.Sizes{
		Lines: 2000, FanOutLines: 500, Subscribers: 3, ClockLines: 20, Agents: 2, Crowd: 3,
		Calling: brief, Stall: brief, Settling: brief, Idle: brief,
	}}
	expect.OK(t, suite.Run(t.Context()))
	if table := out.String(); strings.Contains(table, "| – |") || !strings.Contains(table, "with 3 live agents") {
		t.Errorf("a figure is missing:\n%s", table)
	}
}

func TestFleetMeasuresEveryRow(t *testing.T) {
	program, err := harness.NATSBinary()
	expect.OK(t, err)
	var out strings.Builder
	suite := fleet.Suite{Options: options(t, &out), NATS: program, Sizes: fleet.Sizes{
		Nodes: 3, Agents: 2, Inspects: 5, Calls: 2, Lines: 2000, Idle: 10 * time.Millisecond, Load: 300 * time.Millisecond,
	}}
	expect.OK(t, suite.Run(t.Context()))
	if table := out.String(); strings.Contains(table, "| – |") || !strings.Contains(table, "3 nodes of 2 agents") {
		t.Errorf("a figure is missing:\n%s", table)
	}
}

func TestGatewayMeasuresEveryRow(t *testing.T) {
	var out strings.Builder
	suite := gateway.Suite{Options: options(t, &out), Sizes: gateway.Sizes{Calls: 3, Chunks: 2}}
	expect.OK(t, suite.Run(t.Context()))
	if table := out.String(); strings.Contains(table, "| – |") || !strings.Contains(table, "MiB PSS") {
		t.Errorf("a figure is missing:\n%s", table)
	}
}

func TestAProviderNoticesACountThatIsNotItsOwn(t *testing.T) {
	o := options(t, nil)
	expect.OK(t, testbed.Run(t.Context(), func(ctx context.Context, bed *testbed.Testbed) error {
		called, other := gateway.NewProvider(ctx), gateway.NewProvider(ctx)
		agent := fakeagent.Agent{Dir: bed.Path()}
		d, err := acpd.Start(ctx, bed, o.Acpd, called.Configuration()+"profiles:\n"+agent.Profile("metered", gateway.Metered))
		expect.OK(t, err)
		_, err = gateway.Turn(d.Conn, "metered", "")
		expect.OK(t, err)
		expect.OK(t, called.Compare(ctx, d.Conn))
		if err := other.Compare(ctx, d.Conn); err == nil {
			t.Error("a call that the provider never served passed")
		}
		return nil
	}))
}

func TestSandboxMeasuresEveryRow(t *testing.T) {
	harness.NeedSandbox(t)
	var out strings.Builder
	suite := sandbox.Suite{Options: options(t, &out), Starts: 1}
	expect.OK(t, suite.Run(t.Context()))
	if table := out.String(); strings.Contains(table, "| – |") || !strings.Contains(table, "under 25") {
		t.Errorf("a figure is missing:\n%s", table)
	}
}

func TestScaleRuns(t *testing.T) {
	suite := scale.Suite{Options: options(t, t.Output()), Sizes: scale.Sizes{Agents: 1, Lines: 200, Events: 20}}
	expect.OK(t, suite.Run(t.Context()))
}

func TestCheckoutRuns(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("it needs git")
	}
	harness.NeedSandbox(t)
	suite := checkout.Suite{Options: options(t, t.Output()), Sizes: checkout.Sizes{Files: 20}}
	expect.OK(t, suite.Run(t.Context()))
}

func TestFloodRuns(t *testing.T) {
	o := options(t, t.Output())
	o.Only = []string{"reads", "prompts", "hold", "bad-tokens"}
	suite := flood.Suite{Options: o, Sizes: flood.Sizes{InFlight: 2, Held: 5, Stops: 1, Length: 50 * time.Millisecond}}
	expect.OK(t, suite.Run(t.Context()))
}

func TestAFailedLabLeavesNothing(t *testing.T) {
	o, failure := options(t, nil), errors.New("failure")
	err := testbed.Run(t.Context(), func(ctx context.Context, bed *testbed.Testbed) error {
		d, err := acpd.Start(ctx, bed, o.Acpd, "")
		expect.OK(t, err)
		_, err = d.Conn.StartMany(acpd.Command("sh", "-c", "setsid sleep 600 & sleep 600"), 2)
		expect.OK(t, err)
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
