package events

import (
	"errors"
	"iter"

	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// DropRunRecords deletes records from the log of a run that has been deleted. A block to which
// the journal may still refer is left as an orphan, and goes when the journal drops those events.
func DropRunRecords(tx store.Tx, runID string, lastSeqs []uint64) error {
	first := firstSeq(tx)
	for _, last := range lastSeqs {
		var err error
		key := runLogKey(runID, last)
		if last >= first && chunkblock.IsBlock(tx.GetRaw(store.RunLogs, key)) {
			err = tx.PutRaw(store.OrphanBlocks, store.Key(last), []byte(runID))
		} else {
			err = tx.Delete(store.RunLogs, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// orphanKeys yields the seq and the key in its run's log of each orphan that ends in a range.
func orphanKeys(tx store.Tx, from, through uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for key, runID := range tx.Ascend(store.OrphanBlocks, store.Key(from)) {
			last := store.Number(key)
			if last > through || !yield(last, runLogKey(string(runID), last)) {
				return
			}
		}
	}
}

// pruneOrphans deletes the orphans that end before a seq.
func (j *Journal) pruneOrphans(first uint64) error {
	for first > 0 {
		var orphans, blocks [][]byte
		err := j.View(func(tx store.Tx) error {
			for last, key := range orphanKeys(tx, 0, first-1) {
				orphans, blocks = append(orphans, store.Key(last)), append(blocks, key)
				if len(orphans) == pruneKeys {
					break
				}
			}
			return nil
		})
		if err != nil || len(orphans) == 0 {
			return err
		}
		err = j.Commit(Change{Kind: Freeing, Write: func(tx store.Tx) error {
			return errors.Join(tx.Delete(store.RunLogs, blocks...), tx.Delete(store.OrphanBlocks, orphans...))
		}})
		if err != nil {
			return err
		}
	}
	return nil
}
