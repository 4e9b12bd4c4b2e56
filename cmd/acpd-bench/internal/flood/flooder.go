//go:build linux

package flood

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

const (
	// pipelines is how many connections carry a flood of calls.
	pipelines = 8
	// workers is how many dial or follow at once.
	workers = 32
	// maxRise ends the opening of connections with no token before the daemon drops the first.
	maxRise = 6 * time.Second
)

// A flooder is the caller who takes all that it can.
type flooder struct {
	caller
	Sizes
	provider *gateway.Provider
	workers  sync.WaitGroup
	achieved atomic.Int64
	failed   atomic.Pointer[error]
	// settle, if a kind of flood sets it, checks what that has left behind.
	settle func(ctx context.Context, owner *acpd.Conn) error
}

// repeat runs step in the background until the flood ends.
func (f *flooder) repeat(ctx context.Context, step func() error) {
	f.workers.Go(func() {
		for ctx.Err() == nil {
			if err := step(); err != nil && ctx.Err() == nil {
				f.failed.CompareAndSwap(nil, &err)
				return
			}
		}
	})
}

// failure says why the flood gave out early, which would have made the stops look good.
func (f *flooder) failure() error {
	if err := f.failed.Load(); err != nil {
		return fmt.Errorf("the flood gave out: %w", *err)
	}
	return nil
}

// pipeline keeps InFlight copies of a call unanswered on each of some connections.
func (f *flooder) pipeline(ctx context.Context, connections int, request []byte) error {
	limited := fmt.Appendf(nil, `"code":%d`, wire.CodeLimitExceeded)
	for range connections {
		conn, err := f.dial(ctx)
		if err != nil {
			return err
		}
		window := make(chan struct{}, f.InFlight)
		f.repeat(ctx, func() error {
			select {
			case window <- struct{}{}:
				return conn.Send(request)
			case <-ctx.Done():
				return nil
			}
		})
		f.repeat(ctx, func() error {
			answer, err := conn.Next()
			if err != nil {
				return err
			}
			<-window
			if bytes.Contains(answer, []byte(`"result"`)) {
				f.achieved.Add(1)
			} else if !bytes.Contains(answer, limited) {
				return fmt.Errorf("%s", answer)
			}
			return nil
		})
	}
	return nil
}

// hold opens connections until it has Held or is refused, and leaves them open.
func (f *flooder) hold(ctx context.Context, token string) error {
	var tried atomic.Int64
	began := time.Now()
	refusal := testbed.Together(workers, func(int) error {
		for tried.Add(1) <= int64(f.Held) && (token != "" || time.Since(began) < maxRise) {
			if _, err := f.address.Dial(ctx, token); err != nil {
				return err
			}
			f.achieved.Add(1)
		}
		return nil
	})
	if f.achieved.Load() == 0 {
		return refusal
	}
	return nil
}

// churn dials over and over. A refusal is as much work for the daemon as a welcome.
func (f *flooder) churn(ctx context.Context, token string) error {
	for range workers {
		f.repeat(ctx, func() error {
			conn, err := f.address.Dial(ctx, token)
			if err == nil {
				conn.Close()
			} else if unanswered := new(net.OpError); errors.As(err, &unanswered) {
				return nil
			}
			f.achieved.Add(1)
			return nil
		})
	}
	return nil
}
