package agents

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

// inject has strace tamper with the daemon's system calls, until the returned function is called.
func (r *fixture) inject(fault string) (detach func()) {
	r.t.Helper()
	tracer := exec.Command("strace", "-f", "-o", filepath.Join(r.t.TempDir(), "trace"), "-e", "inject="+fault, "-p", strconv.Itoa(r.PID()))
	stderr, err := tracer.StderrPipe()
	expect.OK(r.t, err)
	if err := tracer.Start(); err != nil {
		r.t.Skipf("this test needs strace: %v", err)
	}
	detach = func() {
		_ = tracer.Process.Signal(syscall.SIGTERM)
		_ = tracer.Wait() // it ends by that signal, or with the daemon
	}
	r.t.Cleanup(detach)
	if said, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(said, "attached") {
		r.t.Skipf("this test needs leave to trace a process: %s", said)
	}
	return detach
}

func TestAStartRunsOnceWhenAFlushFails(t *testing.T) {
	t.Parallel()
	// A commit flushes its data and then its meta page. strace counts the calls
	// of each thread apart, so a later commit may be the first to be hit.
	for _, fault := range []string{"error=EIO:when=1", "error=EIO:when=2+"} {
		t.Run(fault, func(t *testing.T) {
			r := serve(t, "")
			witness := filepath.Join(t.TempDir(), "ran")
			once, err := client.Dial(r.ctx, client.Options{DataDir: r.DataDir})
			expect.OK(t, err)
			defer once.Close()
			detach := r.inject("fdatasync:" + fault)
			start := wire.StartParams{Spec: shell("echo ran >>%s", witness), IdempotencyKey: "key"}
			answer := later(func() (wire.Status, error) { return once.Start(r.ctx, start) })
			expect.Equal(t, "the daemon's exit code", r.Wait(), 1)
			expect.Contains(t, r.Output(), "may or may not be stored")
			once.Close()
			if _, err := answer(); err != nil && strings.Contains(err.Error(), "cannot store") {
				t.Errorf("the caller was told that the start had failed: %v", err)
			}
			detach()
			r.Crash()
			r.wait(r.ok(r.c.Start(r.ctx, start)).AgentID)
			expect.Equal(t, "the agents", len(r.list(wire.ListParams{}).Agents), 1)
			expect.Equal(t, "the runs", readFile(t, witness), "ran\n")
		})
	}
}

func TestAFailedWriteOfDataPagesIsARefusal(t *testing.T) {
	r := serve(t, "")
	for errno, advice := range map[string]string{"ENOSPC": "no space left on device): free some space", "EIO": "check the disk"} {
		detach := r.inject("pwrite64:error=" + errno)
		_, err := r.c.Start(r.ctx, wire.StartParams{Spec: argv("true")})
		expect.Refused(t, err, wire.CodeUnavailable, advice)
		detach()
	}
	r.wait(r.sh("true"))
	expect.Equal(t, "the agents", len(r.list(wire.ListParams{}).Agents), 1)
}

func TestALostAgentEndsOnceItsLogIsFlushed(t *testing.T) {
	r := serve(t, "")
	id := r.start(shell("echo run; sleep 300"))
	r.prints(id, "run")
	detach := r.inject("fsync:error=EIO")
	r.killShim(id)
	harness.Eventually(t, "the flush has failed", func() bool { return strings.Contains(r.Output(), "cannot flush the log of a lost agent") })
	expect.Equal(t, "its state", r.list(wire.ListParams{}).Agents[0].State, wire.StateRunning)
	detach()
	r.ends(id, "failed lost")
	r.prints(id, "run")
}
