package agents

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
)

func TestAProcessThatNeverHadAShimEndsWhenItsAttemptBeginsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *Process
		reg := &Registry{closing: t.Context(), options: Options{Converse: func(given *Process) func(context.Context) {
			p = given
			return func(context.Context) {}
		}}}
		a := reg.newAgent("agent")
		a.record = &record{State: wire.StateStarting, Spec: wire.Spec{Protocol: wire.ProtocolACP}}
		a.publish(revision{record: a.record})
		a.shim = &shimConn{link: shim.Gone(), adopted: true, ended: make(chan struct{})}
		close(a.shim.ended)
		a.startConversation()
		if !p.Gone {
			t.Error("the process is not said to be gone")
		}

		began := time.Now()
		time.AfterFunc(time.Second, func() { a.publish(revision{record: a.record.enter(wire.StateRunning, "")}) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := p.AwaitEnd(ctx); err != nil || time.Since(began) != time.Second {
			t.Errorf("got %v after %v, and the attempt began to run after a second", err, time.Since(began))
		}
	})
}
