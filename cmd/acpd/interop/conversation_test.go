//go:build interop && linux

package interop

import (
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func TestASessionKeepsItsContext(t *testing.T) {
	withEachAgent(t, func(t *testing.T, s *stage) {
		s.prompt("My cat is Biscuit.", say("A fine ", "name, ", "that. ✓"))
		s.awaitReply("A fine name, that. ✓")
		s.expectAsked(1, "My cat is Biscuit.")
		s.expectUsage()
		expect(t, "the stop reason", encode(s.run.StopReason), `"end_turn"`)
		first := s.run.AgentID

		s.prompt("My dog is Gravy.", say("Finer still."))
		s.awaitReply("Finer still.")
		s.expectAsked(2, "My cat is Biscuit.", "A fine name, that.", "My dog is Gravy.")
		s.expectUsage()
		expect(t, "the second turn's agent", s.run.AgentID, first)
		expect(t, "the agent's tokens", s.status().Metrics.TokensUsed, 2*s.turnTokens)

		// The next process restores the session, and its history is not new output.
		s.stop()
		s.prompt("Who are my pets?", say("Both of them."))
		s.awaitReply("Both of them.")
		s.expectAsked(3, "My cat is Biscuit.", "A fine name, that.", "My dog is Gravy.", "Finer still.", "Who are my pets?")
		s.expectUsage()
	})
}

func TestATurnOutlivesTheDaemon(t *testing.T) {
	withEachAgent(t, func(t *testing.T, s *stage) {
		// The model finishes its reply while there is no daemon.
		hold := make(chan struct{})
		s.prompt("Count to three.", answer{chunks: []string{"One, ", "two, ", "three."}, hold: hold})
		harness.Eventually(t, "the reply has begun", func() bool {
			s.keep(s.client.GetRun(t.Context(), s.run.RunID))
			return s.run.Content != "" || s.run.State.Final()
		})
		expect(t, "the reply so far", strings.TrimSpace(s.run.Content), "One,")
		pid := *s.status().PID
		s.daemon.Kill()
		close(hold)
		harness.Eventually(t, "the model has finished", func() bool {
			_, answered := s.mock.asked()
			return answered == 1
		})
		s.daemon.Start()
		s.awaitReply("One, two, three.")
		s.expectAsked(1, "Count to three.")
		s.expectUsage()

		// One daemon is asked, a second decides, and a third sees the turn out.
		s.prompt("Leave a mark.", s.shell("echo mark >> marks"), say("Marked."))
		s.await(wire.RunAwaitingApproval)
		s.daemon.Crash()
		s.decide(true)
		s.daemon.Crash()
		s.awaitReply("Marked.")
		s.expectAsked(3, "Count to three.", "Leave a mark.")
		expect(t, "the tool's effect", s.file("marks"), "mark\n")

		status := s.status()
		expect(t, "the agent's pid", encode(status.PID), encode(pid))
		expect(t, "the agent's tokens", status.Metrics.TokensUsed, 2*s.turnTokens)
		expect(t, "the agent's tool calls", status.Metrics.ToolCalls, 1)
	})
}

func TestASessionOutlivesItsAgent(t *testing.T) {
	withEachAgent(t, func(t *testing.T, s *stage) {
		s.prompt("My cat is Biscuit.", say("A fine name."))
		s.awaitReply("A fine name.")
		s.prompt("Take your time.", s.shell(longCommand))
		s.startLongCommand()
		s.check(syscall.Kill(*s.status().PID, syscall.SIGKILL))
		s.await(wire.RunInterrupted)
		if cause := encode(s.run.Error); !strings.Contains(cause, "SIGKILL") {
			t.Errorf("the error %s does not say how the agent died", cause)
		}
		s.awaitNoLongCommand()

		s.prompt("Who is my pet?", say("A cat."))
		s.awaitReply("A cat.")
		s.expectAsked(3, "My cat is Biscuit.", "Take your time.", "Who is my pet?")
		s.expectUsage()
	})
}
