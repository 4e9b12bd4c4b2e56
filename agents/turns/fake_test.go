package turns

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// A fakeProcess is an agent and its shim, in memory. It says only what a test has it say.
type fakeProcess struct {
	spec    wire.Spec
	changed chan struct{}

	mu       sync.Mutex
	received []acp.Frame
	spooled  []string
	cursor   int
	// state is what the shim has told the daemon, which may be behind the spool.
	state      agents.ProcessState
	stopReason wire.Reason
	stalled    bool
	sendError  error
	stateError error
	// reportPanics stands for a bug that a frame sets off.
	reportPanics bool
	// hungFiles, unless it is nil, stands for a file system that does not answer until it closes.
	hungFiles chan struct{}
	// frozenShim, unless it is nil, keeps every command unanswered until it closes.
	frozenShim chan struct{}
}

func (f *fakeProcess) update(change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

func (*fakeProcess) AwaitCounts() error { return nil }

func (f *fakeProcess) awaitShim() {
	f.mu.Lock()
	frozen := f.frozenShim
	f.mu.Unlock()
	if frozen != nil {
		<-frozen
	}
}

func (f *fakeProcess) Send(number uint64, frame json.RawMessage) error {
	f.awaitShim()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sendError == nil && int(number) > len(f.received) {
		f.received = append(f.received, acp.ParseFrame(frame))
	}
	return f.sendError
}

func (f *fakeProcess) Changed() <-chan struct{} { return f.changed }

func (f *fakeProcess) State() (agents.ProcessState, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state, f.stateError
}

func (f *fakeProcess) Rewind(after uint64) { f.cursor = int(after) }

func (f *fakeProcess) Read(through uint64, _ agents.LargeFrames, yield func(agents.Frame) bool) error {
	f.mu.Lock()
	frames := f.spooled[:through]
	f.mu.Unlock()
	for f.cursor < len(frames) {
		f.cursor++
		if !yield(agents.Frame{Line: uint64(f.cursor), Tick: f.Now(), Data: []byte(frames[f.cursor-1])}) {
			break
		}
	}
	return nil
}

func (f *fakeProcess) Refresh(uint64) (bool, error) {
	f.awaitShim()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.LastLine = uint64(len(f.spooled))
	return f.stalled, nil
}

func (f *fakeProcess) Stop(reason wire.Reason, _ string, _ time.Duration) error {
	f.update(func() { f.stopReason, f.state.Ended = reason, true })
	return nil
}

func (f *fakeProcess) Report(report agents.Report) error {
	if f.reportPanics && report.Task != nil {
		panic("a bug")
	}
	return nil
}

func (f *fakeProcess) Root() string {
	if f.hungFiles != nil {
		<-f.hungFiles
	}
	return ""
}

func (f *fakeProcess) stoppedFor() wire.Reason {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stopReason
}

func (f *fakeProcess) Stopping() bool                                          { return f.stoppedFor() != "" }
func (f *fakeProcess) Ending() (string, bool)                                  { return "has ended", f.Stopping() }
func (f *fakeProcess) SpecUnder(*config.Profile) wire.Spec                     { return f.spec }
func (*fakeProcess) Release()                                                  {}
func (*fakeProcess) Discard()                                                  {}
func (*fakeProcess) AwaitStart() bool                                          { return true }
func (*fakeProcess) AwaitEnd(context.Context) error                            { return nil }
func (*fakeProcess) LogTail() []string                                         { return nil }
func (*fakeProcess) Variable(string) agents.VariableSource                     { return agents.VariableUnset }
func (*fakeProcess) CheckBudget(context.Context) error                         { return nil }
func (*fakeProcess) HasTokenBudget() bool                                      { return false }
func (*fakeProcess) HasCostBudget() bool                                       { return false }
func (*fakeProcess) Now() uint64                                               { return uint64(time.Now().UnixMilli() / 10) }
func (*fakeProcess) ProcessSessions() ([]agents.ProcessSession, error)         { return nil, nil }
func (*fakeProcess) EndProcessSessions(func(agents.ProcessSession) bool) error { return nil }

// A bench is a service with one fake process, inside a synctest bubble.
type bench struct {
	*fakeProcess
	t       *testing.T
	journal *events.Journal
	service *Service
	// halt ends the conversation as the daemon's death would.
	halt func()
}

// inBubble runs a test on a clock that moves only when the test sleeps.
func inBubble(t *testing.T, spec wire.Spec, test func(*bench)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Open(filepath.Join(dir, "acpd.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		spec.Protocol = wire.ProtocolACP
		b := &bench{t: t, halt: func() {}, fakeProcess: &fakeProcess{spec: config.WithDefaults(spec), changed: make(chan struct{}, 1)}}
		if b.journal, err = events.Open(db, dir, slog.New(slog.DiscardHandler)); err != nil {
			t.Fatal(err)
		}
		defer b.journal.Close()
		defer func() { b.halt() }()
		b.service = NewService(b.journal, "", "test", slog.New(slog.DiscardHandler))
		test(b)
	})
}

// EnsureProcess implements [Starter].
func (b *bench) EnsureProcess(context.Context, agents.Recipient) (bool, error) {
	f := b.fakeProcess
	follow := b.service.converse(process{
		AgentID: "agent", Owner: "owner", Profile: "fake", Spec: f.spec, pipe: f, spool: f, lifecycle: f, settingsAndBudget: f, subprocesses: f, files: f,
	})
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { follow(ctx) })
	b.halt = func() {
		cancel()
		following.Wait()
	}
	return true, nil
}

