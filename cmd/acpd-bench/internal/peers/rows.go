//go:build linux

package peers

import (
	"context"
	"fmt"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
)

// A measure returns a value for each figure of its row.
type measure func(context.Context, trial) ([]float64, error)

// A row is some work, those who can do it, and the figures that come of it.
type row struct {
	name    string
	who     []string
	measure measure
	figures []figure
	// long rows are run once, by all contenders at the same time.
	long bool
}

// Rows returns the names that Only may have.
func Rows() (names []string) {
	for _, r := range rows(FullSize) {
		names = append(names, r.name)
	}
	return names
}

func rows(s Sizes) []row {
	supervisors := []string{nameAcpd, nameSupervisord, namePM2}
	all := []string{nameAcpd, nameSupervisord, namePM2, nameNATS}
	count := func(format string, n int) string { return fmt.Sprintf(format, report.Number(float64(n))) }
	arrived := figure{title: "… lines that arrive (%)"}
	return []row{
		{name: "capture", who: supervisors, measure: measureCapture, figures: []figure{
			{count("capture %s lines (lines/s)", s.Lines), higher, []target{times(1, nameSupervisord), times(5, namePM2)}},
		}},
		{name: "follow", who: all, measure: measureDelivery(s.Lines, audience{followers: 1}), figures: []figure{
			{"follow them (lines/s)", higher, []target{times(4, namePM2)}}, arrived,
		}},
		{name: "follow-lines", who: []string{nameAcpd}, measure: measureDelivery(s.Lines, audience{followers: 1, eventPerLine: true}), figures: []figure{
			{"follow them with an event for each line (lines/s)", higher, nil}, arrived,
		}},
		{name: "stall", who: all, measure: measureStall, figures: []figure{
			{"peak memory while a follower stalls (MiB)", lower, []target{under(64)}}, arrived,
		}},
		{name: "inspect", who: supervisors, measure: measureInspect(s.Agents), figures: []figure{
			{count("status of one agent of %s, one call at a time (calls/s)", s.Agents), higher, nil},
		}},
		{name: "inspect-alone", who: supervisors, measure: measureInspect(1), figures: []figure{
			{"status of the only agent, one call at a time (calls/s)", higher, nil},
		}},
		{name: "echo", who: []string{nameAcpd}, measure: measureBesideEcho, figures: []figure{
			{"a bare echo over the same WebSocket library, one message at a time (messages/s)", higher, nil},
			{"… status calls for each such echo, in the same time", higher, []target{atLeast(0.6)}},
		}},
		{name: "cli", who: supervisors, measure: measureCommandLine, figures: []figure{
			{"status from the command line (ms)", lower, []target{times(20, namePM2)}},
		}},
		{name: "start", who: supervisors, measure: measureStart, figures: []figure{
			{count("start %s agents (ms)", s.Agents), lower, []target{times(1.2, nameSupervisord)}},
		}},
		{name: "stop", who: supervisors, measure: measureStop, figures: []figure{
			{count("stop %s agents, until their processes are gone (ms)", s.Agents), lower, []target{times(0.3, nameSupervisord)}},
			{"… and the call is answered, which for acpd means that each exit is on disk (ms)", lower, nil},
		}},
		{name: "fanout", who: all, measure: measureDelivery(s.FanOutLines, audience{followers: s.Subscribers}), figures: []figure{
			{count("one agent's lines to %s subscribers (deliveries/s)", s.Subscribers), higher, []target{times(1, namePM2)}}, arrived,
		}},
		{name: "latency", who: all, measure: measureLatency, figures: []figure{
			{"from a write to a subscriber, median (ms)", lower, []target{under(1)}},
			{"… 99th percentile (ms)", lower, []target{under(10)}},
		}},
		{name: "memory", who: all, measure: measureMemory, figures: []figure{
			{"memory when idle (MiB RSS)", lower, []target{under(25)}},
			{count("… of each of %s shims (MiB PSS)", s.Agents), lower, []target{under(0.7)}},
			{count("… in all, with %s agents (MiB PSS)", s.Agents), lower, nil},
		}},
		{name: "idle", who: supervisors, measure: measureIdle, long: true, figures: []figure{
			{count("%s idle agents", s.Crowd) + fmt.Sprintf(", over %.0f s (%% of a core)", s.Idle.Seconds()), lower, []target{under(0.5)}},
		}},
		{name: "recovery", who: []string{nameAcpd}, measure: measureRecovery, figures: []figure{
			{count("from exec to serving, with %s live agents (ms)", s.Crowd), lower, []target{under(2000)}},
		}},
	}
}
