//go:build linux

package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

// traffic is the callers and subscribers of a soak.
type traffic struct {
	subject
	fail    context.CancelCauseFunc
	workers sync.WaitGroup
	// over is set once every agent has finished.
	over atomic.Bool
	// finished counts ends as callers saw them, and heard as each subscriber did.
	finished atomic.Int64
	heard    [2]atomic.Int64
}

// run starts each kind of scenario in turn, on a connection of its own.
func (t *traffic) run(ctx context.Context, rate int, length time.Duration) {
	defer t.over.Store(true)
	var living sync.WaitGroup
	defer living.Wait()
	living.Go(func() {
		if err := t.resident.keepBusy(ctx, t.daemon, length); err != nil {
			t.fail(fmt.Errorf("the resident agent: %w", err))
		}
	})
	// A daemon that falls behind is given less, so that the backlog is not taken for a leak.
	room := make(chan struct{}, rate)
	pace := time.Tick(time.Second / time.Duration(rate))
	for n, began := 0, time.Now(); time.Since(began) < length && ctx.Err() == nil; n++ {
		<-pace
		room <- struct{}{}
		living.Go(func() {
			defer func() { <-room }()
			l := scenarios[n%len(scenarios)]
			if err := l.live(ctx, t.daemon); err != nil {
				t.fail(fmt.Errorf("an agent that %s: %w", l.title, err))
			}
			t.finished.Add(1)
		})
	}
}

// subscribe starts a subscriber that stays, and one that keeps reconnecting from its cursor.
func (t *traffic) subscribe(ctx context.Context) error {
	page, err := acpd.Call[wire.PageInfo](t.daemon.Conn, "list", wire.Empty{})
	if err != nil {
		return err
	}
	for i, batches := range []int{math.MaxInt, 50} {
		t.workers.Go(func() {
			for seq := page.Seq; ctx.Err() == nil; {
				if err := t.listen(ctx, &seq, batches, &t.heard[i]); err != nil {
					t.fail(fmt.Errorf("a subscriber: %w", err))
				}
			}
		})
	}
	return nil
}

// listen reads that many batches after seq, and counts the agents that end.
func (t *traffic) listen(ctx context.Context, seq *uint64, batches int, ends *atomic.Int64) error {
	conn, err := t.daemon.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := acpd.Call[wire.Subscription](conn, "subscribe", wire.SubscribeParams{AfterSeq: seq, Batch: true}); err != nil {
		return err
	}
	for range batches {
		frame, err := conn.Next()
		if err != nil {
			return err
		}
		var batch struct{ Params wire.EventBatch }
		if err := json.Unmarshal(frame, &batch); err != nil {
			return err
		}
		for _, e := range batch.Params.Events {
			if e.Seq == 0 {
				continue
			} else if e.Seq != *seq+1 {
				return fmt.Errorf("event %d came after %d", e.Seq, *seq)
			}
			if *seq = e.Seq; e.StateChange != nil && e.NewState.Final() {
				ends.Add(1)
			}
		}
	}
	return nil
}

// settle waits until the traffic is over, and checks that it left nothing.
func (t *traffic) settle(ctx context.Context) error {
	if err := testbed.Until(ctx, "the traffic is over", func() (bool, error) { return t.over.Load(), nil }); err != nil {
		return err
	}
	if err := stop(t.daemon.Conn, t.resident.AgentRef); err != nil {
		return err
	}
	t.finished.Add(1)
	err := testbed.Until(ctx, "each subscriber has heard of every agent's end", func() (bool, error) {
		return t.heard[0].Load() == t.finished.Load() && t.heard[1].Load() == t.finished.Load(), nil
	})
	if err != nil {
		return err
	}
	// What a shim had orphaned would be our child.
	return testbed.Until(ctx, "only the daemon is left", func() (bool, error) {
		return len(testbed.Children(t.daemon.PID())) == 0 && len(testbed.Children(os.Getpid())) == 1, nil
	})
}
