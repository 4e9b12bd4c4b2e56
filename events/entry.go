package events

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// A Subject says whom an event is about. It decides who sees the event.
type Subject struct {
	AgentID string            `json:"agent_id"`
	Owner   string            `json:"owner"`
	Labels  map[string]string `json:"labels,omitempty"`
	// The events of a run are also seen by the Caller who prompted it for its Owner.
	RunID  string `json:"run_id,omitempty"`
	Caller string `json:"caller,omitempty"`
}

// An Event is an event to be stored. The journal sets its Seq, Time and ids
// before it calls the Write of its change.
type Event struct {
	wire.Event
	Subject Subject
	// Line is the last of the agent's lines that precede a StateChange or Removed.
	Line uint64
	// Ending is set on the StateChange with which a plain agent completes or fails.
	Ending *Ending
	// InRunLog has the event kept in the log of its subject's run too.
	InRunLog bool
	// Chunk is the Update taken apart, if it may be stored in a block. It is then all that the event has besides its subject.
	Chunk *chunkblock.Update
}

// An Ending is what a notification says of a plain agent beyond its StateChange. It is stored with
// that event, since the agent may have been restarted or removed by the time that the event is read.
type Ending struct {
	Profile string `json:"profile,omitempty"`
	Job     string `json:"job,omitempty"`
	Signal  string `json:"signal,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// An envelope is what a subscriber needs to know of an event without decoding
// it. It is stored, because the event may outlive its agent.
type envelope struct {
	Subject
	Type wire.EventType `json:"type"`
	Time time.Time      `json:"time"`
	Line uint64         `json:"line,omitempty"`
	// Launch marks the StateChange from starting to running, after which an attempt's lines are sent.
	Launch bool    `json:"launch,omitempty"`
	Ending *Ending `json:"ending,omitempty"`
}

// An entry is a stored event, encoded once for all subscribers.
type entry struct {
	envelope
	seq  uint64
	body []byte
	// unreadSize is set in place of a large body that was left in the store.
	unreadSize int
}

// storeEvents writes events, numbered from first on.
func storeEvents(tx store.Tx, events []*Event, first uint64, now time.Time) ([]*entry, error) {
	entries := make([]*entry, len(events))
	p := newPacker(tx)
	for i, e := range events {
		var err error
		entries[i], err = e.store(p, first+uint64(i), now)
		if err != nil {
			return nil, err
		}
	}
	return entries, errors.Join(p.flush(), indexEvents(tx, entries))
}

// store numbers the event and writes it.
func (e *Event) store(p *packer, seq uint64, now time.Time) (*entry, error) {
	e.Seq = seq
	e.Time = now
	e.AgentID = e.Subject.AgentID
	e.RunID = e.Subject.RunID
	if !e.InRunLog {
		return e.storeInJournal(p.tx)
	}
	if e.Chunk != nil {
		return p.add(e.Subject, chunkblock.Chunk{Update: *e.Chunk, Seq: seq, Time: now.UnixNano()})
	}
	en, err := e.storeInJournal(p.tx)
	if err != nil {
		return nil, err
	}
	return en, errors.Join(p.closeBlock(e.RunID), p.tx.PutRaw(store.RunLogs, runLogKey(e.RunID, seq), en.body))
}

// storeInJournal writes the event as a record of its own.
func (e *Event) storeInJournal(tx store.Tx) (*entry, error) {
	en := &entry{seq: e.Seq, envelope: envelope{Subject: e.Subject, Type: e.Type, Time: e.Time, Line: e.Line, Ending: e.Ending}}
	if c := e.StateChange; c != nil && c.OldState != nil {
		en.Launch = *c.OldState == wire.StateStarting && c.NewState == wire.StateRunning
	}
	head, err := jsonenc.Marshal(en.envelope)
	if err != nil {
		return nil, err
	}
	body, err := e.MarshalJSON()
	if err != nil {
		return nil, err
	}
	// The store and the subscribers share one copy of an event, which may be large.
	value := slices.Concat(head, []byte("\n"), body)
	en.body = value[len(head)+1:]
	switch e.Type {
	case wire.EventStateChange:
		err = tx.Put(store.LastStates, []byte(e.AgentID), e.lastState())
	case wire.EventRemoved:
		err = tx.Delete(store.LastStates, []byte(e.AgentID))
	}
	if err != nil {
		return nil, err
	}
	return en, tx.PutRaw(store.Events, store.Key(e.Seq), value)
}

// decodeEnvelope returns an entry without its body.
func decodeEnvelope(key, value []byte) (*entry, error) {
	head, _, _ := bytes.Cut(value, []byte{'\n'})
	en := &entry{seq: store.Number(key)}
	return en, store.Decode(store.Events, key, head, &en.envelope)
}

func decodeEntry(key, value []byte) (*entry, error) {
	en, err := decodeEnvelope(key, value)
	_, body, _ := bytes.Cut(value, []byte{'\n'})
	if len(body) > largeEvent {
		en.unreadSize = len(body)
	} else {
		en.body = bytes.Clone(store.Readable(body))
	}
	return en, err
}
