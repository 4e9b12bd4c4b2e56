package agents

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

// A daemon has died halfway through a restart, and something keeps the next from starting the agent.
func TestARestartThatOnlyStopsIsNotAuditedAsDone(t *testing.T) {
	obstacles := map[string]func(tx store.Tx, agentDir string) error{
		"a stop on a full disk": func(_ store.Tx, agentDir string) error {
			return errors.Join(os.MkdirAll(agentDir, 0o700), os.WriteFile(stopMarker{attempt: 1}.path(agentDir), nil, 0o600))
		},
		"a restore from a backup": func(tx store.Tx, _ string) error {
			_, _, err := ForgetProcesses(tx)
			return err
		},
	}
	for name, obstruct := range obstacles {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
			db, err := store.Open(filepath.Join(dir, "db"))
			must(err)
			defer db.Close()
			journal, err := events.Open(db, dir, log)
			must(err)
			defer journal.Close()

			spec := config.WithDefaults(wire.Spec{Command: wire.Command{Argv: []string{"true"}}})
			r := &record{
				ID: "agent", Spec: spec, Attempt: attempt{Number: 1}, State: wire.StateStopping, Reason: wire.ReasonRequested,
				Restart: &spec, PendingAudit: &wire.AuditRecord{Method: "restart", Outcome: wire.OutcomeOK},
			}
			must(journal.Commit(events.Change{Write: func(tx store.Tx) error {
				return errors.Join(tx.Put(store.Agents, []byte(r.ID), r), obstruct(tx, journal.LogDir(r.ID)))
			}}))

			registry, err := Open(journal, Options{MaxAgents: 1, Log: log})
			must(err)
			defer registry.Close()
			records, _, err := audit.NewTrail(journal).List(t.Context(), audit.Query{Limit: 10})
			must(err)
			if len(records) != 1 || records[0].Outcome != "unavailable" {
				t.Errorf("the audit trail is %+v", records)
			}
		})
	}
}
