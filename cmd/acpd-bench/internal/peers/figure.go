//go:build linux

package peers

import (
	"fmt"
	"math"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
)

// A figure is a line of the table.
type figure struct {
	title   string
	better  direction
	targets []target
}

// A direction says which way is better. The zero value gives no ratios.
type direction int

const (
	higher direction = iota + 1
	lower
)

// A target is a least advantage over a peer or, with no peer, a ceiling or a floor.
type target struct {
	peer    string
	bound   float64
	isFloor bool
}

func times(advantage float64, peer string) target { return target{peer: peer, bound: advantage} }

func atLeast(floor float64) target { return target{bound: floor, isFloor: true} }

func under(ceiling float64) target { return target{bound: ceiling} }

// samples holds a figure's value in each run, by contender.
type samples map[string][]float64

func (s samples) median(name string) float64 { return report.Median(s[name]) }

// advantage is how many times better than a peer acpd is, or NaN if either was not measured.
func (f figure) advantage(s samples, peer string) float64 {
	switch f.better {
	case higher:
		return s.median(nameAcpd) / s.median(peer)
	case lower:
		return s.median(peer) / s.median(nameAcpd)
	}
	return math.NaN()
}

func (f figure) judge(t target, s samples) (goal, verdict string) {
	value := s.median(nameAcpd)
	goal, met := fmt.Sprintf("under %g", t.bound), value < t.bound
	if t.isFloor {
		goal, met = fmt.Sprintf("at least %g", t.bound), value >= t.bound
	} else if t.peer != "" {
		value = f.advantage(s, t.peer)
		goal, met = fmt.Sprintf("%g× %s", t.bound, t.peer), value >= t.bound
	}
	if math.IsNaN(value) {
		return goal, "not measured"
	}
	return goal, report.Verdict(met)
}

func (f figure) cells(s samples, contenders []contender) []string {
	cells := []string{f.title}
	for _, c := range contenders {
		cell := report.Number(s.median(c.name))
		if ratio := f.advantage(s, c.name); c.name != nameAcpd && !math.IsNaN(ratio) {
			cell += " (" + report.Number(ratio) + "×)"
		}
		cells = append(cells, cell)
	}
	goals, verdicts := make([]string, len(f.targets)), make([]string, len(f.targets))
	for i, t := range f.targets {
		goals[i], verdicts[i] = f.judge(t, s)
	}
	return append(cells, strings.Join(goals, ", "), strings.Join(verdicts, ", "))
}
