package turns

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
)

// A goneProcess is one whose shim had gone when the daemon took it over.
type goneProcess struct {
	*fakeProcess
	// over closes when its conversation has returned.
	over chan struct{}
}

func (g goneProcess) AwaitEnd(context.Context) error {
	<-g.over
	return nil
}

// adoptGone begins the conversation of such a process, which is held up until some time has passed.
func (b *bench) adoptGone(heldUp time.Duration) goneProcess {
	g := goneProcess{
		fakeProcess: &fakeProcess{spec: b.spec, state: agents.ProcessState{Ended: true}, stateError: syscall.EMFILE},
		over:        make(chan struct{}),
	}
	follow := b.service.converse(process{
		AgentID: "agent", Owner: "owner", Profile: "fake", Spec: g.spec, Gone: true,
		pipe: g, spool: g, lifecycle: g, settingsAndBudget: g, subprocesses: g, files: g,
	})
	go func() {
		defer close(g.over)
		follow(b.t.Context())
	}()
	time.AfterFunc(heldUp, func() { g.update(func() { g.stateError = nil }) })
	return g
}

func TestAPromptDoesNotGoToAProcessThatWasGoneAtRecovery(t *testing.T) {
	inBubble(t, wire.Spec{}, func(b *bench) {
		b.adoptGone(time.Millisecond)
		run := b.prompt("")
		b.sleep(retryInterval)
		b.expect(run, wire.RunQueued)
	})
}

func TestTheEndThatRecoveryWaitsForIsStoredAsSoonAsItCanBe(t *testing.T) {
	inBubble(t, wire.Spec{}, func(b *bench) {
		const heldUp = retryInterval + time.Millisecond
		began := time.Now()
		<-b.adoptGone(heldUp).over
		if late := time.Since(began) - heldUp; late > hurriedInterval {
			t.Errorf("it was stored %v after it could be", late)
		}
	})
}
