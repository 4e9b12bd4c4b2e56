package agents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/config/wire"
)

// The restart's caller has gone, so there is no refusal to audit.
func TestARestartThatIsOvertakenKeepsItsAuditRecord(t *testing.T) {
	overtakers := map[string]func(*testing.T, *Registry){
		"a shutdown": func(t *testing.T, registry *Registry) { registry.StopAll(t.Context()) },
		"a stop": func(t *testing.T, registry *Registry) {
			if _, err := registry.index.unfinished()[0].Stop(t.Context(), nil, nil); err != nil {
				t.Error(err)
			}
		},
	}
	for name, overtake := range overtakers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := recordIn(wire.StateRunning)
				r.Spec.Protocol = wire.ProtocolACP
				l := leave(t, restarting(r))
				// The agent is stopping for as long as its conversation lasts.
				over := make(chan struct{})
				registry := l.open(Options{Converse: func(*Process) func(context.Context) {
					return func(context.Context) { <-over }
				}})
				go overtake(t, registry)
				synctest.Wait()
				close(over)
				synctest.Wait()
				if records := l.auditTrail(); len(records) != 1 || records[0].Method != "restart" || records[0].Outcome != "conflict" {
					t.Errorf("the audit trail is %+v", records)
				}
			})
		})
	}
}

// Such an agent ends with a detail, as does one that could not be started again.
func TestAnOvertakenRestartOfAnAgentWithLeftoversIsAConflict(t *testing.T) {
	// The leftover process makes this file when it is told to end, and goes on.
	signalled := filepath.Join(t.TempDir(), "signalled")
	script := fmt.Sprintf(`(trap ': > %q' TERM; : > %[1]q.ready; while :; do sleep 0.05; done) &
		until [ -e %[1]q.ready ]; do sleep 0.01; done`, signalled)
	a := startAgent(t, wire.Spec{Command: wire.Command{Shell: script}, StopTimeout: new(wire.Duration(time.Minute))})
	for {
		if _, err := os.Stat(signalled); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}

	refused := make(chan error)
	go func() {
		_, err := a.Restart(t.Context(), nil, nil)
		refused <- err
	}()
	_, err := a.latest.Load().await(t.Context(), func(rev *revision) bool { return rev.Restart != nil })
	must(t, err)
	status, err := a.Stop(t.Context(), new(wire.Duration(0)), nil)
	must(t, err)

	if err := <-refused; status.Detail == "" || wire.CodeOf(err) != wire.CodeConflict || !IsAudited(err) {
		t.Errorf("the restart of an agent with the detail %q ended with %v", status.Detail, err)
	}
}
