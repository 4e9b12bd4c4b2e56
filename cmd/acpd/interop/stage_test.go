//go:build interop && linux

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

// A stage is a daemon with one agent's profile, its model, and one session with it.
type stage struct {
	agent
	t      *testing.T
	daemon *harness.Daemon
	client *client.Client
	mock   *model
	// dir holds the configuration, and is the agent's home.
	dir string
	// run is the session's latest, as it was last seen.
	run wire.Run
}

func withEachAgent(t *testing.T, test func(*testing.T, *stage)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, newStage(t, a))
		})
	}
}

func newStage(t *testing.T, a agent) *stage {
	s := &stage{agent: a, t: t, mock: newModel(t)}
	s.daemon = harness.New(t, example(t, "conversations.md", a.name))
	s.dir = filepath.Dir(s.daemon.ConfigFile)
	s.write(a.settingsFile, a.settings(s.mock.URL+"/v1"))
	s.write("keys.env", "MOCK_KEY="+modelKey)
	s.check(os.Mkdir(filepath.Join(s.dir, "project"), 0o755))

	bin, err := filepath.Abs(filepath.Join(npmDir, "node_modules", a.bin))
	s.check(err)
	s.daemon.Env = append([]string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}, a.env...)
	s.daemon.Start()
	s.client = s.daemon.Client("")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last run: %s", encode(s.run))
		}
	})
	return s
}

func (s *stage) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(content), 0o600))
}

// file returns what a file of the agent's project holds, or "" if there is none.
func (s *stage) file(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, "project", name))
	if !os.IsNotExist(err) {
		s.check(err)
	}
	return string(data)
}

func (s *stage) keep(run wire.Run, err error) {
	s.t.Helper()
	s.check(err)
	s.run = run
}

// prompt begins a turn, in which the model will give those answers.
func (s *stage) prompt(text string, answers ...answer) {
	s.t.Helper()
	s.mock.will(answers...)
	s.keep(s.client.Prompt(s.t.Context(), wire.PromptParams{Profile: s.name, SessionID: s.run.SessionID, Message: wire.Prompt{Text: text}}))
}

// await waits until the run ends or needs an approval, and checks which.
func (s *stage) await(want wire.RunState) {
	s.t.Helper()
	s.keep(s.client.WaitRun(s.t.Context(), wire.RunWaitParams{RunID: s.run.RunID, Timeout: new(wire.Duration(harness.Patience))}))
	if s.run.State != want {
		s.t.Fatalf("the run is %s, want %s", s.run.State, want)
	}
}

func (s *stage) awaitReply(want string) {
	s.t.Helper()
	s.await(wire.RunCompleted)
	expect(s.t, "the reply", s.run.Content, want)
}

// decide waits for the run's one approval, and answers it.
func (s *stage) decide(approved bool) {
	s.t.Helper()
	s.await(wire.RunAwaitingApproval)
	expect(s.t, "the number of approvals", len(s.run.Approvals), 1)
	_, err := s.client.Decide(s.t.Context(), wire.DecideParams{ApprovalID: s.run.Approvals[0].ApprovalID, Approved: &approved})
	s.check(err)
}

func (s *stage) status() wire.Status {
	s.t.Helper()
	status, err := s.client.Inspect(s.t.Context(), s.run.AgentID)
	s.check(err)
	return status
}

func (s *stage) stop() {
	s.t.Helper()
	_, err := s.client.Stop(s.t.Context(), wire.StopParams{AgentID: s.run.AgentID})
	s.check(err)
	expect(s.t, "the number of processes after a stop", len(s.daemon.ProcessesOf(s.run.AgentID)), 0)
}

// expectTool checks the run's one tool call.
func (s *stage) expectTool(kind wire.ToolKind, status wire.ToolStatus) {
	s.t.Helper()
	expect(s.t, "the number of tool calls", len(s.run.ToolCalls), 1)
	expect(s.t, "the tool's kind", s.run.ToolCalls[0].Kind, kind)
	expect(s.t, "the tool's status", s.run.ToolCalls[0].Status, status)
}

// expectAsked checks how often the model has been asked, and that its last request had each text once.
func (s *stage) expectAsked(times int, texts ...string) {
	s.t.Helper()
	requests, _ := s.mock.asked()
	expect(s.t, "the number of requests to the model", len(requests), times)
	for _, text := range texts {
		expect(s.t, "the count of "+encode(text)+" in the last request", strings.Count(requests[times-1], text), 1)
	}
}

// expectUsage checks what a completed run under a token budget says that it spent.
func (s *stage) expectUsage() {
	s.t.Helper()
	expect(s.t, "the run's tokens", s.run.TokensUsed, s.turnTokens)
	expect(s.t, "the run's model", encode(s.run.Model), encode(s.model))
	if s.turnTokens > 0 {
		expect(s.t, "the notices", strings.Join(s.run.Notices, " "), "")
	} else if len(s.run.Notices) != 1 || !strings.Contains(s.run.Notices[0], "no token usage") {
		s.t.Fatalf("the notices are %q, want one that there was no token usage", s.run.Notices)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}
