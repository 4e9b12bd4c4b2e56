package check

import (
	"fmt"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// An attempt is one execution of an agent's command, as the agent's own ledger has it.
// A launch is the same execution as the daemon's journal has it.
type attempt struct {
	id     int64
	began  time.Time
	launch *launch
	// Of each stream or turn, it printed at least the pieces up to printed, and at most up to printing.
	printed, printing map[string]uint64
	code              *int
}

// ledgers pairs each attempt with the launch that it began in.
func (c *checker) ledgers() {
	for id, entries := range c.Ledgers {
		a := c.agents[id]
		if !c.own[id] {
			continue
		} else if a == nil {
			c.find(Lost, "agent %s ran, and has no events", id)
			continue
		}
		for _, e := range entries {
			switch l := a.attempts[e.Attempt]; {
			case e.Kind == ledger.Began:
				c.begin(a, e)
			case l == nil:
			case e.Kind == ledger.Printing:
				l.printing[e.Key] = e.N
			case e.Kind == ledger.Printed:
				l.printed[e.Key] = e.N
			case e.Kind == ledger.Exiting:
				l.code = new(int(e.N))
			}
		}
	}
}

func (c *checker) begin(a *agent, e ledger.Entry) {
	c.Checked["processes of agents"]++
	l := &attempt{id: e.Attempt, began: e.Time, launch: a.launchAt(e.Time), printed: map[string]uint64{}, printing: map[string]uint64{}}
	if l.launch == nil {
		c.find(Lost, "%v ran at %s, before any start that is stored", a, clock(e.Time))
		return
	} else if l.launch.attempt != nil {
		c.find(RunTwice, "%v ran twice for the start in event %d", a, l.launch.starting.Seq)
	}
	l.launch.attempt, a.attempts[l.id] = l, l
}

// mustBeKept returns how many pieces of a stream or a turn must have been kept.
func (c *checker) mustBeKept(l *attempt, key string, kept int) uint64 {
	missing := int(l.printed[key]) - kept
	switch {
	case missing <= 0:
	case l.launch.cutShort:
		c.Excused["last lines and chunks that a power cut took"] += missing
		return 0
	case l.launch.shimKilled:
		c.Excused["last lines and chunks that a killed shim had not read"] += missing
		return 0
	}
	return l.printed[key]
}

// exits compares how each launch is said to have ended with how it did.
func (c *checker) exits(a *agent) {
	for _, l := range a.launches {
		if l.end == nil {
			c.find(LeftRunning, "%v is still %s", a, a.state())
			continue
		}
		c.Checked["exits"]++
		if l.endedAfterCut && !l.cutShort {
			c.Checked["exits that only a shim had stored when the power was cut"]++
		}
		var actual *int
		if l.attempt != nil {
			actual = l.attempt.code
		}
		switch stored := l.end.ExitCode; {
		case stored == nil && l.cutShort:
			c.Excused["exit codes of agents that a power cut ended"]++
		case stored == nil && l.shimKilled:
			c.Excused["exit codes of agents whose shim was killed"]++
		case l.end.Reason == "lost":
			c.find(WrongExit, "event %d calls %v lost, though its shim was neither killed nor cut off", l.end.Seq, a)
		case describe(stored) != describe(actual):
			c.find(WrongExit, "%v ended with %s, and event %d has %s", a, describe(actual), l.end.Seq, describe(stored))
		case l.running == nil && l.attempt == nil && c.hadShortage(history.Window{From: l.From, To: l.end.Time}):
			c.Excused["starts that failed for lack of room, a sound disk or descriptors"]++
		case stored == nil && l.stopping == nil:
			c.find(WrongExit, "event %d ends %v (%s), which neither exited nor was stopped", l.end.Seq, a, l.end.Reason)
		case l.end.Reason == "exited" && l.end.NewState.Final() && (l.end.NewState == api.Completed) != (describe(stored) == describe(new(0))):
			c.find(WrongExit, "event %d calls %v %s after %s", l.end.Seq, a, l.end.NewState, describe(stored))
		}
	}
}

func describe(code *int) string {
	if code == nil {
		return "no exit code"
	}
	return fmt.Sprint("the exit code ", *code)
}

// log compares an agent's stored log with what it printed.
func (c *checker) log(a *agent) {
	type source struct {
		attempt *attempt
		stream  string
	}
	kept := map[source][]uint64{}
	var latest int64
	a.authors = make([]*launch, len(c.Logs[a.id]))
	for i, line := range c.Logs[a.id] {
		id, n, ok := ledger.ParseLine(line.Stream, line.Text)
		l := a.attempts[id]
		if !ok || l == nil {
			c.find(Invented, "%v never printed its line %d, %q on %s", a, line.Number, line.Text, line.Stream)
			continue
		} else if id < latest {
			c.find(Reordered, "line %d of %v follows those of a later process", line.Number, a)
		}
		from := source{l, line.Stream}
		latest, kept[from], a.authors[i] = id, append(kept[from], n), l.launch
	}
	c.Checked["stored lines"] += len(a.authors)
	c.lineNumbers(a)
	for _, l := range a.attempts {
		for _, stream := range []string{ledger.Stdout, ledger.Stderr} {
			got := kept[source{l, stream}]
			c.sequence(got, c.mustBeKept(l, stream, len(got)), l.printing[stream], "what %v printed on %s in attempt %d", a, stream, l.id)
		}
	}
}
