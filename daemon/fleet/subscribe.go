package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/rpc"
)

const (
	// readAhead bounds what a stalled subscriber holds.
	readAhead = 2 * maxParcel
	// A reader whose server has fallen silent is replaced after two of these.
	readerHeartbeat = time.Second
	readerExpiry    = 30 * time.Second
)

// lastOf returns the highest seq that an event in a message, or before it, can have.
func lastOf(message uint64) uint64 {
	if message == 0 {
		return 0
	}
	return (message+1)*parcelEvents - 1
}

// openStream returns the stream, and notes where it ends.
func (f *Fleet) openStream(ctx context.Context) (jetstream.Stream, error) {
	if _, err := f.opened(); err != nil {
		return nil, err
	}
	stream, err := f.js.Stream(ctx, f.storeName("events"))
	if err != nil {
		return nil, f.unavailable(false, err)
	} else if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == "" { // a copy has answered, and may be behind
		return nil, f.unavailable(false, errors.New("the stream has no leader"))
	}
	f.lastSeq.Store(lastOf(stream.CachedInfo().State.LastSeq))
	return stream, nil
}

// Seq returns where the fleet's events end, or without NATS where they last did.
func (f *Fleet) Seq(ctx context.Context) uint64 {
	_, _ = f.openStream(ctx)
	return f.lastSeq.Load()
}

// Subscribe opens the fleet's events after a seq, or with nil from the present.
// The subscription waits out any time without NATS.
func (f *Fleet) Subscribe(ctx context.Context, filter events.Filter, after *uint64) (rpc.Source, error) {
	stream, err := f.openStream(ctx)
	if err != nil {
		return nil, err
	}
	state := stream.CachedInfo().State
	last := lastOf(state.LastSeq)
	s := &subscription{fleet: f, filter: filter, start: wire.Subscription{Seq: last, Since: time.Now().UTC()}}
	if after != nil && *after > last {
		return nil, wire.Errorf(wire.CodeConflict,
			"after_seq %d is past the fleet's last event, %d: it comes from elsewhere, or NATS has lost its data; list again and subscribe from there", *after, last)
	} else if after != nil {
		s.start.Seq, s.start.Since = *after, time.Unix(0, 0).UTC()
		if *after == last && last > 0 {
			s.start.Since = state.LastTime.UTC()
		} else if m, err := stream.GetMsg(ctx, *after/parcelEvents); err == nil {
			s.start.Since = m.Time.UTC()
		}
	}
	s.seq, s.epoch, s.newest = s.start.Seq, stream.CachedInfo().Config.Description, landmark{state.LastSeq, state.LastTime}
	return s, nil
}

// A subscription is a position in the stream.
type subscription struct {
	fleet  *Fleet
	filter events.Filter
	start  wire.Subscription
	epoch  string

	seq   uint64
	batch events.Batch

	newest landmark
	// shortSince is when the stream was first seen to end before newest, if it still does.
	shortSince time.Time
}

// A landmark is a message that the stream has had.
type landmark struct {
	number uint64
	stored time.Time
}

var errStreamLost = finalError{wire.Errorf(wire.CodeConflict, "NATS has lost the fleet's events: list again and subscribe from there")}

// checkSame fails unless the stream has gone on from what was read. One that has
// lost its end, as in a power cut, gives the same numbers to other events.
func (s *subscription) checkSame(ctx context.Context, stream jetstream.Stream) error {
	info := stream.CachedInfo()
	if info.Config.Description != s.epoch {
		return errStreamLost
	} else if info.State.LastSeq < s.newest.number {
		if s.shortSince = cmp.Or(s.shortSince, time.Now()); time.Since(s.shortSince) > storeTimeout {
			return errStreamLost
		}
		return errors.New("a new leader may still be catching up")
	}
	if s.shortSince = (time.Time{}); s.newest.number < max(info.State.FirstSeq, 1) {
		return nil
	}
	m, err := stream.GetMsg(ctx, s.newest.number)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err == nil && !m.Time.Equal(s.newest.stored) {
		return errStreamLost
	}
	return err
}

// A finalError is one that another try would not cure.
type finalError struct{ error }

func (s *subscription) Start() wire.Subscription { return s.start }

func (s *subscription) Close() {}

