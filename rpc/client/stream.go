package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/config/wire"
)

// Stream is a sequence of events that resumes by itself after a broken
// connection or a restart of the daemon. Each event comes once and in order, or
// a Gap event names what the daemon no longer keeps.
//
// A Stream has a connection of its own, and reads from it only when asked for
// an event. A slow reader therefore holds one batch in memory and delays nobody.
//
// One goroutine at a time may read a Stream. Any may Close it.
type Stream struct {
	client *Client

	// closed is done once the Stream or its Client is closed.
	closed context.Context
	close  context.CancelFunc

	// unread is what is left of batch. It belongs to the reader.
	unread []wire.Event

	// mu orders the start of a read against Close, which waits for reading.
	mu           sync.Mutex
	reading      sync.WaitGroup
	shutDownOnce sync.Once

	// These belong to the reader, until Close has waited for it.
	socket  *websocket.Conn // nil between connections
	cursor  cursor          // just past batch
	message bytes.Buffer
	packed  []wire.Event // batch as the daemon sent it
	batch   []wire.Event
	err     error // what ended the stream
}

// Subscribe opens a stream of the events that p selects. What happens after it
// returns will be in the stream. The context bounds only the opening, and the
// caller must Close the Stream.
func (c *Client) Subscribe(ctx context.Context, p wire.SubscribeParams) (*Stream, error) {
	return c.openStream(ctx, newEventCursor(p))
}

// Follow opens a stream of an agent's log, which ends with an End event once
// the agent has finished. The context bounds only the opening, and the caller
// must Close the Stream.
func (c *Client) Follow(ctx context.Context, p wire.LogsParams) (*Stream, error) {
	return c.openStream(ctx, newLogCursor(p))
}

// FollowRun opens a stream of a run's events, from its first to the RunChange that makes it final.
// The context bounds only the opening, and the caller must Close the Stream.
func (c *Client) FollowRun(ctx context.Context, run wire.Run) (*Stream, error) {
	return c.openStream(ctx, runCursor{newEventCursor(wire.SubscribeParams{RunID: run.RunID, AfterSeq: &run.AfterSeq})})
}

func (c *Client) openStream(ctx context.Context, at cursor) (*Stream, error) {
	s := &Stream{client: c, cursor: at}
	s.closed, s.close = context.WithCancel(c.closed)
	c.mu.Lock()
	c.streams[s] = struct{}{}
	c.mu.Unlock()

	if err := s.useSocket(ctx, s.connect); err != nil {
		s.shutDown()
		return nil, err
	}
	return s, nil
}

// Next waits for the next event. After an End event, or the last event of a run, it returns [io.EOF].
//
// When ctx ends first, Next returns its error and may be called again, with nothing lost. It may also
// be called again after [ErrNoDaemon], and after the error that another node is unavailable. Any other
// error is final.
func (s *Stream) Next(ctx context.Context) (wire.Event, error) {
	if len(s.unread) == 0 {
		if err := s.useSocket(ctx, s.fill); err != nil {
			return wire.Event{}, err
		}
	}
	e := s.unread[0]
	s.unread = s.unread[1:]
	return e, nil
}

// All yields what Next returns, up to and including the first error other than
// [io.EOF].
func (s *Stream) All(ctx context.Context) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		for {
			e, err := s.Next(ctx)
			if errors.Is(err, io.EOF) || !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Buffered returns how many events Next can return without waiting. A reader
// that buffers its output should flush it at zero.
func (s *Stream) Buffered() int { return len(s.unread) }

// Close ends the subscription. Once the buffered events are read, Next returns
// [ErrClosed].
func (s *Stream) Close() error {
	s.shutDown()
	return nil
}

func (s *Stream) shutDown() {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	s.reading.Wait()
	s.shutDownOnce.Do(s.disconnect)

	s.client.mu.Lock()
	delete(s.client.streams, s)
	s.client.mu.Unlock()
}

// beginRead notes that the socket is in use, unless the stream has ended.
func (s *Stream) beginRead() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.err != nil:
		return s.err
	case s.closed.Err() != nil:
		return ErrClosed
	}
	s.reading.Add(1)
	return nil
}

