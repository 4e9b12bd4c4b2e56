//go:build linux

// Package soak runs short-lived agents and conversations for a long time under a small
// retention, and checks that acpd holds no more at the end than in the middle.
package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

const (
	// tenths are the lines of the table.
	tenths = 10
	// samples divides into tenths, and what is left after the first divides into thirds.
	samples = 30 * tenths
)

// A Suite is a soak.
type Suite struct {
	testbed.Options
	Length, Retention time.Duration
	// Rate is the agents started in a second.
	Rate int
}

// Run prints the samples, and fails if a gauge grows or an agent goes wrong.
func (s *Suite) Run(ctx context.Context) error {
	if s.Rate < 1 || s.Length < 3*s.Retention {
		return errors.New("a soak needs a rate of at least 1, and must last three times the retention to get past its filling")
	}
	return testbed.Run(ctx, func(ctx context.Context, bed *testbed.Testbed) error {
		provider := gateway.NewProvider(ctx)
		d, err := acpd.Start(ctx, bed, s.Acpd, "retention: "+s.Retention.String()+"\n"+provider.Configuration()+profiles(bed.Path()))
		if err != nil {
			return err
		}
		resident, err := startResident(d)
		if err != nil {
			return err
		}
		ctx, fail := context.WithCancelCause(ctx)
		t := &traffic{subject: subject{d, resident}, fail: fail}
		defer t.workers.Wait()
		defer fail(nil)
		if err := t.subscribe(ctx); err != nil {
			return err
		}
		t.workers.Go(func() { t.run(ctx, s.Rate, s.Length) })
		series, err := s.sample(ctx, t.subject)
		if err == nil {
			err = t.settle(ctx)
		}
		if err == nil {
			err = provider.Compare(ctx, d.Conn)
		}
		if err != nil {
			return errors.Join(cmp.Or(context.Cause(ctx), err), d.Alive())
		}
		err = s.judge(series)
		fmt.Fprintf(s.Out, "%d agents and %d model calls in %v, with a retention of %v.\n", t.finished.Load(), provider.Calls(), s.Length, s.Retention)
		return err
	})
}

// sample returns a series for each gauge.
func (s *Suite) sample(ctx context.Context, of subject) ([][]float64, error) {
	series, began := make([][]float64, len(gauges)), time.Now()
	for n := 1; n <= samples; n++ {
		if err := testbed.Sleep(ctx, time.Until(began.Add(s.Length/samples*time.Duration(n)))); err != nil {
			return nil, err
		}
		said := []string{time.Since(began).Round(time.Second).String()}
		for i, g := range gauges {
			value, err := g.read(ctx, of)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", g.title, err)
			}
			series[i] = append(series[i], value)
			said = append(said, g.title+" "+report.Number(value))
		}
		if n%(samples/tenths) == 0 {
			fmt.Fprintln(s.Progress, strings.Join(said, ", "))
		}
	}
	return series, nil
}

func (s *Suite) judge(series [][]float64) error {
	table := report.Table{{"median"}}
	for n := range tenths {
		table.Add(fmt.Sprint("up to ", s.Length/tenths*time.Duration(n+1)))
	}
	table = append(table, []string{"middle third"}, []string{"last third"}, []string{"allowed"}, []string{"flat"})
	var failures []error
	for i, g := range gauges {
		column := []string{g.title}
		for tenth := range slices.Chunk(series[i], samples/tenths) {
			column = append(column, report.Number(report.Median(tenth)))
		}
		t := trendOf(series[i], g.slack)
		column = append(column, report.Number(t.middle), report.Number(t.last), report.Number(t.allowed), report.Verdict(t.flat()))
		for row, cell := range column {
			table[row] = append(table[row], cell)
		}
		if !t.flat() {
			failures = append(failures, fmt.Errorf("%s grew from %s to %s", g.title, report.Number(t.middle), report.Number(t.last)))
		}
	}
	table.Print(s.Out)
	return errors.Join(failures...)
}
