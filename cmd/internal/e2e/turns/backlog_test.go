package turns

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func TestNoTimeoutIsJudgedBehindABacklog(t *testing.T) {
	chunks := 150_000
	if harness.Race() {
		chunks = 15_000
	}
	// It keeps the processors busy, so it does not run beside the other tests.
	fake := fakeagent.New(t)
	r := connect(t, harness.Start(t, "profiles:\n"+fake.Profile("fake", "silence_timeout: 0s", "handshake_timeout: 2s")), fake)
	var talkers []wire.Run
	for i := range 4 {
		talkers = append(talkers, r.says(r.prompt("say go ", "wait away", fmt.Sprint("count ", chunks), fmt.Sprint("mark ", i)), "go"))
	}
	fifth := r.says(r.prompt("say a", "wait never"), "a")
	r.Kill()
	r.fake.Open("away")
	for i := range talkers {
		r.marked(fmt.Sprint(i))
	}
	r.Start()
	sixth := r.prompt("hi") // the answer to its session/new is behind the backlog too
	expect.Equal(t, "the state when cancel returns", r.cancel(fifth).State, wire.RunCancelled)
	r.completes(sixth, "hi")
	for _, run := range talkers {
		expect.Equal(t, "the reply is whole", r.reaches(run, wire.RunCompleted).Content == "go "+counted(chunks), true)
	}
	expect.Equal(t, "the agent", r.do("inspect", fifth).State, wire.StateRunning)
}

func TestAFrozenDaemonBlamesNoAgent(t *testing.T) {
	r := serve(t, "silence_timeout: 2s")
	var runs []wire.Run
	for _, name := range []string{"a", "b", "c"} {
		own := r.as(name, wire.RoleService)
		runs = append(runs, own.says(own.prompt("count 80 100ms"), "1 "))
	}
	silent := r.says(r.prompt("say a", "wait never"), "a")
	waiting := r.says(r.prompt("say a", "wait frozen", "call fs/read_text_file", "count 2 300ms"), "a")
	r.Freeze()
	r.fake.Open("frozen")
	time.Sleep(4 * time.Second) // the length of the freeze is the input
	r.Signal(syscall.SIGCONT)
	for _, run := range runs {
		r.completes(run, counted(80))
	}
	r.completes(waiting, "a[-32601]1 2 ")
	r.fails(silent, wire.RunFailed, "silent for 2s")
}

func TestARunKeepsWhatWasSpooledBehindAnothersFault(t *testing.T) {
	r := serve(t)
	beside := r.says(r.prompt("say a", "wait faulted", "say b", "mark said", "wait never"), "a")
	faulty := r.says(r.prompt("say a", "wait away", fmt.Sprint("fill ", maxFrame+1), "mark faulted", "wait never"), "a")
	r.Kill()
	r.fake.Open("away")
	r.marked("faulted")
	r.fake.Open("faulted")
	r.marked("said")
	r.Start()
	r.fails(faulty, wire.RunFailed, "more than 32 MiB")
	expect.Equal(t, "the reply beside it", r.fails(beside, wire.RunFailed, "more than 32 MiB").Content, "ab")
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestAFrameThatNestsTooDeeplyFailsOnlyItsRun(t *testing.T) {
	r := serve(t)
	beside := r.says(r.prompt("say a", "wait end", "say b"), "a")
	toolCall := func(depth int) string { // the frame adds three levels
		return `raw {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"$SESSION","update":{"sessionUpdate":"tool_call","toolCallId":"t","rawInput":` + nested(depth) + `}}}`
	}
	expect.Equal(t, "the input at the limit", string(r.completes(r.prompt(toolCall(197)), "").ToolCalls[0].Input), nested(197))
	for _, depth := range []int{198, 9996, 20_000} {
		request := `raw {"jsonrpc":"2.0","id":"r","method":"session/request_permission","params":{"sessionId":"$SESSION","toolCall":{"toolCallId":"t","rawInput":` + nested(depth) + `},` + allowOrReject + `}}`
		for _, frame := range []string{toolCall(depth), request} {
			run := r.fails(r.prompt("say a", frame, "say b"), wire.RunFailed, "more than 200 levels")
			expect.Equal(t, "the reply up to it", run.Content, "a")
			r.completes(r.next(run, "history"), "1")
		}
	}
	expect.Equal(t, "the pending approvals", len(r.pending("")), 0)
	r.fake.Open("end")
	r.completes(beside, "ab")
}
