package audit

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

func TestARepeatedRefusalIsNotAnsweredBeforeItsRecordIsStored(t *testing.T) {
	dir := t.TempDir()
	db, err := store.Open(filepath.Join(dir, "acpd.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	journal, err := events.Open(db, dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer journal.Close()

	// The first of the kind has been counted, and its caller has yet to flush.
	trail := NewTrail(journal)
	first := &tally{record: wire.AuditRecord{Caller: "alice", Count: 1}}
	trail.open[refusalKind{caller: "alice"}], trail.unstored[first] = first, struct{}{}

	trail.Refuse(wire.AuditRecord{Caller: "alice"})
	if first.key == nil {
		t.Error("the repeat has returned, and no record is stored")
	}
}