// useSocket runs f with a context that Close interrupts, and remembers an error that is final.
func (s *Stream) useSocket(ctx context.Context, f func(context.Context) error) error {
	if err := s.beginRead(); err != nil {
		return err
	}
	defer s.reading.Done()
	ctx, release := withClose(ctx, s.closed)
	defer release()

	err := f(ctx)
	if err == nil {
		return nil
	}
	s.disconnect()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !errors.Is(err, ErrNoDaemon) && !nodeAway(err) {
		s.err = err
	}
	return err
}

// fill waits for a batch of events.
func (s *Stream) fill(ctx context.Context) error {
	var pause backoff
	for len(s.unread) == 0 {
		if s.socket == nil {
			if err := s.resume(ctx); err != nil {
				return err
			}
		}
		err := s.readBatch(ctx)
		if errors.Is(err, errBroken) {
			s.disconnect()
			err = pause.wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) readBatch(ctx context.Context) error {
	message, err := s.readMessage(ctx)
	if err != nil {
		return err
	}
	s.packed, err = decodeEvents(message, s.packed[:0])
	if err != nil {
		return fmt.Errorf("cannot decode the daemon's events: %w", err)
	}
	s.batch = appendUnpacked(s.batch[:0], s.packed)
	s.unread = s.batch
	for i := range s.batch {
		s.cursor.advance(&s.batch[i])
		if s.cursor.endsAt(&s.batch[i]) {
			s.unread = s.batch[:i+1]
			s.err = io.EOF
			s.disconnect()
			break
		}
	}
	return nil
}

// readMessage returns the next message, which is valid until the next call.
func (s *Stream) readMessage(ctx context.Context) ([]byte, error) {
	s.message.Reset()
	_, r, err := s.socket.Reader(ctx)
	if err == nil {
		_, err = s.message.ReadFrom(r)
	}
	if err != nil {
		return nil, socketError(err)
	}
	return s.message.Bytes(), nil
}

// resume reconnects a stream that has been open. Unlike connect, it also waits for a node that is away.
func (s *Stream) resume(ctx context.Context) error {
	err := s.connect(ctx)
	if nodeAway(err) {
		return s.client.awaitNode(ctx, time.Time{}, err, s.connect)
	}
	return err
}

// connect subscribes at the cursor, waiting for the daemon if it is away.
func (s *Stream) connect(ctx context.Context) (err error) {
	ctx, cancel := s.client.dialer.limitWait(ctx, time.Time{})
	defer cancel()
	var pause backoff
	for {
		s.socket, err = s.client.dialer.redial(ctx)
		if err != nil {
			return err
		}
		err = s.subscribe(ctx)
		if nodeAway(err) {
			s.disconnect()
			return err
		}
		gone := errors.Is(err, errBroken) || (wire.CodeOf(err) == wire.CodeUnavailable && s.closesSoon(ctx))
		if !gone {
			return err
		}
		s.disconnect()
		if err := pause.wait(ctx); err != nil {
			return err
		}
	}
}

func (s *Stream) closesSoon(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	_, err := s.readMessage(ctx)
	return err != nil && ctx.Err() == nil
}

// subscribe opens the connection's only subscription.
func (s *Stream) subscribe(ctx context.Context) error {
	method, params := s.cursor.request()
	err := s.request(ctx, method, params)
	logs, follows := params.(wire.LogsParams)
	if follows && wire.CodeOf(err) == wire.CodeInvalidParams {
		// The daemon, or the agent's node, may be of a release that has no blocks.
		logs.Blocks = false
		return s.request(ctx, method, logs)
	}
	return err
}

// request makes a call that opens a subscription. The daemon sends the reply ahead of any event.
func (s *Stream) request(ctx context.Context, method string, params any) error {
	message, err := encodeRequest(1, method, params)
	if err != nil {
		return err
	}
	if err := s.socket.Write(ctx, websocket.MessageText, message); err != nil {
		return socketError(err)
	}
	message, err = s.readMessage(ctx)
	if err != nil {
		return err
	}
	r, err := decodeReply(message)
	if err != nil {
		return err
	}
	if r.Error != nil {
		return r.Error
	}
	var opened wire.Subscription
	if err := decodeResult(method, r.Result, &opened); err != nil {
		return err
	}
	s.cursor.opened(opened)
	return nil
}

func (s *Stream) disconnect() {
	if s.socket != nil {
		_ = s.socket.CloseNow() // it fails only when it is closed already
		s.socket = nil
	}
}
