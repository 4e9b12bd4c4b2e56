package events

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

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
	log     *slog.Logger
	grew    chan struct{}
	writer  *writer
	cache   lineCache
	// hasBlocks is closed once the database holds a block of chunks.
	hasBlocks  chan struct{}
	noteBlocks func()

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
		db:          db,
		logRoot:     logRoot,
		log:         log,
		grew:        make(chan struct{}, 1),
		hasBlocks:   make(chan struct{}),
		feeds:       map[string]*Feed{},
		subscribers: map[*Subscription]struct{}{},
		lineReaders: map[string]map[*Subscription]struct{}{},
	}
	j.noteBlocks = sync.OnceFunc(func() { close(j.hasBlocks) })
	var last *entry
	err := db.View(func(tx store.Tx) error {
		j.loadLastStates(tx)
		last = j.lastEntry(tx)
		format, err := tx.Format()
		if format >= store.BlockFormat {
			j.noteBlocks()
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

// loadLastStates makes a feed for each stored agent. It skips a damaged record, which
// [Journal.RestoreFeed] replaces later.
func (j *Journal) loadLastStates(tx store.Tx) {
	for id, data := range tx.Ascend(store.LastStates, nil) {
		var m lastState
		err := store.Decode(store.LastStates, id, data, &m)
		if err == nil && m.Subject.AgentID != string(id) {
			err = fmt.Errorf("damaged record %q in %s: it is incomplete", id, store.LastStates)
		}
		if err != nil {
			j.NoteDamage(err)
			continue
		}
		j.setLastState(string(id), &m)
	}
}

// lastEntry returns the seq of the last event, with the time of the last that can be read.
func (j *Journal) lastEntry(tx store.Tx) *entry {
	last := &entry{}
	for key, value := range tx.Descend(store.Events, nil) {
		last.seq = max(last.seq, store.Number(key))
		newest, err := spanOf(key, value)
		if err == nil {
			last.Time = newest.time
			break
		}
		j.NoteDamage(err)
	}
	return last
}

// NoteDamage logs that a record cannot be decoded, and is passed over.
func (j *Journal) NoteDamage(cause error) { j.log.Error("skipping a damaged record", "error", cause) }

// Close ends the journal. Later commits fail.
func (j *Journal) Close() { j.writer.close() }

// View runs read in a transaction, which sees no later change.
func (j *Journal) View(read func(store.Tx) error) error { return j.db.View(read) }

// BetweenChanges calls read while no change is being applied, and returns the seq of
// the last event that what it read reflects. read must be brief.
func (j *Journal) BetweenChanges(read func()) uint64 {
	j.mu.RLock()
	defer j.mu.RUnlock()
	read()
	return j.seq
}

// Seq returns the seq of the last event published.
func (j *Journal) Seq() uint64 { return j.BetweenChanges(func() {}) }

// LogDir returns the directory of an agent's log.
func (j *Journal) LogDir(agentID string) string { return filepath.Join(j.logRoot, agentID) }

// publish makes stored changes visible.
func (j *Journal) publish(changes []*pending, entries []*entry) {
	defer j.noteGrowth()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, c := range changes {
		for _, e := range c.Events {
			j.updateFeed(e)
			if e.Chunk != nil {
				j.noteBlocks()
			}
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
		j.recent = append(j.recent, en)
		j.recentSize += len(en.body)
		j.seq = en.seq
	}
	j.evictRecent(func() bool { return len(j.recent) > recentEvents || j.recentSize > recentBytes })
	for s := range j.subscribers {
		s.wake()
	}
}

// evictRecent drops the oldest events from memory for as long as more returns true. The caller holds mu.
func (j *Journal) evictRecent(more func() bool) {
	for len(j.recent) > 0 && more() {
		j.recentSize -= len(j.recent[0].body)
		j.recent[0] = nil
		j.recent = j.recent[1:]
	}
}

// read returns the next events after seq. The first is not seq+1 if retention
// has dropped that, or it is damaged.
func (j *Journal) read(after uint64) ([]*entry, error) {
	j.mu.RLock()
	head := j.seq
	if behind := head - after; behind <= uint64(len(j.recent)) {
		defer j.mu.RUnlock()
		unread := j.recent[len(j.recent)-int(behind):]
		return slices.Clone(unread[:min(behind, readEvents)]), nil
	}
	j.mu.RUnlock()

	var entries []*entry
	size := 0
	err := j.db.View(func(tx store.Tx) error {
		for en := range j.storedEntries(tx, after) {
			if en.seq > head {
				break
			}
			entries = append(entries, en)
			size += en.size()
			for name, value := range en.Labels {
				size += len(name) + len(value)
			}
			if len(entries) == readEvents || size > readBytes {
				break
			}
		}
		return nil
	})
	return entries, err
}