func (s *subscription) Run(ctx context.Context, sink events.Sink) error {
	for {
		connected, release := s.fleet.link.await(ctx)
		err := s.read(connected, sink)
		release()
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		select {
		case <-time.After(minPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// read sends events through one consumer. It makes that itself, because the
// library's ordered consumer retries for as long as it likes, whatever the context.
func (s *subscription) read(ctx context.Context, sink events.Sink) error {
	stream, err := s.fleet.openStream(ctx)
	if err != nil {
		s.shortSince = time.Time{}
		return err
	} else if err := s.checkSame(ctx, stream); err != nil {
		return err
	}
	if first := stream.CachedInfo().State.FirstSeq; first > s.nextMessage() {
		s.addGap(lastOf(first - 1))
	}
	if err := s.flush(sink); err != nil { // no event may ever follow
		return err
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.nextMessage(),
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: readerExpiry,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(
		jetstream.PullMaxBytes(readAhead), jetstream.PullHeartbeat(readerHeartbeat), jetstream.WithMessagesErrOnMissingHeartbeat(true))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for delivered := uint64(1); ; delivered++ {
		m, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		about, err := m.Metadata()
		if err != nil {
			return err
		} else if about.Sequence.Consumer != delivered {
			return errors.New("a message was lost on its way")
		}
		if about.Sequence.Stream > s.newest.number {
			s.newest = landmark{about.Sequence.Stream, about.Timestamp}
		}
		if err := s.take(ctx, stream, about.Sequence.Stream, m); err != nil {
			return err
		}
		if about.NumPending == 0 || s.batch.Full() {
			if err := s.flush(sink); err != nil {
				return err
			}
		}
	}
}

func (s *subscription) flush(sink events.Sink) error {
	defer s.batch.Reset()
	if len(s.batch.Joined()) == 0 {
		return nil
	} else if err := sink(&s.batch); err != nil {
		return finalError{err}
	}
	return nil
}

// nextMessage returns the first message that may have an event after seq.
func (s *subscription) nextMessage() uint64 { return max((s.seq+1)/parcelEvents, 1) }

// take adds a message's events to the batch.
func (s *subscription) take(ctx context.Context, stream jetstream.Stream, number uint64, message jetstream.Msg) error {
	if number > s.nextMessage() {
		s.addGap(lastOf(number - 1))
	}
	if !strings.HasPrefix(message.Subject(), s.fleet.subject("events", "")) {
		s.seq = lastOf(number)
		return nil
	}
	m, lines, err := parseParcel(message.Data())
	pieces := [][]byte{lines}
	for seq := m.LastPart; seq != 0 && err == nil; pieces = append(pieces, lines) {
		var part *jetstream.RawStreamMsg
		if part, err = stream.GetMsg(ctx, seq); err == nil {
			seq, lines, err = parsePart(seq, part.Data)
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
	}
	if slices.Reverse(pieces); err != nil || s.addEvents(lastOf(number), m.Node, slices.Concat(pieces...)) != nil {
		s.addGap(lastOf(number))
	}
	s.seq = lastOf(number)
	return nil
}

func (s *subscription) addEvents(last uint64, node string, lines []byte) (err error) {
	count := uint64(bytes.Count(lines, []byte{'\n'}) / 2)
	if count > parcelEvents {
		return errors.New("damaged parcel")
	}
	quoted, _ := json.Marshal(node) // a string always encodes
	var place []byte
	for seq := last + 1 - count; seq <= last; seq++ {
		var r events.Record
		if r, lines, err = cutRecord(lines); err != nil {
			return err
		} else if seq <= s.seq {
			continue
		}
		s.seq, place = seq, appendPlace(place[:0], seq, quoted, r.Seq)
		if r.Type == wire.EventGap {
			s.batch.Add(place, gapFields(seq, seq))
		} else if s.filter.Selects(&r) {
			s.batch.Add(place, r.Fields)
		}
	}
	return nil
}

// addGap says that the stream no longer has the events up to a seq.
func (s *subscription) addGap(through uint64) {
	s.batch.Add([]byte("{"), gapFields(s.seq+1, through))
	s.seq = through
}

func gapFields(from, to uint64) []byte {
	return fmt.Appendf(nil, `"type":"Gap","time":%q,"from":%d,"to":%d}`, time.Now().UTC().Format(time.RFC3339Nano), from, to)
}
