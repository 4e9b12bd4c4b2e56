//go:build linux && torture

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// natsServer is the one in go.mod.
const natsServer = "github.com/nats-io/nats-server/v2"

// torture prepares a run that keeps its files in dir.
func torture(t *testing.T, dir, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// runningFrom describes the processes that execute a binary in dir, or work below dir. A shim
// executes a copy in memory, but works in its agent's directory.
func runningFrom(t *testing.T, dir string) (running []string) {
	t.Helper()
	processes, err := filepath.Glob("/proc/[0-9]*")
	must(t, err)
	for _, process := range processes {
		binary, _ := os.Readlink(filepath.Join(process, "exe"))
		cwd, _ := os.Readlink(filepath.Join(process, "cwd"))
		if filepath.Dir(binary) == dir || strings.HasPrefix(cwd, dir+"/") {
			running = append(running, process+", which is "+binary+" in "+cwd)
		}
	}
	return running
}

func nothingRunsFrom(t *testing.T, dir string) {
	t.Helper()
	for _, process := range runningFrom(t, dir) {
		t.Errorf("%s, is left running", process)
	}
}

// allFindings reads them from the files of a failed run, whose output has only the first few of each kind.
func allFindings(t *testing.T, dir string) (findings []check.Finding) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "acpd-torture-*", "*", "outcome.json"))
	must(t, err)
	for _, file := range files {
		encoded, err := os.ReadFile(file)
		must(t, err)
		var outcome scene.Outcome
		must(t, json.Unmarshal(encoded, &outcome))
		findings = append(findings, outcome.Verdict.Findings...)
	}
	return findings
}

func TestTheCheckerNamesEachSabotage(t *testing.T) {
	shared := t.TempDir()
	checker, nats := build(t, shared, self), build(t, shared, natsServer)
	t.Cleanup(func() { nothingRunsFrom(t, shared) })
	daemons := newSwitchedBuild(t, allSabotages())
	for name, s := range allSabotages() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			daemon := daemons.daemonWith(t, dir, name, s)
			// A run this short must not spend its few kills of a shim on sandboxes, which end by themselves.
			flags := []string{"-acpd", daemon, "-nats", nats, "-only", cmp.Or(s.only, "core"), "-sandbox=false", "-seed", "1", "-duration", "6s", "-kills", "12", "-power-cuts", "0", "-patience", "8s"}
			output, err := torture(t, dir, checker, append(flags, s.flags...)...).CombinedOutput()
			about := regexp.MustCompile(s.about)
			isExpected := func(f check.Finding) bool { return f.Kind == s.kind && about.MatchString(f.Text) }
			isPrinted := bytes.Contains(output, []byte("\n"+s.kind+": "))
			if err == nil || !isPrinted || !slices.ContainsFunc(allFindings(t, dir), isExpected) {
				t.Errorf("nothing %s about %q (%v):\n%s", s.kind, s.about, err, output)
			}
			if kept, _ := filepath.Glob(filepath.Join(dir, "acpd-torture-*", "*", "history.json")); len(kept) == 0 || !bytes.Contains(output, []byte("seed 1 failed")) {
				t.Errorf("the failure must give its seed and keep its files:\n%s", output)
			}
			nothingRunsFrom(t, dir)
		})
	}
}

func TestARunThatIsInterruptedOrKilledLeavesNothingRunning(t *testing.T) {
	binaries := t.TempDir()
	checker, daemon := build(t, binaries, self), buildDaemon(t, binaries)
	begin := func(dir string) *exec.Cmd {
		cmd := torture(t, dir, checker, "-acpd", daemon, "-only", "core,retention")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		must(t, cmd.Start())
		eventually(t, "agents run", func() bool {
			ledgers, _ := filepath.Glob(filepath.Join(dir, "*", "main", "ledgers", "*"))
			return len(ledgers) >= 10
		})
		return cmd
	}

	dir := t.TempDir()
	cmd := begin(dir)
	must(t, cmd.Process.Signal(syscall.SIGINT))
	if cmd.Wait() == nil {
		t.Error("an interrupted run passed")
	}
	nothingRunsFrom(t, binaries)
	nothingRunsFrom(t, dir)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}

	// The group has the run and its scenes, but no daemon or agent. A loop device goes with their last mount.
	dir = t.TempDir()
	cmd = begin(dir)
	must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	_ = cmd.Wait() // it was killed
	eventually(t, "nothing of a killed run is left", func() bool { return len(runningFrom(t, binaries))+len(runningFrom(t, dir)) == 0 })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that " + what)
		}
	}
}
