package events

import (
	"bytes"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/events/store"
)

const (
	// The newest events stay in memory, for the subscribers that keep up.
	recentEvents = 8192
	recentBytes  = 4 << 20
	// A subscriber takes this much of the journal at a time.
	readEvents = 256
	readBytes  = 256 << 10
	// Retention deletes this many keys in a transaction.
	pruneKeys = 4096
)

// A Journal stores changes, and publishes their events.
type Journal struct {
	db      *store.DB
	logRoot string
	writer  *writer
	shared  sharedLines

	mu          sync.RWMutex
	seq         uint64   // of the last event published
	recent      []*entry // consecutive, and ending at seq
	recentSize  int
	feeds       map[string]*Feed
	subscribers map[*Subscription]struct{}
	// lineReaders holds the subscribers that want log lines, by the agent that
	// they are limited to, or "".
	lineReaders map[string]map[*Subscription]struct{}
}

// Open starts a journal on db. Agents keep their logs in directories under logRoot.
func Open(db *store.DB, logRoot string, log *slog.Logger) (*Journal, error) {
	j := &Journal{
		db: db, logRoot: logRoot, feeds: map[string]*Feed{},
		subscribers: map[*Subscription]struct{}{}, lineReaders: map[string]map[*Subscription]struct{}{},
	}
	last := &entry{}
	err := db.View(func(tx store.Tx) error {
		err := store.Each(tx, store.Marks, j.setMark)
		if err != nil {
			return err
		}
		for key, value := range tx.Descend(store.Events, nil) {
			last, err = decodeEntry(key, value)
			break
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	j.seq = last.seq
	j.writer = startWriter(j, last, log)
	return j, nil
}

// Close ends the journal. Later commits fail.
func (j *Journal) Close() { j.writer.close() }

// View runs read on a snapshot of the store.
func (j *Journal) View(read func(store.Tx) error) error { return j.db.View(read) }

// Snapshot calls read while no change is being applied, and returns the seq of
// the last event that what it read reflects. read must be brief.
func (j *Journal) Snapshot(read func()) uint64 {
	j.mu.RLock()
	defer j.mu.RUnlock()
	read()
	return j.seq
}

// Seq returns the seq of the last event published.
func (j *Journal) Seq() uint64 { return j.Snapshot(func() {}) }

// LogDir returns the directory of an agent's log.
func (j *Journal) LogDir(agentID string) string { return filepath.Join(j.logRoot, agentID) }

// publish makes stored changes visible.
func (j *Journal) publish(changes []*pending, entries []*entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, c := range changes {
		for _, e := range c.Events {
			j.track(e)
		}
		if c.Stored != nil {
			c.Stored()
		}
		c.apply()
	}
	if len(entries) == 0 {
		return
	}
	for _, en := range entries {
		j.recent, j.recentSize, j.seq = append(j.recent, en), j.recentSize+len(en.body), en.seq
	}
	j.forget(func() bool { return len(j.recent) > recentEvents || j.recentSize > recentBytes })
	for s := range j.subscribers {
		s.wake()
	}
}

// forget drops the oldest recent events while more says so. The caller holds mu.
func (j *Journal) forget(more func() bool) {
	for len(j.recent) > 0 && more() {
		j.recentSize -= len(j.recent[0].body)
		j.recent[0] = nil
		j.recent = j.recent[1:]
	}
}

// read returns the next events after seq. The first is not seq+1 if retention
// has dropped that.
func (j *Journal) read(after uint64) ([]*entry, error) {
	j.mu.RLock()
	head := j.seq
	if behind := head - after; behind <= uint64(len(j.recent)) {
		defer j.mu.RUnlock()
		return slices.Clone(j.recent[len(j.recent)-int(behind):][:min(behind, readEvents)]), nil
	}
	j.mu.RUnlock()

	var entries []*entry
	size := 0
	err := j.db.View(func(tx store.Tx) error {
		for key, value := range tx.Ascend(store.Events, store.Key(after+1)) {
			if store.Number(key) > head || len(entries) == readEvents || size > readBytes {
				break
			}
			en, err := decodeEntry(key, value)
			if err != nil {
				return err
			}
			entries, size = append(entries, en), size+len(value)
		}
		return nil
	})
	return entries, err
}

// Prune drops the events from before cutoff. The newest always stays, because
// it carries seq across a restart.
func (j *Journal) Prune(cutoff time.Time) error {
	head := j.Seq()
	j.mu.Lock()
	j.forget(func() bool { return j.recent[0].Time.Before(cutoff) })
	j.mu.Unlock()
	err := j.DeleteWhile(store.Events, func(key, value []byte) (bool, error) {
		en, err := decodeEntry(key, value)
		return en.seq < head && en.Time.Before(cutoff), err
	})
	return errors.Join(err, j.pruneMentions())
}

// DeleteWhile deletes the first keys of a bucket for as long as expired holds,
// in transactions short enough to keep no other change waiting.
func (j *Journal) DeleteWhile(bucket store.Bucket, expired func(key, value []byte) (bool, error)) error {
	for {
		var keys [][]byte
		err := j.View(func(tx store.Tx) error {
			for key, value := range tx.Ascend(bucket, nil) {
				if yes, err := expired(key, value); err != nil || !yes || len(keys) == pruneKeys {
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
