//go:build linux

package peers

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

func measureStart(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.launchIdlers(ctx, t.Agents)
	if err != nil {
		return nil, err
	}
	// Looking only once the call is answered keeps the looking out of the figure.
	began := time.Now()
	err = s.start(ctx)
	if err == nil {
		err = awaitIdlers(ctx, s, t.Agents)
	}
	return []float64{report.Millis(time.Since(began))}, err
}

func measureStop(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.runIdlers(ctx, t.Agents)
	if err != nil {
		return nil, err
	}
	children, err := testbed.NewWatch(s.children())
	if err != nil {
		return nil, err
	}
	defer children.Close()
	helpers, err := testbed.NewWatch(s.helpers())
	if err != nil {
		return nil, err
	}
	defer helpers.Close()
	if err := testbed.Sleep(ctx, t.Settling); err != nil {
		return nil, err
	}
	gone, answered, err := timeChange(ctx, s.stop, children.Gone)
	if err != nil {
		return nil, err
	}
	return []float64{report.Millis(gone), report.Millis(answered)}, helpers.Gone(ctx)
}

// measureInspect asks about one agent of n, since a peer's answer may cost more with each.
func measureInspect(n int) measure {
	return func(ctx context.Context, t trial) ([]float64, error) {
		s, err := t.runIdlers(ctx, n)
		if err != nil {
			return nil, err
		}
		if _, err := callRate(s.inspect, t.Calling/2); err != nil { // to warm a compiler and caches
			return nil, err
		}
		rate, err := callRate(s.inspect, t.Calling)
		return []float64{rate}, err
	}
}

func callRate(call func(times int) error, d time.Duration) (float64, error) {
	const round = 20
	calls, began := 0, time.Now()
	for ; time.Since(began) < d; calls += round {
		if err := call(round); err != nil {
			return 0, err
		}
	}
	return float64(calls) / time.Since(began).Seconds(), nil
}

func measureCommandLine(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.runIdlers(ctx, t.Agents)
	if err != nil {
		return nil, err
	}
	times := make([]float64, 5)
	for i := range times {
		cmd, running := s.status()
		began := time.Now()
		out, err := cmd.CombinedOutput()
		times[i] = report.Millis(time.Since(began))
		if err != nil {
			return nil, fmt.Errorf("%s: %w: %s", cmd, err, out)
		} else if !bytes.Contains(out, []byte(running)) {
			return nil, fmt.Errorf("%s did not print %q: %s", cmd, running, out)
		}
	}
	return []float64{report.Median(times)}, nil
}

func measureRecovery(ctx context.Context, t trial) ([]float64, error) {
	s, err := t.runIdlers(ctx, t.Crowd)
	if err != nil {
		return nil, err
	}
	d := s.(*acpdServer)
	took, err := d.Recover(ctx, d.agents)
	return []float64{report.Millis(took)}, err
}
