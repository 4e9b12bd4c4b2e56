//go:build interop && linux

package interop

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// On a busy machine codex loses what a command prints just as it starts or ends,
// so the tools whose output is checked print it between two pauses.

func TestAToolWaitsForItsApproval(t *testing.T) {
	withEachAgent(t, func(t *testing.T, s *stage) {
		s.prompt("Multiply.", s.shell("sleep 1; echo answer-$((6 * 7)) | tee approved; sleep 1"), say("It is written."))
		s.await(wire.RunAwaitingApproval)
		if asked := s.run.Approvals[0]; asked.Kind != "execute" || !strings.Contains(string(asked.Input), "tee approved") {
			t.Errorf("the approval does not show the command: %s", encode(asked))
		}
		expect(t, "the effect before the approval", s.file("approved"), "")
		s.decide(true)
		s.awaitReply("It is written.")
		expect(t, "the effect", s.file("approved"), "answer-42\n")
		s.expectTool("execute", wire.ToolCompleted)
		if result := s.run.ToolCalls[0].Result; !strings.Contains(string(result), "answer-42") {
			t.Errorf("the tool's result lacks its output: %s", result)
		}
		s.expectAsked(2, "answer-42")
		s.expectUsage()

		// The first approval was for that once.
		s.prompt("Once more.", s.shell("echo answer-$((6 * 7)) | tee denied"))
		s.decide(false)
		s.await(wire.RunDenied)
		s.expectTool("execute", wire.ToolDenied)

		s.prompt("Never mind.", say("As you wish."))
		s.awaitReply("As you wish.")
		s.expectAsked(4, "Once more.", "Never mind.")
		expect(t, "the effect of the denied tool", s.file("denied"), "")
		expect(t, "the agent's tool calls", s.status().Metrics.ToolCalls, 2)
	})
}

func TestTheGateSeesOnlyWhatTheAgentAsks(t *testing.T) {
	withEachAgent(t, func(t *testing.T, s *stage) {
		// Only a bare cat passes for harmless, so here the pauses come from a pipe.
		notes := filepath.Join(s.dir, "project", "notes.txt")
		s.check(syscall.Mkfifo(notes, 0o600))
		s.prompt("Read my notes.", s.shell("cat notes.txt"), say("You need milk."))
		if s.asksToRead {
			s.decide(true)
		}
		var pipe *os.File
		harness.Eventually(t, "cat opens the notes", func() bool {
			pipe, _ = os.OpenFile(notes, os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails while there is no reader
			return pipe != nil
		})
		time.Sleep(time.Second)
		_, err := pipe.WriteString("Buy milk.\n")
		time.Sleep(time.Second)
		s.check(errors.Join(err, pipe.Close()))
		s.awaitReply("You need milk.")
		s.expectAsked(2, "Buy milk.")
		expect(t, "the agent's tool calls", s.status().Metrics.ToolCalls, 1)
	})
}

func TestARunningToolIsHeldAndEnded(t *testing.T) {
	withEachAgent(t, func(t *testing.T, s *stage) {
		s.prompt("Take your time.", s.shell(longCommand))
		s.startLongCommand()
		pid := *s.status().PID

		_, err := s.client.Pause(t.Context(), s.run.AgentID)
		s.check(err)
		harness.Eventually(t, "the tool is frozen", func() bool { return s.sleepers() == "TT" })
		_, err = s.client.Resume(t.Context(), wire.ResumeParams{AgentID: s.run.AgentID})
		s.check(err)
		harness.Eventually(t, "the tool goes on", func() bool { return s.sleepers() == "SS" })

		s.keep(s.client.CancelRun(t.Context(), s.run.RunID))
		expect(t, "the run's state", s.run.State, wire.RunCancelled)
		s.expectTool("execute", wire.ToolCancelled)
		s.awaitNoLongCommand()

		// The same process takes the next turn, which a stop then cuts short.
		s.prompt("Try again.", s.shell(longCommand))
		s.startLongCommand()
		expect(t, "the agent's pid", encode(s.status().PID), encode(pid))
		s.stop()
		expect(t, "the tool's processes after a stop", s.sleepers(), "")
		s.await(wire.RunInterrupted)
		s.expectAsked(2, "Take your time.", "Try again.")
	})
}

// longCommand keeps two processes asleep, one of them in the background.
const longCommand = "sleep 600 & sleep 600; echo awake"

func (s *stage) startLongCommand() {
	s.t.Helper()
	s.decide(true)
	harness.Eventually(s.t, "the tool is running", func() bool { return s.sleepers() == "SS" })
}

func (s *stage) awaitNoLongCommand() {
	s.t.Helper()
	harness.Eventually(s.t, "the tool's processes are gone", func() bool { return s.sleepers() == "" })
}

// sleepers returns a letter for the state of each of longCommand's processes. It
// finds them by their folder, as an agent may give its tools any environment.
func (s *stage) sleepers() (states string) {
	project, err := filepath.EvalSymlinks(filepath.Join(s.dir, "project"))
	s.check(err)
	processes, err := filepath.Glob("/proc/[0-9]*")
	s.check(err)
	for _, process := range processes {
		cwd, _ := os.Readlink(process + "/cwd") // it may have gone
		stat, _ := os.ReadFile(process + "/stat")
		if _, rest, ok := strings.Cut(string(stat), " (sleep) "); ok && cwd == project {
			states += rest[:1]
		}
	}
	return states
}
