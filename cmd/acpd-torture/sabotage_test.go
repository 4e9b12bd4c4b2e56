//go:build linux && torture

package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// natsServer is the one in go.mod.
const natsServer = "github.com/nats-io/nats-server/v2"

// build compiles a command into dir, and returns its path.
func build(t *testing.T, dir, command string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(dir, filepath.Base(command))
	cmd := exec.Command("go", append(append([]string{"build", "-ldflags=-s", "-o", binary}, flags...), command)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return binary
}

// buildDaemon compiles acpd-shim and then the acpd that accepts it, as "make build" does.
// Both get the flags, so that a sabotage reaches whichever has its code.
func buildDaemon(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	shim, err := os.ReadFile(build(t, dir, module+"/cmd/acpd-shim", flags...))
	must(t, err)
	stamp := fmt.Sprintf("-ldflags=-s -X %s/agents/internal/shimfile.checksum=%x", module, sha256.Sum256(shim))
	return build(t, dir, module+"/cmd/acpd", append(flags, stamp)...)
}

// overlay returns the flag with which the go command sees the broken source.
func (s sabotage) overlay(t *testing.T, dir string) string {
	t.Helper()
	original, source := s.apply(t)
	broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(broken, []byte(source), 0o600))
	encoded, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: broken}})
	must(t, err)
	must(t, os.WriteFile(overlay, encoded, 0o600))
	return "-overlay=" + overlay
}

// torture prepares a run that keeps its files in dir.
func torture(t *testing.T, dir, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// nothingRunsFrom checks that no process is executing a binary in dir, or works below dir. A shim
// executes a copy in memory, but works in its agent's directory.
func nothingRunsFrom(t *testing.T, dir string) {
	t.Helper()
	links, err := filepath.Glob("/proc/[0-9]*/exe")
	must(t, err)
	for _, link := range links {
		if binary, _ := os.Readlink(link); filepath.Dir(binary) == dir {
			t.Errorf("%s is left running, as %s", binary, filepath.Dir(link))
		}
		if cwd, _ := os.Readlink(filepath.Join(filepath.Dir(link), "cwd")); strings.HasPrefix(cwd, dir+"/") {
			t.Errorf("%s is left running in %s", filepath.Dir(link), cwd)
		}
	}
}

func TestTheCheckerNamesEachSabotage(t *testing.T) {
	shared := t.TempDir()
	checker, nats := build(t, shared, self), build(t, shared, natsServer)
	t.Cleanup(func() { nothingRunsFrom(t, shared) })
	for name, s := range allSabotages() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			daemon := buildDaemon(t, dir, s.overlay(t, dir))
			// A run this short must not spend its few kills of a shim on sandboxes, which end by themselves.
			flags := []string{"-acpd", daemon, "-nats", nats, "-only", cmp.Or(s.only, "core"), "-sandbox=false", "-seed", "1", "-duration", "6s", "-kills", "12", "-power-cuts", "0", "-patience", "8s"}
			output, err := torture(t, dir, checker, append(flags, s.flags...)...).CombinedOutput()
			if err == nil || !regexp.MustCompile("(?m)^"+string(s.kind)+": .*"+s.about).Match(output) {
				t.Errorf("nothing %s about %q (%v):\n%s", s.kind, s.about, err, output)
			}
			if kept, _ := filepath.Glob(filepath.Join(dir, "acpd-torture-*", "*", "history.json")); len(kept) == 0 || !bytes.Contains(output, []byte("seed 1 failed")) {
				t.Errorf("the failure must give its seed and keep its files:\n%s", output)
			}
			nothingRunsFrom(t, dir)
		})
	}
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	binaries, dir := t.TempDir(), t.TempDir()
	cmd := torture(t, dir, build(t, binaries, self), "-acpd", buildDaemon(t, binaries), "-nats", build(t, binaries, natsServer))
	cmd.Stderr = t.Output()
	must(t, cmd.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if ledgers, _ := filepath.Glob(filepath.Join(dir, "*", "main", "ledgers", "*")); len(ledgers) >= 10 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("no agents run")
		}
	}
	must(t, cmd.Process.Signal(syscall.SIGINT))
	if cmd.Wait() == nil {
		t.Error("an interrupted run passed")
	}
	nothingRunsFrom(t, binaries)
	nothingRunsFrom(t, dir)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
