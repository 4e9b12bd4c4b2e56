package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// A Subject is what decides who sees an agent's events.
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

	encoded []byte
}

// Encoded returns the event as it is stored and sent, from the Write of its change on.
func (e *Event) Encoded() []byte { return e.encoded }

// An envelope is what a subscriber needs to know of an event without decoding
// it. It is stored, because the event may outlive its agent.
type envelope struct {
	Subject
	Type wire.EventType `json:"type"`
	Time time.Time      `json:"time"`
	Line uint64         `json:"line,omitempty"`
	// Launch marks the StateChange with which a run begins to print.
	Launch bool `json:"launch,omitempty"`
}

// An entry is a stored event, encoded once for all subscribers.
type entry struct {
	envelope
	seq  uint64
	body []byte
}

// store numbers the event and writes it.
func (e *Event) store(tx store.Tx, seq uint64, now time.Time) (*entry, error) {
	e.Seq, e.Time, e.AgentID, e.RunID = seq, now, e.Subject.AgentID, e.Subject.RunID
	en := &entry{seq: seq, envelope: envelope{Subject: e.Subject, Type: e.Type, Time: now, Line: e.Line}}
	if c := e.StateChange; c != nil && c.OldState != nil {
		en.Launch = *c.OldState == wire.StateStarting && c.NewState == wire.StateRunning
	}
	head, err := json.Marshal(en.envelope)
	if err != nil {
		return nil, err
	}
	if en.body, err = e.MarshalJSON(); err != nil {
		return nil, err
	}
	e.encoded = en.body
	switch e.Type {
	case wire.EventStateChange:
		err = tx.Put(store.Marks, []byte(e.AgentID), e.mark())
	case wire.EventRemoved:
		err = tx.Delete(store.Marks, []byte(e.AgentID))
	}
	if err := errors.Join(err, noteMention(tx, seq, e.AgentID)); err != nil {
		return nil, err
	}
	return en, tx.PutRaw(store.Events, store.Key(seq), append(append(head, '\n'), en.body...))
}

func decodeEntry(key, value []byte) (*entry, error) {
	head, body, _ := bytes.Cut(value, []byte{'\n'})
	en := &entry{seq: store.Number(key), body: bytes.Clone(body)}
	return en, store.Decode(store.Events, key, head, &en.envelope)
}
