package agents

import (
	"cmp"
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

// recordIn returns the record of an agent whose attempt began before the machine's last boot.
func recordIn(state wire.State) *record {
	spec := config.WithDefaults(wire.Spec{Command: wire.Command{Argv: []string{"/no/such/command"}}})
	return &record{ID: "agent", Profile: "profile", Spec: spec, Attempt: attempt{Number: 1}, State: state, Reason: wire.ReasonRequested}
}

// restarting returns r as it is stored halfway through a restart.
func restarting(r *record) *record {
	next := r.stopping(wire.ReasonRequested, nil)
	next.Restart = &r.Spec
	next.PendingAudit = &wire.AuditRecord{Method: "restart", Outcome: wire.OutcomeOK}
	return next
}

// leftovers are the data directory of a daemon that has died. It has one agent, whose shim has gone too.
type leftovers struct {
	t       *testing.T
	journal *events.Journal
	agentID string
}

func leave(t *testing.T, r *record) *leftovers {
	dir := t.TempDir()
	db, err := store.Open(filepath.Join(dir, "db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	journal, err := events.Open(db, dir, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { journal.Close() })
	must(t, journal.Commit(events.Change{Write: func(tx store.Tx) error { return tx.Put(store.Agents, []byte(r.ID), r) }}))
	return &leftovers{t: t, journal: journal, agentID: r.ID}
}

func (l *leftovers) mark(marker stopMarker) {
	dir := l.journal.LogDir(l.agentID)
	must(l.t, os.MkdirAll(dir, 0o700))
	must(l.t, os.WriteFile(marker.path(dir), nil, 0o600))
}

// restore makes them what a restore from a backup leaves.
func (l *leftovers) restore() {
	must(l.t, l.journal.Commit(events.Change{Write: func(tx store.Tx) error {
		_, _, err := ForgetProcesses(tx)
		return err
	}}))
}

// open returns the next daemon's registry.
func (l *leftovers) open(options Options) *Registry {
	options.MaxAgents = 1
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	registry, err := Open(l.journal, options)
	must(l.t, err)
	l.t.Cleanup(registry.Close)
	return registry
}

func (l *leftovers) auditTrail() []wire.AuditRecord {
	records, _, err := audit.NewTrail(l.journal).List(l.t.Context(), audit.Query{Limit: 10})
	must(l.t, err)
	return records
}
