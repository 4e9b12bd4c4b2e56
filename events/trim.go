package events

import (
	"bytes"
	"errors"
	"time"

	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// Grew returns a channel that is signalled whenever the database, a log or a spool may have grown.
// Only one goroutine may read it.
func (j *Journal) Grew() <-chan struct{} { return j.grew }

func (j *Journal) noteGrowth() {
	select {
	case j.grew <- struct{}{}:
	default:
	}
}

// Used returns the bytes in the database's pages that hold data.
func (j *Journal) Used() int64 { return j.db.Used() }

// A Trim selects the oldest values of a bucket whose keys are in order of age.
type Trim struct {
	// Bytes is how much to drop.
	Bytes int64
	// Spare is how many bytes of the newest values stay in any case, as does the last value.
	Spare int64
}

// TrimEvents drops the oldest events, but none from cutoff on.
func (j *Journal) TrimEvents(t Trim, cutoff time.Time) error {
	err := j.trim(store.Events, t, func(key, value []byte) bool { return isBefore(cutoff, key, value) })
	return errors.Join(err, j.pruneUnneeded())
}

// TrimAudit drops the oldest audit records.
func (j *Journal) TrimAudit(t Trim) error {
	return j.trim(store.Audit, t, func(_, _ []byte) bool { return true })
}

func (j *Journal) trim(bucket store.Bucket, t Trim, old func(key, value []byte) bool) error {
	var firstSpared []byte
	err := j.View(func(tx store.Tx) error {
		for key, value := range tx.Descend(bucket, nil) {
			t.Spare -= heldBy(key, value)
			if t.Spare < 0 && firstSpared != nil {
				break
			}
			firstSpared = append(firstSpared[:0], key...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var counted []byte // DeleteWhile may ask about a key twice
	return j.deleteWhile(bucket, func(tx store.Tx, key, value []byte) (bool, error) {
		if bytes.Equal(key, counted) {
			return true, nil
		}
		if t.Bytes <= 0 || bytes.Compare(key, firstSpared) >= 0 || !old(key, value) {
			return false, nil
		}
		t.Bytes -= freedBy(tx, key, value)
		counted = append(counted[:0], key...)
		return true, nil
	})
}

// heldBy returns the bytes that a value keeps in the store. For references, that includes their chunks.
func heldBy(key, value []byte) int64 {
	if !chunkblock.AreReferences(value) {
		return int64(len(value))
	}
	s, _ := spanOf(key, value)
	return int64(s.bytes)
}

// freedBy returns the bytes that go with a value. References take with them only the blocks of deleted runs.
func freedBy(tx store.Tx, key, value []byte) int64 {
	freed := len(value)
	if chunkblock.AreReferences(value) {
		s, _ := spanOf(key, value)
		for _, block := range orphanKeys(tx, s.first, s.last) {
			freed += tx.SizeOf(store.RunLogs, block)
		}
	}
	return int64(freed)
}
