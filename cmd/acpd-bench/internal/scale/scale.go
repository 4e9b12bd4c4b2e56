//go:build linux

// Package scale measures how the cost of each operation grows when the daemon
// holds ten times as much. Start reading at operations.go.
package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

const (
	// factor is how much more the larger daemon holds.
	factor = 10
	// margin is how far beyond the expected growth is put down to noise and caches.
	margin = 1.5
)

// Sizes are what the smaller daemon holds.
type Sizes struct {
	Agents, Lines, Events int
	// SampleTime is how long an operation is repeated for one sample.
	SampleTime time.Duration
}

// FullSize is the work that the manual reports.
var FullSize = Sizes{Agents: 200, Lines: 1_000_000, Events: 100_000, SampleTime: 200 * time.Millisecond}

// A Suite is a measurement of growth. Its Only may name dimensions, and rows as DIMENSION/OPERATION.
type Suite struct {
	testbed.Options
	Sizes
}

// Run prints the table. A dimension that fails ends early, and is in the error.
func (s *Suite) Run(ctx context.Context) error {
	if s.Agents < 1 || s.Lines <= few || s.Events < 1 {
		return fmt.Errorf("the sizes must be positive, with more than %d lines", few)
	}
	chosen, err := s.choose()
	if err != nil {
		return err
	}
	table := report.Table{{"what grows", "operation", "before (ms)", "after (ms)", "growth", "expected", "result"}}
	var failures []error
	for _, d := range chosen {
		err := testbed.Run(ctx, func(ctx context.Context, bed *testbed.Testbed) error { return s.measure(ctx, bed, d, &table) })
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", d.name, err))
		}
	}
	table.Print(s.Out)
	fmt.Fprintf(s.Out, "Medians of %d interleaved runs. Growth of up to %g times the expected is met.\n", s.Runs, margin)
	return errors.Join(failures...)
}

// Rows returns the names that --only takes: those of the dimensions, and of their rows.
func Rows() (names []string) {
	for _, d := range dimensions(FullSize) {
		names = append(names, d.name)
		for _, e := range d.expectations {
			names = append(names, d.name+"/"+e.name)
		}
	}
	return names
}

func (s *Suite) choose() (chosen []dimension, err error) {
	for _, d := range dimensions(s.Sizes) {
		var wanted []expectation
		for _, e := range d.expectations {
			name := d.name + "/" + e.name
			if len(s.Only) == 0 || slices.Contains(s.Only, d.name) || slices.Contains(s.Only, name) {
				wanted = append(wanted, e)
			}
		}
		d.expectations = wanted
		if len(wanted) > 0 {
			chosen = append(chosen, d)
		}
	}
	_, err = testbed.Select(Rows(), s.Only, func(name string) string { return name })
	return chosen, err
}

// measure keeps both daemons up and has them take turns, so that a drift in the
// machine's speed is not taken for growth.
func (s *Suite) measure(ctx context.Context, bed *testbed.Testbed, d dimension, table *report.Table) (err error) {
	var daemons [2]*filledDaemon
	for i, size := range []int{d.size, d.size * factor} {
		fmt.Fprintf(s.Progress, "making %d %s\n", size, d.name)
		daemons[i], err = newFilledDaemon(ctx, bed, s.Acpd, d, size)
		if err != nil {
			return err
		}
	}
	grows := fmt.Sprintf("%s, %s to %s", d.name, report.Number(float64(d.size)), report.Number(float64(d.size*factor)))
	for _, e := range d.expectations {
		var costs [2][]float64
		for range s.Runs {
			for i, w := range daemons {
				cost, err := s.sample(ctx, w, e.operation)
				if err != nil {
					return fmt.Errorf("%s: %w", e.name, err)
				}
				costs[i] = append(costs[i], cost)
			}
		}
		before, after := report.Median(costs[0]), report.Median(costs[1])
		fmt.Fprintf(s.Progress, "%-22s %9s %9s\n", d.name+"/"+e.name, report.Number(before), report.Number(after))
		table.Add(grows, e.title, report.Number(before), report.Number(after),
			report.Number(after/before), report.Number(e.growth), report.Verdict(e.allows(after/before)))
	}
	for _, w := range daemons {
		if err := w.provider.Compare(ctx, w.Conn); err != nil {
			return err
		}
	}
	return nil
}

func (e expectation) allows(growth float64) bool { return growth <= e.growth*margin }

// sample returns the median cost, in milliseconds, of an operation that is repeated for SampleTime.
func (s *Suite) sample(ctx context.Context, w *filledDaemon, op operation) (float64, error) {
	// A daemon that never answers is killed, which fails the call.
	defer time.AfterFunc(testbed.Patience, w.Kill).Stop()
	var costs []float64
	for began := time.Now(); len(costs) == 0 || time.Since(began) < s.SampleTime; {
		took, err := op.run(w, ctx)
		if err != nil {
			return 0, err
		}
		costs = append(costs, report.Millis(took))
	}
	return report.Median(costs), nil
}
