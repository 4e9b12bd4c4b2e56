//go:build linux

package soak

import "github.com/acpd/acpd/cmd/acpd-bench/internal/report"

// margin is the share by which a gauge may rise and still be flat.
const margin = 0.05

// A trend compares the last third of a series with its middle third, once the
// first tenth has been left out as warm-up.
type trend struct{ middle, last, allowed float64 }

// trendOf takes medians, since a gauge swings with each collection and sweep.
// Slack is added to the margin, for a gauge so small that it moves in steps.
func trendOf(series []float64, slack float64) trend {
	warm := series[len(series)/tenths:]
	third := len(warm) / 3
	middle := report.Median(warm[len(warm)-2*third : len(warm)-third])
	return trend{middle, report.Median(warm[len(warm)-third:]), middle*(1+margin) + slack}
}

func (t trend) flat() bool { return t.last <= t.allowed }
