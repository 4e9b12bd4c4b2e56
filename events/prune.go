package events

import (
	"bytes"
	"errors"
	"time"

	"github.com/acpd/acpd/events/store"
)

// Prune drops the events from before cutoff, and damaged ones among them. The
// newest always stays, because it carries seq across a restart.
func (j *Journal) Prune(cutoff time.Time) error {
	head := j.Seq()
	j.mu.Lock()
	j.evictRecent(func() bool { return j.recent[0].Time.Before(cutoff) })
	j.mu.Unlock()
	err := j.DeleteWhile(store.Events, func(key, value []byte) (bool, error) {
		return store.Number(key) < head && isBefore(cutoff, key, value), nil
	})
	return errors.Join(err, j.pruneUnneeded())
}

// isBefore reports whether a record of the journal is damaged, or has only events from before cutoff.
func isBefore(cutoff time.Time, key, record []byte) bool {
	s, err := spanOf(key, record)
	return err != nil || s.time.Before(cutoff)
}

// pruneUnneeded deletes what was only kept for events that have been dropped.
func (j *Journal) pruneUnneeded() error {
	var first uint64
	err := j.View(func(tx store.Tx) error {
		first = firstSeq(tx)
		return nil
	})
	return errors.Join(err, j.pruneAgentIndex(first), j.pruneOrphans(first))
}

// DeleteWhile deletes the first keys of a bucket for as long as expired holds,
// in transactions short enough to keep no other change waiting.
func (j *Journal) DeleteWhile(bucket store.Bucket, expired func(key, value []byte) (bool, error)) error {
	return j.deleteWhile(bucket, func(_ store.Tx, key, value []byte) (bool, error) { return expired(key, value) })
}

func (j *Journal) deleteWhile(bucket store.Bucket, expired func(tx store.Tx, key, value []byte) (bool, error)) error {
	for {
		var keys [][]byte
		err := j.View(func(tx store.Tx) error {
			for key, value := range tx.Ascend(bucket, nil) {
				isExpired, err := expired(tx, key, value)
				if err != nil || !isExpired || len(keys) == pruneKeys {
					return err
				}
				keys = append(keys, bytes.Clone(key))
			}
			return nil
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		err = j.Commit(Change{Kind: Freeing, Write: func(tx store.Tx) error { return tx.Delete(bucket, keys...) }})
		if err != nil {
			return err
		}
	}
}
