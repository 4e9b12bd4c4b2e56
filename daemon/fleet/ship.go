package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

const (
	maxParcel = 256 << 10
	// parcelOverhead is room for a message's headers and its manifest.
	parcelOverhead = 1024
	// saveInterval paces the storing of how far the journal has been shipped.
	saveInterval = 10 * time.Second
)

// ship copies the journal to the stream, a parcel at a time, until something fails.
//
// The server takes a parcel only if the node's last is the one that it follows.
// So none is stored twice or out of order, however late a repeat comes, which
// JetStream's own window for duplicates would not see to.
func (f *Fleet) ship(ctx context.Context, s *stores) error {
	self, err := f.findPlace(ctx, s)
	if err != nil {
		return err
	}
	f.self.set(self)
	saved, savedAt := selfRecord{}, time.Time{}
	save := func() {
		if self != saved && f.self.save(events.Ordinary) == nil { // the stream knows it too
			saved = self
		}
		savedAt = time.Now()
	}
	defer save()
	for {
		if time.Since(savedAt) >= saveInterval {
			save()
		}
		records, err := f.nextRecords(ctx, self.Shipped, self != saved)
		for err == nil && len(records) > 0 {
			var shipped int
			var parcel uint64
			if shipped, parcel, err = f.shipParcel(ctx, self.ID, self.Parcel, records); err == nil {
				self.Shipped, self.Parcel, records = records[shipped-1].Seq, parcel, records[shipped:]
				f.self.set(self)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot copy the journal: %w", err)
		}
	}
}

// findPlace returns how far the stream has the journal.
func (f *Fleet) findPlace(ctx context.Context, s *stores) (self selfRecord, err error) {
	if self = f.self.get(); self.Epoch != s.epoch {
		self.Epoch, self.Shipped, self.Base = s.epoch, 0, 0
	}
	stream, err := f.js.Stream(ctx, f.storeName("events"))
	if err != nil {
		return self, err
	}
	last, err := stream.GetLastMsgForSubject(ctx, f.subject("events", self.ID))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		if self.Parcel >= stream.CachedInfo().State.FirstSeq { // it was lost with the stream's end, and has not aged out
			self.Shipped = self.Base
		}
		self.Parcel = 0
		return self, nil
	} else if err != nil {
		return self, err
	}
	m, _, err := parseParcel(last.Data)
	if self.Shipped, self.Parcel = m.Last, last.Sequence; m.Last > f.options.Journal.Seq() {
		f.options.Log.Warn("the data directory has gone back in time, so the fleet gets its events from now on as a new node's")
		self.ID, self.Base = ulid.Make().String(), f.options.Journal.Seq()
		self.Shipped, self.Parcel = self.Base, 0
		f.self.set(self)
		f.Redescribe(ctx)
		return self, f.self.save(events.Fact)
	}
	return self, err
}

// nextRecords waits for events to ship, or if brief is set until it is time to save.
func (f *Fleet) nextRecords(ctx context.Context, after uint64, brief bool) ([]events.Record, error) {
	waiting := ctx
	if brief {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, saveInterval)
		defer cancel()
	}
	records, err := f.options.Journal.Tail(waiting, after)
	if waiting.Err() != nil {
		return nil, ctx.Err()
	} else if err == nil && records[0].Seq > after+1 { // the node was away for longer than its retention
		records = slices.Insert(records, 0, events.Record{Seq: records[0].Seq - 1, Type: wire.EventGap})
	}
	return records, err
}

// shipParcel ships the first of some records, and returns how many, and the parcel's seq.
func (f *Fleet) shipParcel(ctx context.Context, id string, previous uint64, records []events.Record) (shipped int, seq uint64, err error) {
	room := max(min(int(f.link.MaxPayload()), maxParcel)-parcelOverhead, 1)
	m := manifest{Node: f.options.Node}
	var lines []byte
	for _, r := range records[:min(len(records), parcelEvents)] {
		longer := appendRecord(lines, r)
		if len(longer) > room && shipped > 0 {
			break
		}
		lines, m.Last, shipped = longer, r.Seq, shipped+1
	}
	if len(lines) > room {
		// Parts that no parcel comes to name are never read, so these need no guard.
		for part := range slices.Chunk(lines, room) {
			ack, err := f.js.Publish(ctx, f.subject("parts", id), encodePart(m.LastPart, part))
			if err != nil {
				return 0, 0, err
			}
			m.LastPart = ack.Sequence
		}
		lines = nil
	}
	ack, err := f.js.Publish(ctx, f.subject("events", id), m.encode(lines), jetstream.WithExpectLastSequencePerSubject(previous))
	if err != nil {
		return 0, 0, err
	}
	return shipped, ack.Sequence, nil
}

// Unshipped returns how many of the journal's events the fleet has yet to get.
func (f *Fleet) Unshipped() uint64 {
	shipped := f.self.get().Shipped
	return max(f.options.Journal.Seq(), shipped) - shipped
}
