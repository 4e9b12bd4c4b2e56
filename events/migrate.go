package events

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// Earlier releases stored each chunk as JSON, both in its run's log and in the journal. Every reader
// takes either form, so the migration is only a saving, and may stop between any two steps.

const (
	// A step looks at no more than this, since other changes wait for it.
	migrationRecords = 1024
	migrationBytes   = 1 << 20
	// migrationRetry is the time between tries of a step that cannot be stored.
	migrationRetry = 5 * time.Second
)

var migrationKey = []byte("chunks")

// A migration says how far the packing has come. It is stored with each step.
type migration struct {
	// The logs of runs go first. The journal can then refer to their blocks.
	RunsDone    bool `json:"runs_done,omitempty"`
	JournalDone bool `json:"journal_done,omitempty"`
	// After is the last key that has been looked at.
	After  []byte `json:"after,omitempty"`
	Chunks int    `json:"chunks,omitempty"`
}

// A Splitter takes apart an update that is a chunk, and returns nil for any other.
type Splitter func(update []byte) *chunkblock.Update

// Migrate packs the chunks that earlier releases have stored, and returns when that is done or ctx ends.
// It begins only once a new chunk has been stored, because those releases can use the database until then.
func (j *Journal) Migrate(ctx context.Context, split Splitter) {
	select {
	case <-j.hasBlocks:
	case <-ctx.Done():
		return
	}
	for failing := false; ; {
		began := time.Now()
		done, err := j.migrateStep(split)
		if done {
			return
		}
		pause := time.Since(began) // which leaves half of the writer's time to others
		if err != nil {
			pause = migrationRetry
			if !failing {
				j.log.Warn("cannot pack the chunks of an earlier release for now", "error", err)
			}
		}
		failing = err != nil
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func loadMigration(tx store.Tx) (m migration) {
	if _, err := tx.Get(store.Migrations, migrationKey, &m); err != nil {
		return migration{} // it can begin again, since it passes over what is packed
	}
	return m
}

func (j *Journal) migrateStep(split Splitter) (done bool, err error) {
	var m migration
	err = j.View(func(tx store.Tx) error {
		m = loadMigration(tx)
		return nil
	})
	if err != nil || m.JournalDone {
		return m.JournalDone, err
	}
	hadBegun := m.Chunks > 0
	err = j.Commit(Change{Write: func(tx store.Tx) error {
		m = loadMigration(tx)
		return errors.Join(m.advance(tx, split), tx.Put(store.Migrations, migrationKey, &m))
	}})
	if err != nil {
		return false, err
	}
	if m.Chunks > 0 && !hadBegun {
		j.log.Info("packing the chunks of an earlier release")
	}
	if m.Chunks > 0 && m.JournalDone {
		j.log.Info("packed the chunks of an earlier release", "chunks", m.Chunks)
	}
	return m.JournalDone, nil
}

// advance takes one step.
func (m *migration) advance(tx store.Tx, split Splitter) (err error) {
	p := newPacker(tx)
	if m.RunsDone {
		chunks := newChunkFinder(tx)
		m.JournalDone, err = m.visitNext(tx, store.Events, func(key, record []byte) error { return referToChunk(p, chunks, key, record) })
	} else {
		m.RunsDone, err = m.visitNext(tx, store.RunLogs, func(key, record []byte) error { return m.packChunk(p, split, key, record) })
	}
	return errors.Join(err, p.flush())
}

// visitNext visits a step's share of a bucket, which visit may change. It reports whether that was all the rest.
func (m *migration) visitNext(tx store.Tx, bucket store.Bucket, visit func(key, record []byte) error) (done bool, err error) {
	var keys, records [][]byte
	size := 0
	done = true
	for key, record := range tx.Ascend(bucket, append(m.After, 0)) {
		if len(keys) == migrationRecords || size > migrationBytes {
			done = false
			break
		}
		keys, records = append(keys, bytes.Clone(key)), append(records, record)
		size += len(record)
	}
	m.After = nil
	if !done {
		m.After = keys[len(keys)-1]
	}
	for i, key := range keys {
		if err := visit(key, records[i]); err != nil {
			return false, err
		}
	}
	return done, nil
}

// packChunk moves a record of a run's log into a block, if it is a chunk that a block gives back exactly.
func (m *migration) packChunk(p *packer, split Splitter, key, record []byte) error {
	runID, seq, _ := bytes.Cut(key, []byte("/"))
	// The log of a deleted run is on its way out, and its orphans must keep their keys.
	if len(seq) != len(store.Key(0)) || !p.tx.Has(store.Runs, runID) {
		return nil
	}
	subject, chunk, isChunk := parseChunk(p.tx, split, string(runID), store.Number(seq), record)
	if !isChunk {
		return p.closeBlock(string(runID))
	}
	m.Chunks++
	if _, err := p.addToRun(subject, chunk); err != nil {
		return err
	}
	return p.tx.Delete(store.RunLogs, key)
}

func parseChunk(tx store.Tx, split Splitter, runID string, seq uint64, record []byte) (_ Subject, _ chunkblock.Chunk, isChunk bool) {
	if chunkblock.IsBlock(record) || len(record) > largeEvent {
		return Subject{}, chunkblock.Chunk{}, false
	}
	head, rest, _ := bytes.Cut(record, []byte(`,"update":`))
	update := split(bytes.TrimSuffix(rest, []byte("}")))
	if update == nil {
		return Subject{}, chunkblock.Chunk{}, false
	}
	// Only the journal has the whole subject, and only the journal needs it. If that has dropped the event, its own fields will do.
	en, err := decodeEnvelope(store.Key(seq), tx.GetRaw(store.Events, store.Key(seq)))
	if err != nil {
		en = new(entry)
		err = json.Unmarshal(append(bytes.Clone(head), '}'), &en.envelope)
	}
	chunk := chunkblock.Chunk{Update: *update, Seq: seq, Time: en.Time.UnixNano()}
	form := newChunkForm(en.Subject)
	return en.Subject, chunk, err == nil && en.RunID == runID && bytes.Equal(form.appendEvent(nil, chunk), record)
}

// referToChunk replaces an event of the journal with a reference, if a block has exactly that event.
func referToChunk(p *packer, chunks *chunkFinder, key, record []byte) error {
	stored, err := decodeEntry(key, record)
	if err != nil || stored.Type != wire.EventRunUpdate {
		return nil //nolint:nilerr // what cannot be decoded stays as it is
	}
	block, _ := chunks.find(stored.RunID, stored.seq) // most other updates are in no block
	if block == nil || !block.form.subject.equal(stored.Subject) || !bytes.Equal(block.form.appendEvent(nil, block.Chunk()), stored.body) {
		return nil
	}
	return errors.Join(p.addToJournal(stored.RunID, block.Chunk(), block.Size()), p.tx.Delete(store.Events, key))
}
