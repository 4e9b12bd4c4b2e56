package events

import (
	"bytes"
	"context"

	"github.com/acpd/acpd/config/wire"
)

// A Record is a stored event, with what a [Filter] needs to know of it.
type Record struct {
	Subject
	Seq  uint64         `json:"seq"`
	Type wire.EventType `json:"type"`
	// Fields is the event's JSON from after its seq, so that a copy can give it another.
	Fields []byte `json:"-"`
}

// Tail returns the next stored events after seq, and waits until there is one.
// The first is not seq+1 if retention has dropped that.
func (j *Journal) Tail(ctx context.Context, after uint64) ([]Record, error) {
	s := j.newSubscription(Filter{})
	j.mu.Lock()
	j.subscribers[s] = struct{}{}
	j.mu.Unlock()
	defer s.Close()
	for {
		entries, err := j.read(after)
		if err != nil {
			return nil, err
		} else if len(entries) > 0 {
			records := make([]Record, len(entries))
			for i, en := range entries {
				_, fields, _ := bytes.Cut(en.body, []byte(","))
				records[i] = Record{Subject: en.Subject, Seq: en.seq, Type: en.Type, Fields: fields}
			}
			return records, nil
		}
		if err := s.sleep(ctx); err != nil {
			return nil, err
		}
	}
}
