package agents

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/wire"
)

func TestHowLongRecoveryWaitsForTheConversationOfAProcessThatIsGone(t *testing.T) {
	boot, err := proctree.BootID()
	must(t, err)
	neverStarted := recordIn(wire.StateStarting)
	neverStarted.Attempt.Boot = boot
	cases := map[string]struct {
		record *record
		// The conversation takes this long to store the last frames.
		takes      time.Duration
		waits      time.Duration
		unfinished int
	}{
		"until its end is stored":              {record: recordIn(wire.StateRunning), takes: time.Second, waits: time.Second},
		"no longer than the timeout":           {record: recordIn(wire.StateRunning), takes: time.Hour, waits: adoptionTimeout, unfinished: 1},
		"not for an attempt that begins again": {record: neverStarted, takes: time.Second, unfinished: 1},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test.record.Spec.Protocol = wire.ProtocolACP
				converse := func(p *Process) func(context.Context) {
					if !p.Gone {
						t.Error("the process is not said to be gone, so it would be given prompts")
					}
					return func(ctx context.Context) {
						select {
						case <-time.After(test.takes):
						case <-ctx.Done():
						}
					}
				}
				l := leave(t, test.record)
				began := time.Now()
				registry := l.open(Options{Converse: converse})
				if waited := time.Since(began); waited != test.waits || registry.Unfinished() != test.unfinished {
					t.Errorf("it waited %v, and left %d agents unfinished", waited, registry.Unfinished())
				}
			})
		})
	}
}
