// Package audit keeps the trail of who changed what, and of who was refused.
// It is the daemon's own, not a public API.
//
// # Locks and goroutines
//
// Trail.flushing is taken before Trail.mu. flushing is held across a commit on purpose: two flushes at
// once could store one refusal under two keys. mu is never held while waiting, so a refusal whose record
// is stored already is counted without delay. The package starts no goroutine; whoever calls [Trail.Run] waits for it.
package audit

import (
	"bytes"
	"context"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// scanKeys is how many records a search reads in one transaction.
const scanKeys = 4096

// Append writes the record of a change inside that change's transaction. A nil
// record, for a change that no caller asked for, is not written.
func Append(tx store.Tx, record *wire.AuditRecord) error {
	if record == nil {
		return nil
	}
	_, err := AppendKeyed(tx, record)
	return err
}

// AppendKeyed writes a record, and returns the key with which to [Amend] it.
func AppendKeyed(tx store.Tx, record *wire.AuditRecord) ([]byte, error) {
	key, err := tx.NextKey(store.Audit)
	if err != nil {
		return nil, err
	}
	return key, tx.Put(store.Audit, key, record)
}

// Amend adds what was not known when a record was written, unless retention has dropped it or it is damaged.
func Amend(tx store.Tx, key []byte, amend func(*wire.AuditRecord)) error {
	var record wire.AuditRecord
	if found, err := tx.Get(store.Audit, key, &record); !found || err != nil {
		return nil //nolint:nilerr // a damaged record must not fail the change that amends it
	}
	amend(&record)
	return tx.Put(store.Audit, key, &record)
}

// A Query selects records. Each field that is set must match.
type Query struct {
	Caller, AgentID, RunID string
	// Before is the value of next that an earlier [Trail.List] returned, or 0 to begin with the newest.
	Before uint64
	Limit  int
}

func (q Query) matches(r *wire.AuditRecord) bool {
	return (q.Caller == "" || q.Caller == r.Caller) &&
		(q.RunID == "" || q.RunID == r.RunID) &&
		(q.AgentID == "" || (r.AgentID != nil && q.AgentID == *r.AgentID))
}

// List returns records, newest first, and where to go on if there are more.
func (t *Trail) List(ctx context.Context, q Query) (records []wire.AuditRecord, next uint64, err error) {
	t.Flush()
	records = []wire.AuditRecord{}
	var before []byte
	if q.Before > 0 {
		before = store.Key(q.Before)
	}
	for scanned := scanKeys; scanned == scanKeys && next == 0 && err == nil; {
		scanned = 0
		err = t.journal.View(func(tx store.Tx) error {
			for key, value := range tx.Descend(store.Audit, before) {
				var r wire.AuditRecord
				if err := store.Decode(store.Audit, key, value, &r); err != nil {
					t.journal.NoteDamage(err)
				} else if q.matches(&r) && len(records) == q.Limit {
					next = store.Number(key) + 1
					break
				} else if q.matches(&r) {
					records = append(records, r)
				}
				scanned++
				if scanned == scanKeys {
					before = bytes.Clone(key)
					break
				}
			}
			return ctx.Err()
		})
	}
	return records, next, err
}

// Prune drops the records from before cutoff, and damaged ones among them.
func Prune(j *events.Journal, cutoff time.Time) error {
	return j.DeleteWhile(store.Audit, func(key, value []byte) (bool, error) {
		var r wire.AuditRecord
		err := store.Decode(store.Audit, key, value, &r)
		return err != nil || r.Time.Before(cutoff), nil
	})
}
