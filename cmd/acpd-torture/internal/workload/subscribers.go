//go:build linux

package workload

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A subscriberGroup is the subscribers to every event, from the first.
type subscriberGroup struct {
	sync.WaitGroup
	members []*subscriber
	dismiss context.CancelFunc
	// calm has them read as fast as they can.
	calm atomic.Bool
}

// A subscriber holds a cursor, which it resumes from whenever it loses its connection.
type subscriber struct {
	*Workload
	history.Subscriber
	client *api.Client
	// principal is that of the client's token. It is empty for the owner.
	principal string
	cursor    api.Params
	// reached is the last seq received.
	reached atomic.Uint64
}

func (m *Workload) startSubscribers(ctx context.Context) *subscriberGroup {
	a := new(subscriberGroup)
	ctx, a.dismiss = context.WithCancel(ctx)
	join := func(name string, client *api.Client, batch bool, misbehave func(chooser) error) {
		s := &subscriber{Workload: m, client: client, cursor: api.Params{AfterSeq: new(uint64), AfterLines: map[string]uint64{}, Batch: batch}}
		s.Name, a.members = "the "+name+" subscriber", append(a.members, s)
		m.record(func(h *history.History) { h.Subscribers = append(h.Subscribers, &s.Subscriber) })
		d := m.chooserFor(name)
		a.Go(func() {
			for sleep(ctx, retryDelay) {
				_ = s.listen(ctx, "subscribe", func(e api.Event) error { // however it ends, it is resumed
					s.take(e)
					if a.calm.Load() {
						return nil
					}
					return misbehave(d)
				})
				m.count(subscriberResumed)
			}
		})
	}
	join("steady", m.unix, false, func(chooser) error { return nil })
	join("slow", m.unix, true, func(d chooser) error {
		if d.oneIn(1500) {
			m.count(subscriberStalled)
			sleep(ctx, d.upTo(2*time.Second))
		}
		return nil
	})
	join("vanishing", m.tcp, true, func(d chooser) error {
		if d.oneIn(400) {
			m.count(subscriberVanished)
			return errHungUp
		}
		return nil
	})
	return a
}

// catchUp waits until every member has the event last, and then ends them.
func (a *subscriberGroup) catchUp(ctx context.Context, last uint64) {
	defer a.Wait()
	defer a.dismiss()
	for _, s := range a.members {
		// Patience is for each step forward, since a subscriber may be far behind.
		for err := error(nil); err == nil && s.reached.Load() < last; {
			before := s.reached.Load()
			err = s.retry(ctx, s.Name+" catching up", func(context.Context) error {
				if s.reached.Load() == before {
					return errNotYet
				}
				return nil
			})
		}
	}
}

// listen subscribes from the cursor, and passes events to take until something fails.
func (s *subscriber) listen(ctx context.Context, method string, take func(api.Event) error) error {
	socket, err := s.client.Connect(ctx, "/rpc")
	if err != nil {
		return err
	}
	defer socket.Close()
	var start struct{ Since time.Time }
	began := time.Now()
	if err := socket.Call(ctx, method, s.cursor, &start); err != nil {
		return s.noteRefusalOf(s.principal, method, began, err)
	}
	if method == "subscribe" && s.cursor.Since.IsZero() {
		s.cursor.Since = start.Since
	}
	for {
		events, err := socket.Events(ctx)
		for i := 0; i < len(events) && err == nil; i++ {
			err = take(events[i])
		}
		if err != nil {
			return err
		}
	}
}

// take notes an event, and moves the cursor past it.
func (s *subscriber) take(e api.Event) {
	e.AgentID = unique.Make(e.AgentID).Value()
	r := history.ReceiptFor(e)
	s.Receipts = append(s.Receipts, r)
	switch {
	case s.cursor.Follow:
		*s.cursor.After = max(r.Line, r.GapTo)
	case r.AgentID != "":
		s.cursor.AfterLines[r.AgentID] = max(r.Line, r.GapTo)
	default:
		*s.cursor.AfterSeq = max(r.Seq, r.GapTo)
		s.reached.Store(*s.cursor.AfterSeq)
		if e.Type == api.Removed {
			delete(s.cursor.AfterLines, e.AgentID)
		}
	}
}

var errComplete = errors.New("all has arrived")

// listenUntil resumes a subscription until take returns errComplete. Patience is for each step forward.
func (s *subscriber) listenUntil(ctx context.Context, method string, take func(api.Event) error) (err error) {
	for complete := false; err == nil && !complete; {
		err = s.retry(ctx, s.Name, func(ctx context.Context) error {
			advanced := false
			err := s.listen(ctx, method, func(e api.Event) error {
				advanced = true
				return take(e)
			})
			complete = errors.Is(err, errComplete)
			if advanced {
				return nil
			}
			return err
		})
	}
	return err
}

// follow reads an agent's log as it is printed, until the agent has finished.
func (c *caller) follow(ctx context.Context, id string) {
	from := api.Params{AgentID: id, After: new(uint64), Follow: true, Batch: c.oneIn(2), Blocks: c.oneIn(2)}
	s := &subscriber{Workload: c.Workload, client: c.transport.client, cursor: from}
	s.Name, s.AgentID = "the follower of "+id, id
	err := s.listenUntil(ctx, "logs", func(e api.Event) error {
		if e.Type == api.End {
			return errComplete
		}
		s.take(e)
		return nil
	})
	if err == nil {
		c.count(logFollowed)
		c.record(func(h *history.History) { h.Subscribers = append(h.Subscribers, &s.Subscriber) })
	}
}
