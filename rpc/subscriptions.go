package rpc

import (
	"cmp"
	"context"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

func subscribe(c *call, p wire.SubscribeParams) (wire.Subscription, error) {
	for i, name := range p.Types {
		if name == wire.ProgressAlias {
			p.Types[i] = wire.EventProgressUpdate
		}
	}
	if err := config.OneOf("types", wire.EventTypes(), p.Types...); err != nil {
		return wire.Subscription{}, err
	}
	fleetWide := p.Fleet && c.Fleet != nil
	if p.RunID != "" && !fleetWide {
		if err := c.Turns.CheckRun(p.RunID, c.scope()); err != nil {
			return wire.Subscription{}, err
		}
	}
	filter := events.Filter{RunID: p.RunID, Labels: p.Labels, Types: slices.Compact(slices.Sorted(slices.Values(p.Types)))}
	if c.agent != nil {
		filter.AgentID = c.agent.ID()
	}
	if !c.caller.SeesAll() {
		filter.Owner = c.caller.Name
	}
	return c.stream(p.Batch, func() (Source, error) {
		if fleetWide {
			return c.subscribeToFleet(p, filter)
		}
		return c.Journal.Subscribe(filter, events.Cursor{Seq: p.AfterSeq, Lines: p.AfterLines, Since: clampTime(p.Since)})
	})
}

// A logsResult is a page or, with follow, a subscription.
type logsResult struct {
	*events.LogPage
	*wire.Subscription
}

func logs(c *call, p wire.LogsParams) (result logsResult, err error) {
	switch {
	case p.Tail != nil && *p.Tail < 0:
		return result, invalidParams("tail must not be negative: for every line, use after: 0")
	case p.Follow && p.Before != nil:
		return result, invalidParams("follow cannot be used with before")
	case p.Tail != nil:
		p.Limit = cmp.Or(p.Limit, *p.Tail)
	}
	if p.Limit, err = pageLimit(p.Limit); err != nil {
		return result, err
	}
	if err := config.OneOf("level", wire.Levels(), cmp.Or(p.Level, wire.LevelDebug)); err != nil {
		return result, err
	}
	p.Since = clampTime(p.Since)
	feed, err := c.agent.Feed()
	if err != nil {
		return result, err
	}
	if p.Follow {
		following, err := c.stream(p.Batch, func() (Source, error) { return feed.Follow(p) })
		return logsResult{Subscription: &following}, err
	}
	page, err := feed.Page(p)
	return logsResult{LogPage: &page}, err
}

// A Source is an open subscription, such as an [events.Subscription]. It must be closed.
type Source interface {
	Start() wire.Subscription
	Run(context.Context, events.Sink) error
	Close()
}

// A stream is a subscription that is being sent on a connection.
type stream struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// stream opens a subscription, and sends its events once the call has been answered.
func (c *call) stream(batched bool, open func() (Source, error)) (wire.Subscription, error) {
	conn, id := c.conn, ulid.Make().String()
	if conn.sink == nil {
		return wire.Subscription{}, invalidParams("a POST cannot carry events: subscribe over WebSocket")
	}
	ctx, cancel := context.WithCancel(conn.ctx)
	s := &stream{cancel: cancel, done: make(chan struct{})}
	end := func() {
		conn.removeStream(id)
		cancel()
		close(s.done)
	}
	var subscription Source
	err := conn.addStream(id, s)
	if err == nil {
		subscription, err = open()
	}
	if err != nil {
		end()
		return wire.Subscription{}, err
	}
	answered := make(chan struct{})
	c.afterReply = func() { close(answered) }
	conn.work.Go(func() {
		defer end()
		defer subscription.Close()
		select {
		case <-answered:
		case <-ctx.Done():
			return
		}
		if err := subscription.Run(ctx, conn.sink(ctx, id, batched)); err != nil && ctx.Err() == nil {
			conn.end(err) // a subscription must not just fall silent; the client can resume it
		}
	})
	start := subscription.Start()
	start.Subscription = id
	return start, nil
}

// eventSink frames events, which are already encoded, as notifications. It goes
// round jsonrpc2, whose Notify would decode and encode each again.
func eventSink(ctx context.Context, id string, batched bool, push func(parts ...[]byte) error) events.Sink {
	if batched {
		head := []byte(`{"jsonrpc":"2.0","method":"events","params":{"subscription":"` + id + `","events":[`)
		return func(b *events.Batch) error { return push(head, b.Joined(), []byte("]}}")) }
	}
	head := []byte(`{"jsonrpc":"2.0","method":"event","params":{"subscription":"` + id + `",`)
	return func(b *events.Batch) error {
		for event := range b.All() {
			if err := cmp.Or(ctx.Err(), push(head, event[len("{"):], []byte("}"))); err != nil {
				return err
			}
		}
		return nil
	}
}

func unsubscribe(c *call, p wire.UnsubscribeParams) (wire.Empty, error) {
	s := c.conn.removeStream(p.Subscription)
	if s == nil {
		return wire.Empty{}, wire.Errorf(wire.CodeNotFound, "this connection has no subscription %.64q: it may have ended already", p.Subscription)
	}
	s.cancel()
	<-s.done // so that no event follows the reply
	return wire.Empty{}, nil
}

func (c *conn) addStream(id string, s *stream) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.streams) >= maxSubscriptions {
		return wire.Errorf(wire.CodeLimitExceeded, "a connection may have %d subscriptions: unsubscribe from one, or open another connection", maxSubscriptions)
	}
	c.streams[id] = s
	return nil
}

func (c *conn) removeStream(id string) *stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.streams[id]
	delete(c.streams, id)
	return s
}
