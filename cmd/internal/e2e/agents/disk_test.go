package agents

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func serveOnSmallDisk(t *testing.T) (*fixture, harness.SmallDisk) {
	t.Helper()
	t.Parallel()
	disk := harness.NewSmallDisk(t)
	d := harness.New(t, "profiles: [{name: auto, command: [sleep, '300'], autostart: true}]")
	d.DataDir = filepath.Join(string(disk), "data")
	d.Start()
	return connect(t, d), disk
}

func (r *fixture) health() int {
	r.t.Helper()
	response, err := http.Get(r.HTTP("/healthz"))
	expect.OK(r.t, err)
	response.Body.Close()
	return response.StatusCode
}

// undurable checks the answer to a call that has acted without being stored.
func (r *fixture) undurable(s wire.Status, want string) {
	r.t.Helper()
	expect.Equal(r.t, "the status", outcome(s), want)
	expect.Equal(r.t, "durable", s.Durable, new(false))
}

func (r *fixture) becomesDurable(id, want string) {
	r.t.Helper()
	expect.Equal(r.t, "once stored", outcome(r.until(id, "the state is stored", func(s wire.Status) bool { return s.Durable == nil })), want)
}

func TestChangesOnAFullDisk(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"one daemon": false, "a daemon killed meanwhile": true} {
		t.Run(name, func(t *testing.T) {
			r, disk := serveOnSmallDisk(t)
			toPause, toStop := r.agentIn(wire.StateRunning), r.do("inspect", "auto").AgentID
			paused, done := r.agentIn(wire.StatePaused), r.agentIn(wire.StateCompleted)
			stream := r.subscribe(wire.SubscribeParams{})
			expect.Equal(t, "health", r.health(), http.StatusOK)
			disk.Fill(t)

			expect.Equal(t, "health", r.health(), http.StatusServiceUnavailable)
			witness := filepath.Join(t.TempDir(), "ran")
			_, err := r.c.Start(r.ctx, wire.StartParams{Spec: argv("touch", witness)})
			expect.Refused(t, err, wire.CodeUnavailable, "full")
			_, err = r.c.CreateToken(r.ctx, wire.TokenCreateParams{Name: "late", Role: wire.RoleViewer})
			expect.Refused(t, err, wire.CodeUnavailable, "full")
			r.refuses("resume", paused, wire.CodeUnavailable, "full")
			r.refuses("restart", done, wire.CodeUnavailable, "full")
			r.refuses("restart", toStop, wire.CodeUnavailable, "full")
			r.undurable(r.do("pause", toPause), "paused requested")
			r.undurable(r.do("stop", toStop), "stopped requested SIGTERM")
			if crash {
				r.Crash()
				r.undurable(r.do("inspect", toPause), "paused requested")
				r.undurable(r.wait(toStop), "stopped requested SIGTERM")
			}
			expect.Equal(t, "frozen", []bool{r.frozen(toPause), r.frozen(paused)}, []bool{true, true})
			r.gone(toStop)

			disk.Free(t)
			harness.Eventually(t, "the daemon is healthy", func() bool { return r.health() == http.StatusOK })
			r.becomesDurable(toPause, "paused requested")
			r.becomesDurable(toStop, "stopped requested SIGTERM")
			r.Crash()
			expect.Equal(t, "the newest agent of the stopped profile", r.do("inspect", "auto").AgentID, toStop)
			r.do("remove", done)
			events := summarize(r.read(stream, is(wire.EventRemoved)))
			slices.Sort(events)
			expect.Equal(t, "the events", events, []string{"Removed", "paused requested", "stopped requested", "stopping requested"})
			for id, want := range map[string][]string{toPause: {"start ok", "pause ok"}, toStop: {"stop ok"}} {
				changes := slices.DeleteFunc(r.audited(id), func(record string) bool { return !strings.HasSuffix(record, " ok") })
				expect.Equal(t, "the changes in the audit trail", changes, want)
			}
			if _, err := os.Stat(witness); err == nil {
				t.Error("a refused command has run")
			}
		})
	}
}

func TestOutputOnAFullDisk(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"one daemon": false, "a daemon killed meanwhile": true} {
		t.Run(name, func(t *testing.T) {
			r, disk := serveOnSmallDisk(t)
			g := newGate(t)
			// The first has more to say than its pipe holds, and the others exit unheard.
			loud, brief := r.sh("seq 10; "+g.wait()+"; seq 11 100000"), r.sh(g.wait()+"; seq 3000; exit 3")
			spec := shell("[ -e seen ] && exit; : >seen; %s; seq 3000; exit 1", g.wait())
			spec.Restart, spec.Cwd = wire.RestartOnFailure, t.TempDir()
			again := r.start(spec)
			r.prints(loud, "10")
			stream := r.subscribe(wire.SubscribeParams{AgentID: loud, AfterSeq: new(uint64)})
			disk.Fill(t)
			g.open(t)
			r.undurable(r.wait(brief), "failed exited 3")
			r.undurable(r.reaches(again, wire.StateBackoff), "backoff exited 1")
			if crash {
				r.Crash()
			}
			disk.Free(t)

			expect.Equal(t, "the lines missed", r.countsTo(stream, 100000), 0)
			r.ends(loud, "completed exited 0")
			expect.Equal(t, "the lines ahead of the ending", messages(r.history(brief)), numbers(1, 3000))
			r.becomesDurable(brief, "failed exited 3")
			expect.Equal(t, "the lines of the one that restarts", r.output(again), numbers(1, 3000))
		})
	}
}

func TestAResumeIsTheFirstToMeetAFullDisk(t *testing.T) {
	r, disk := serveOnSmallDisk(t)
	paused := r.agentIn(wire.StatePaused)
	disk.Fill(t)
	r.refuses("resume", paused, wire.CodeUnavailable, "full")
}

func TestARemovalThatLeavesTheDiskFullIsNotLoggedAsItsRecovery(t *testing.T) {
	r, disk := serveOnSmallDisk(t)
	first, second := r.agentIn(wire.StateCompleted), r.agentIn(wire.StateCompleted)
	disk.Fill(t)
	r.do("remove", first)
	r.do("remove", second)
	expect.Equal(t, "health", r.health(), http.StatusServiceUnavailable)
	disk.Free(t)
	harness.Eventually(t, "the daemon is healthy", func() bool { return r.health() == http.StatusOK })
	harness.Eventually(t, "the recovery is logged", func() bool { return strings.Contains(r.Output(), "storing changes again") })
	expect.Equal(t, "the failures that are logged", strings.Count(r.Output(), "cannot store changes"), 1)
}
