package fleet

import (
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

var selfKey = []byte("self")

// A selfRecord is what a node stores of its place in a fleet.
type selfRecord struct {
	// ID stands for one journal's numbering of events.
	ID string `json:"id"`
	// Shipped is an event up to which the stream of that Epoch has had the journal.
	// It may lag, and only counts once the stream has dropped all of this node's events.
	Epoch   string `json:"epoch,omitempty"`
	Shipped uint64 `json:"shipped,omitempty"`
	// Parcel is the seq in the stream of the message that has that event, or 0 if none has.
	Parcel uint64 `json:"parcel,omitempty"`
	// Base is the last event that was shipped under an earlier ID.
	Base uint64 `json:"base,omitempty"`
	// Restored is when the store was made from a backup, if it was.
	Restored time.Time `json:"restored,omitzero"`
}

// An identity is a selfRecord in use.
type identity struct {
	journal *events.Journal
	mu      sync.Mutex
	record  selfRecord
}

func (i *identity) load(journal *events.Journal) error {
	i.journal = journal
	err := journal.View(func(tx store.Tx) error {
		_, err := tx.Get(store.Fleet, selfKey, &i.record)
		return err
	})
	if err != nil || i.record.ID != "" {
		return err
	}
	i.set(selfRecord{ID: ulid.Make().String()})
	return i.save(events.Fact)
}

func (i *identity) get() selfRecord {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.record
}

func (i *identity) set(r selfRecord) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.record = r
}

func (i *identity) save(kind events.Kind) error {
	r := i.get()
	return i.journal.Commit(events.Change{Kind: kind, Write: func(tx store.Tx) error { return tx.Put(store.Fleet, selfKey, r) }})
}

// Disown makes a copy of a store another node than its original, whose journal
// has gone on from there. The events that both have are not shipped again.
func Disown(tx store.Tx) error {
	var r selfRecord
	if found, err := tx.Get(store.Fleet, selfKey, &r); !found || err != nil {
		return err
	}
	for key := range tx.Descend(store.Events, nil) {
		r.Shipped = store.Number(key)
		break
	}
	r.ID, r.Base, r.Restored = ulid.Make().String(), r.Shipped, time.Now().UTC()
	return tx.Put(store.Fleet, selfKey, r)
}

// Inherited reports whether what this node has from such a time came out of another's backup.
func (f *Fleet) Inherited(made time.Time) bool { return made.Before(f.self.get().Restored) }
