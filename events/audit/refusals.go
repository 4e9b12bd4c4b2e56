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
	// A refusal that repeats an earlier one within this time is counted in that one's record.
	repeatWindow = time.Minute
	// Their count is stored this often, so that a flood costs one write a second.
	flushInterval = time.Second
)

// A Trail reads the audit records, and writes those of refusals.
type Trail struct {
	journal *events.Journal

	flushing sync.Mutex // held across a commit; guards each tally's key
	mu       sync.Mutex
	open     map[refusalKind]*tally
	unstored map[*tally]struct{}
}

// A refusalKind holds the fields in which two refusals must agree to share a record.
type refusalKind struct{ source, caller, onBehalfOf, method, agentID, runID, outcome string }

// A tally is the record of a refusal, with the count of its repeats.
type tally struct {
	record wire.AuditRecord
	key    []byte // nil until it is first stored
}

// NewTrail returns a trail that is stored through j.
func NewTrail(j *events.Journal) *Trail {
	return &Trail{journal: j, open: map[refusalKind]*tally{}, unstored: map[*tally]struct{}{}}
}

// Record stores the record of a change that has no transaction of its own.
func (t *Trail) Record(r *wire.AuditRecord) error {
	return t.journal.Commit(events.Change{Write: func(tx store.Tx) error { return Append(tx, r) }})
}

// Refuse records a refusal. A record of its kind is on disk when Refuse
// returns, unless the disk is full; then it is stored once there is room.
func (t *Trail) Refuse(r wire.AuditRecord) {
	kind := refusalKind{source: r.Source, caller: r.Caller, onBehalfOf: r.OnBehalfOf, method: r.Method, runID: r.RunID, outcome: r.Outcome}
	if r.AgentID != nil {
		kind.agentID = *r.AgentID
	}
	t.mu.Lock()
	current, repeated := t.open[kind]
	if !repeated {
		current = &tally{record: r}
		t.open[kind] = current
	}
	current.record.Count++
	t.unstored[current] = struct{}{}
	stored := current.key != nil // a repeat may overtake the first's commit
	t.mu.Unlock()
	if !stored {
		t.Flush()
	}
}

// Run stores the counts of refusals until ctx ends.
func (t *Trail) Run(ctx context.Context) {
	defer t.Flush()
	tick := time.Tick(flushInterval)
	for {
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
	copies := make(map[*tally]tally, len(t.unstored))
	for live := range t.unstored {
		copies[live] = *live
	}
	maps.DeleteFunc(t.open, func(_ refusalKind, c *tally) bool { return c.key != nil && time.Since(c.record.Time) > repeatWindow })
	t.mu.Unlock()
	if len(copies) == 0 {
		return
	}

	keys := map[*tally][]byte{}
	err := t.journal.Commit(events.Change{Write: func(tx store.Tx) (err error) {
		for live, c := range copies {
			if c.key == nil {
				c.key, err = tx.NextKey(store.Audit)
				if err != nil {
					return err
				}
			}
			keys[live] = c.key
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
	for live, c := range copies {
		live.key = keys[live]
		if live.record.Count == c.record.Count { // it has not been repeated meanwhile
			delete(t.unstored, live)
		}
	}
}
