package agents

import (
	"context"
	"testing"
	"testing/synctest"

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
