//go:build linux

// Package flood has one caller overload a daemon of its own, on loopback and for
// a few seconds, and times another caller's stop meanwhile.
package flood

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

// target is how soon a stop must be answered.
const target = time.Second

// Sizes say how hard and how long a flood is.
type Sizes struct {
	// InFlight is the calls pipelined on a connection, and Held the connections kept open.
	InFlight, Held int
	// Stops are spread over Length, on each route.
	Stops  int
	Length time.Duration
}

// FullSize is just within the daemon's limit on one connection's calls in flight, and just beyond its limit on
// connections. Eight such connections pass what a principal may hold, so their flood is also one of refusals.
var FullSize = Sizes{InFlight: 4000, Held: 10_100, Stops: 15, Length: 3 * time.Second}

// A Suite is a series of floods.
type Suite struct {
	testbed.Options
	Sizes
}

// Run prints the table. A flood that fails is left out, and is in the error.
func (s *Suite) Run(ctx context.Context) error {
	if s.InFlight < 1 || s.Held < 1 {
		return errors.New("a flood needs at least one call in flight, and one connection to hold")
	}
	chosen, err := testbed.Select(kinds(s.Sizes), s.Only, func(k kind) string { return k.name })
	if err != nil {
		return err
	}
	heading := []string{"flood", "achieved"}
	for _, r := range routes {
		heading = append(heading, r.title+" (ms)")
	}
	table := report.Table{append(heading, "within "+target.String())}
	var failures []error
	for _, k := range chosen {
		cells, err := s.measure(ctx, k)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", k.name, err))
			continue
		}
		fmt.Fprintf(s.Progress, "%-16s %q\n", k.name, cells[1:])
		table.Add(cells...)
	}
	table.Print(s.Out)
	fmt.Fprintf(s.Out, "The median and the worst time until another caller's stop is answered, over %d runs.\n", s.Runs)
	return errors.Join(failures...)
}

func (s *Suite) measure(ctx context.Context, k kind) ([]string, error) {
	outcomes := make([]outcome, len(routes))
	var achieved []float64
	for range s.Runs {
		err := testbed.Run(ctx, func(ctx context.Context, bed *testbed.Testbed) error {
			count, err := s.runOnce(ctx, bed, k, outcomes)
			achieved = append(achieved, float64(count))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	cells, met := []string{k.title, report.Number(report.Median(achieved)) + " " + k.unit}, true
	for _, o := range outcomes {
		cells, met = append(cells, o.String()), met && o.met()
	}
	return append(cells, report.Verdict(met)), nil
}

// runOnce adds to the outcome of each route, and returns how much the flood got done.
func (s *Suite) runOnce(ctx context.Context, bed *testbed.Testbed, k kind, outcomes []outcome) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	f, b, err := s.setUp(ctx, bed)
	if err != nil {
		return 0, err
	}
	flooding, ebb := context.WithCancel(ctx)
	defer f.workers.Wait()
	defer ebb()
	if err := k.begin(f, flooding); err != nil {
		return 0, err
	}
	if err := testbed.Sleep(ctx, s.Length/10); err != nil {
		return 0, err
	}
	// The flood ends on time even if a stop is still waiting.
	defer time.AfterFunc(s.Length, ebb).Stop()
	err = testbed.Together(len(routes), func(i int) error { return b.probe(ctx, flooding, i, &outcomes[i]) })
	ebb()
	f.workers.Wait()
	if err == nil && f.settle != nil {
		err = f.settle(ctx, b.daemon.Conn)
	}
	return f.achieved.Load(), errors.Join(err, f.failure(), b.daemon.Alive())
}
