// Package check judges a history. It compares what callers were told and what
// agents say with what was stored, and that with what was delivered.
//
// It excuses only what the manual says that a fault costs,
// and only for the agent and the moment concerned.
package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// Kind is a way to break a promise.
type Kind string

// The kinds of finding.
const (
	Lost        Kind = "lost"
	Repeated    Kind = "repeated"
	Reordered   Kind = "reordered"
	RunTwice    Kind = "run twice"
	WrongExit   Kind = "wrong exit"
	LeftRunning Kind = "left running"
	// Invented is for what was stored or delivered, and never happened so.
	Invented Kind = "invented"
	// Refused is for an error that nothing in the workload explains.
	Refused Kind = "refused"
	Stalled Kind = "stalled"
	Crashed Kind = "crashed"
)

// A Finding is one broken promise.
type Finding struct {
	Kind Kind
	Text string
}

func (f Finding) String() string { return string(f.Kind) + ": " + f.Text }

// A Report is the verdict on a history.
type Report struct {
	Findings []Finding
	// Checked counts what was compared, and Excused what was let pass, by description.
	Checked, Excused map[string]int
}

type checker struct {
	*history.History
	Report
	// agents are those of every principal that have events.
	agents map[string]*agent
	// own says by id whether an agent is the owner's.
	own map[string]bool
	// tenancies are the agents and runs of the part retention.
	tenancies lifetimes
}

func newChecker(h *history.History) *checker {
	return &checker{History: h, Report: Report{Checked: map[string]int{}, Excused: map[string]int{}}}
}

// Check judges a history.
func Check(h *history.History) Report {
	c := newChecker(h)
	c.core()
	c.spending()
	c.access()
	c.workspaces()
	c.jobs()
	c.notifications()
	c.retention()
	c.backups()
	return c.Report
}

// core judges the owner's agents, runs and calls.
func (c *checker) core() {
	c.journal()
	c.ledgers()
	c.calls()
	for _, a := range c.ownAgents() {
		c.exits(a)
		c.log(a)
		c.orders(a)
	}
	c.turns()
	c.deliveries()
	c.processes()
	c.failedFlushes()
}

func (c *checker) find(kind Kind, format string, args ...any) {
	c.Findings = append(c.Findings, Finding{kind, fmt.Sprintf(format, args...)})
}

func (c *checker) processes() {
	for _, stray := range c.Strays {
		c.find(LeftRunning, "%s outlived every agent", stray)
	}
	for _, stall := range c.Stalls {
		c.find(Stalled, "%s", stall)
	}
	for id, output := range c.Crashes {
		if !c.excuseGatewayExits(id, output) {
			c.find(Crashed, "the shim of %s printed %.300q", id, output)
		}
	}
	for _, exit := range c.Exits {
		c.daemonExit(exit)
	}
}

func during(windows []history.Window, w history.Window) bool {
	return slices.ContainsFunc(windows, w.Overlaps)
}

// mayHaveDied reports whether a killed shim or a power cut may have ended an agent's process in a window.
func (c *checker) mayHaveDied(agentID string, w history.Window) bool {
	return during(c.ShimKills[agentID], w) || during(c.PowerCuts, w)
}

// hadShortage reports whether the daemon lacked room, a sound disk or descriptors at some time in a window.
func (c *checker) hadShortage(w history.Window) bool {
	return c.couldNotWrite(w) || during(c.Shortages, w)
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
