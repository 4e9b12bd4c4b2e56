//go:build linux

package fleet

import (
	"context"
	"fmt"
	"math"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
)

// A row is some work, which returns a value for each of its figures.
type row struct {
	name    string
	measure func(*testFleet, context.Context) ([]float64, error)
	figures []figure
}

// A figure is a line of the table. A ceiling of zero is no target.
type figure struct {
	title   string
	ceiling float64
}

func (f figure) cells(value float64) []string {
	if f.ceiling == 0 || math.IsNaN(value) {
		return []string{f.title, report.Number(value), "", ""}
	}
	return []string{f.title, report.Number(value), fmt.Sprintf("under %g", f.ceiling), report.Verdict(value < f.ceiling)}
}

// Rows returns the names that Only may have. None is also a row of the peers.
func Rows() (names []string) {
	for _, r := range rows(FullSize) {
		names = append(names, r.name)
	}
	return names
}

// rows puts those that need a quiet fleet before those that load it.
func rows(s Sizes) []row {
	return []row{
		{"fleet-idle", (*testFleet).measureIdle, []figure{
			{title: "nats-server when idle (% of a core)"},
			{title: "… its memory (MiB RSS)"},
			{title: "a daemon when idle (% of a core)"},
			{title: "… its memory (MiB RSS)"},
		}},
		{"forward", (*testFleet).measureForward, []figure{
			{title: "`inspect` on the agent's node, median (ms)"},
			{title: "… 99th percentile (ms)"},
			{title: "`inspect` through another node, median (ms)"},
			{title: "… 99th percentile (ms)"},
			{title: "added by forwarding, at the median (ms)", ceiling: 1},
			{title: "… at the 99th percentile (ms)", ceiling: 1},
		}},
		{"survey", (*testFleet).measureSurvey, []figure{
			{title: "`node.list` (ms)"},
			{title: fmt.Sprintf("`list` of the fleet's first %d agents (ms)", s.page())},
			{title: "first lookup of an id (ms)"},
			{title: "lookup by name (ms)"},
		}},
		{"place", (*testFleet).measurePlace, []figure{
			{title: "`start` on the node called (ms)"},
			{title: "`start` with `node: auto` (ms)"},
		}},
		{"events", (*testFleet).measureEvents, []figure{
			{title: "progress reports offered (reports/s)"},
			{title: "events to one fleet subscriber (events/s)"},
			{title: "from an event's time to its arrival, median (ms)"},
			{title: "… 99th percentile (ms)"},
			{title: "CPU for 1,000 events: nats-server (s)"},
			{title: "… all daemons (s)"},
			{title: "… of which for serving the subscriber: its daemon's, less the mean of the others (s)"},
			{title: "… shims and agents (s)"},
			{title: "… the measuring tool (s)"},
			{title: "size in the stream (bytes/event)"},
			{title: "… events in each of its messages"},
		}},
		{"replay", (*testFleet).measureReplay, []figure{
			{title: "replay of the stream to one subscriber (events/s)"},
		}},
		{"fleet-follow", (*testFleet).measureFollow, []figure{
			{title: fmt.Sprintf("follow %s lines through another node (lines/s)", report.Number(float64(s.Lines)))},
		}},
	}
}
