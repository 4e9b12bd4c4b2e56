package events

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// A record of the journal is one event, or references to several chunks. Its key is the last seq that it covers.

// A span describes a record of the journal.
type span struct {
	first, last uint64
	// time is that of its last event.
	time time.Time
	// bytes is what its events take in the store, in the record itself and in blocks.
	bytes int
}

// spanOf describes a record. With an error, it describes it as one event of no time.
func spanOf(key, record []byte) (span, error) {
	s := span{first: store.Number(key), last: store.Number(key), bytes: len(record)}
	if chunkblock.AreReferences(record) {
		references, err := decodeReferences(key, record)
		if err == nil {
			s.first, s.time = references.First(), timeOf(references.Time)
			s.bytes += references.Bytes
		}
		return s, err
	}
	en, err := decodeEnvelope(key, record)
	if err == nil {
		s.time = en.Time
	}
	return s, err
}

func decodeReferences(key, record []byte) (chunkblock.References, error) {
	references, err := chunkblock.DecodeReferences(record)
	if err != nil {
		err = fmt.Errorf("%w %d in %s: %w", store.ErrDamaged, store.Number(key), store.Events, err)
	}
	return references, err
}

// firstSeq returns the seq of the oldest event in the journal, or 0 if there is none.
func firstSeq(tx store.Tx) uint64 {
	for key, record := range tx.Ascend(store.Events, nil) {
		oldest, _ := spanOf(key, record)
		return oldest.first
	}
	return 0
}

// storedEntries yields the events after a seq. It logs and skips those that are damaged.
func (j *Journal) storedEntries(tx store.Tx, after uint64) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		chunks := newChunkFinder(tx)
		for key, record := range tx.Ascend(store.Events, store.Key(after+1)) {
			if chunkblock.AreReferences(record) {
				if !j.yieldChunks(chunks, key, record, after, yield) {
					return
				}
				continue
			}
			en, err := decodeEntry(key, record)
			if err == nil && en.unreadSize == 0 && !json.Valid(en.body) {
				err = fmt.Errorf("%w %d in %s: it is not JSON", store.ErrDamaged, en.seq, store.Events)
			}
			if err != nil {
				j.NoteDamage(err)
			} else if !yield(en) {
				return
			}
		}
	}
}

// yieldChunks yields the chunks after a seq to which a record refers, and reports whether more are wanted.
func (j *Journal) yieldChunks(chunks *chunkFinder, key, record []byte, after uint64, yield func(*entry) bool) bool {
	references, err := decodeReferences(key, record)
	if err != nil {
		j.NoteDamage(err)
	}
	for i, runID := range references.Runs {
		seq := references.First() + uint64(i)
		if seq <= after {
			continue
		}
		block, err := chunks.find(runID, seq)
		if err != nil {
			j.NoteDamage(err)
		}
		if block != nil && !yield(block.form.entry(block.Chunk())) {
			return false
		}
	}
	return true
}
