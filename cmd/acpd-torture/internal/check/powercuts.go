package check

import (
	"cmp"
	"slices"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// skippedAfterCut is how many line numbers a restart after a power cut skips at least.
const skippedAfterCut = 100_000

// markCut notes whether a power cut met a launch before its end was safe. It is safe once
// the daemon has stored it, or the shim has exited by itself.
func (c *checker) markCut(agentID string, l *launch) {
	open := history.Window{From: l.From, To: never}
	if l.end != nil {
		open.To = l.end.Time
	}
	first := slices.IndexFunc(c.PowerCuts, open.Overlaps)
	if first < 0 {
		return
	}
	cut := c.PowerCuts[first]
	mayHaveBeenStarting := l.running == nil || l.running.Time.After(cut.From) && l.running.Time.Before(cut.To)
	l.endedAfterCut = open.To.After(cut.To)
	l.cutShort = mayHaveBeenStarting || l.shimKilled || during(c.ShimsCut[agentID], cut)
}

// position returns where a line is in a stored log, or where it would be.
func position(log []history.Line, number uint64) (i int, stored bool) {
	return slices.BinarySearchFunc(log, number, func(l history.Line, number uint64) int { return cmp.Compare(l.Number, number) })
}

// cutBefore reports whether a power cut explains missing numbers just before a position in an agent's log.
func (a *agent) cutBefore(log []history.Line, i int) bool {
	span := history.Window{To: never}
	if i > 0 && a.authors[i-1] != nil {
		span.From = a.authors[i-1].From
	}
	if i < len(log) && a.authors[i] != nil {
		span.To = a.authors[i].From
	}
	return slices.ContainsFunc(a.launches, func(l *launch) bool {
		return l.cutShort && span.Overlaps(history.Window{From: l.From, To: l.From})
	})
}

// lineNumbers checks that a log's numbers count up from 1, and skip only where the power was cut.
func (c *checker) lineNumbers(a *agent) {
	log := c.Logs[a.id]
	var previous uint64
	for i, line := range log {
		switch {
		case line.Number <= previous:
			c.find(Repeated, "the log of %v has line %d after line %d", a, line.Number, previous)
			return
		case line.Number > previous+1 && !a.cutBefore(log, i):
			c.find(Lost, "the log of %v lacks the lines %d to %d", a, previous+1, line.Number-1)
			return
		case (i == 0 || a.authors[i-1] != a.authors[i]) && a.lostToCutBefore(i):
			c.Checked["first lines after a power cut"]++
			if line.Number <= previous+skippedAfterCut {
				c.find(Repeated, "%v goes on with line %d after a power cut, though that number may have been served", a, line.Number)
			}
		}
		previous = line.Number
	}
}

// lostToCutBefore reports whether a power cut left a launch without an exit record, between the line at
// a position and the one before.
func (a *agent) lostToCutBefore(i int) bool {
	for _, l := range slices.Backward(a.launches) {
		earlier := a.authors[i] != nil && l.From.Before(a.authors[i].From)
		if earlier && l.cutShort && l.end.Reason == "lost" && l.endedAfterCut {
			return true
		}
		if i > 0 && l == a.authors[i-1] {
			break
		}
	}
	return false
}
