package audit

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

const (
	// Like refusals within this time of the first share its record.
	foldWindow = time.Minute
	// Their count is stored this often, so that a flood costs one write a second.
	flushInterval = time.Second
)

// A Trail reads the audit records, and writes those of refusals.
type Trail struct {
	journal *events.Journal

	flushing sync.Mutex // held across a commit; guards the keys of tallies
	mu       sync.Mutex
	open     map[likeness]*tally
	unstored map[*tally]struct{}
}

type likeness struct{ source, caller, onBehalfOf, method, agentID, runID, outcome string }

type tally struct {
	record wire.AuditRecord
	key    []byte // nil until it is first stored
}

// NewTrail returns a trail that is stored through j.
func NewTrail(j *events.Journal) *Trail {
	return &Trail{journal: j, open: map[likeness]*tally{}, unstored: map[*tally]struct{}{}}
}

// Record stores the record of a change that has no transaction of its own.
func (t *Trail) Record(r *wire.AuditRecord) error {
	return t.journal.Commit(events.Change{Write: func(tx store.Tx) error { return Append(tx, r) }})
}

// Refuse records a refusal. The first of its kind is on disk when Refuse
// returns, unless the disk is full; then it is stored once there is room.
func (t *Trail) Refuse(r wire.AuditRecord) {
	like := likeness{source: r.Source, caller: r.Caller, onBehalfOf: r.OnBehalfOf, method: r.Method, runID: r.RunID, outcome: r.Outcome}
	if r.AgentID != nil {
		like.agentID = *r.AgentID
	}
	t.mu.Lock()
	current, folded := t.open[like]
	if !folded {
		current = &tally{record: r}
		t.open[like] = current
	}
	current.record.Count++
	t.unstored[current] = struct{}{}
	t.mu.Unlock()
	if !folded {
		t.Flush()
	}
}

// Run stores the counts of refusals until ctx ends.
func (t *Trail) Run(ctx context.Context) {
	defer t.Flush()
	for tick := time.Tick(flushInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			t.Flush()
		}
	}
}

// Flush stores what has been counted so far. What it cannot store, it keeps.
func (t *Trail) Flush() {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	t.mu.Lock()
	taken := make(map[*tally]tally, len(t.unstored))
	for counting := range t.unstored {
		taken[counting] = *counting
	}
	maps.DeleteFunc(t.open, func(_ likeness, c *tally) bool { return c.key != nil && time.Since(c.record.Time) > foldWindow })
	t.mu.Unlock()
	if len(taken) == 0 {
		return
	}

	keys := map[*tally][]byte{}
	err := t.journal.Commit(events.Change{Write: func(tx store.Tx) (err error) {
		for counting, c := range taken {
			if c.key == nil {
				if c.key, err = tx.NextKey(store.Audit); err != nil {
					return err
				}
			}
			keys[counting] = c.key
			if err := tx.Put(store.Audit, c.key, c.record); err != nil {
				return err
			}
		}
		return nil
	}})
	if err != nil {
		return // the journal has logged it
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for counting, c := range taken {
		if counting.key = keys[counting]; counting.record.Count == c.record.Count {
			delete(t.unstored, counting)
		}
	}
}