// crash replaces the service with one that knows only what was stored, after some time without any.
func (b *bench) crash(away time.Duration) {
	b.halt()
	time.Sleep(away)
	b.service = NewService(b.journal, "", "test", slog.New(slog.DiscardHandler))
	_, err := b.EnsureProcess(b.t.Context(), agents.Recipient{})
	b.ok(err)
	synctest.Wait()
}

func (b *bench) ok(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// sleep lets time pass, and the daemon do all that is due by then.
func (b *bench) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// prompt sends a message in a session, or with "" in a new one.
func (b *bench) prompt(sessionID string) wire.Run {
	b.t.Helper()
	run, err := b.service.Prompt(b.t.Context(), b, Prompt{
		Message: wire.Prompt{Text: "hi"}, SessionID: sessionID, Owner: "owner",
		Profile: &config.Profile{Name: "fake"}, Audit: &wire.AuditRecord{Caller: "owner"},
	})
	b.ok(err)
	synctest.Wait()
	return run
}

// spoolQuietly has the agent write a frame of which the daemon is not told, as when that is frozen.
func (b *bench) spoolQuietly(frame string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spooled = append(b.spooled, frame)
}

// write has the agent write some frames at once.
func (b *bench) write(frames ...string) {
	b.update(func() {
		b.spooled = append(b.spooled, frames...)
		b.state.LastLine = uint64(len(b.spooled))
	})
	synctest.Wait()
}

// requests returns the frames with a method that the agent has received.
func (b *bench) requests(method string) []acp.Frame {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.received), func(f acp.Frame) bool { return f.Method != method })
}

// answerTo returns the frame that answers the last request with a method.
func (b *bench) answerTo(method, result string) string {
	b.t.Helper()
	requests := b.requests(method)
	if len(requests) == 0 {
		b.t.Fatalf("the agent has not been sent %s", method)
	}
	return fmt.Sprintf(`{"id":%s,"result":%s}`, requests[len(requests)-1].ID, result)
}

const (
	initialized = `{"protocolVersion":1,"authMethods":[{"id":"key"}]}`
	turnEnded   = `{"stopReason":"end_turn"}`
)

// beginTurn takes a new session, which the agent knows as acpSessionID, as far as its first turn.
func (b *bench) beginTurn(acpSessionID string) wire.Run {
	b.t.Helper()
	run := b.prompt("")
	if len(b.requests(acp.MethodNewSession)) == 0 {
		b.write(b.answerTo(acp.MethodInitialize, initialized))
	}
	b.write(b.answerTo(acp.MethodNewSession, `{"sessionId":"`+acpSessionID+`"}`))
	b.expect(run, wire.RunRunning)
	return run
}

func update(acpSessionID, update string) string {
	return `{"method":"session/update","params":{"sessionId":"` + acpSessionID + `","update":` + update + `}}`
}

func chunk(acpSessionID, text string) string {
	return update(acpSessionID, `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"`+text+`"}}`)
}

func permissionRequest(acpSessionID string) string {
	return `{"id":"r","method":"session/request_permission","params":{"sessionId":"` + acpSessionID +
		`","toolCall":{"toolCallId":"t"},"options":[{"optionId":"y","kind":"allow_once"},{"optionId":"n","kind":"reject_once"}]}}`
}

// expect checks a run's state, and what its error mentions.
func (b *bench) expect(run wire.Run, want wire.RunState, mentions ...string) wire.Run {
	b.t.Helper()
	run, err := b.service.Get(b.t.Context(), run.RunID, agents.Scope{All: true})
	b.ok(err)
	cause := ""
	if run.Error != nil {
		cause = *run.Error
	}
	if run.State != want || slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(cause, text) }) {
		b.t.Fatalf("the run is %s (%q), want %s %q", run.State, cause, want, mentions)
	}
	return run
}

// sendsAfter checks that the agent is sent one more frame with a method exactly when a time has passed.
func (b *bench) sendsAfter(timeout time.Duration, method string) {
	b.t.Helper()
	before := len(b.requests(method))
	b.happensAfter(timeout, method, func() bool { return len(b.requests(method)) > before })
}

// stopsAfter checks that the process is stopped exactly when a time has passed.
func (b *bench) stopsAfter(timeout time.Duration, reason wire.Reason) {
	b.t.Helper()
	b.happensAfter(timeout, "a stop for "+string(reason), func() bool { return b.stoppedFor() == reason })
}

func (b *bench) happensAfter(timeout time.Duration, what string, happened func() bool) {
	b.t.Helper()
	b.sleep(timeout - time.Millisecond)
	if happened() {
		b.t.Fatalf("%s came before %v", what, timeout)
	}
	b.sleep(time.Millisecond)
	if !happened() {
		b.t.Fatalf("%s has not come after %v", what, timeout)
	}
}
