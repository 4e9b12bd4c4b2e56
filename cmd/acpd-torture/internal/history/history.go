// Package history is everything that is known of a run of the workload, as plain
// data: what was done to the daemon, what it said, and what it had in the end.
package history

import (
	"hash/fnv"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A History is the checker's whole input. Its times are of one machine's clock.
type History struct {
	// What was done to the daemon.
	Kills     []time.Time
	ShimKills map[string][]Window // by agent id
	FullDisks []Window
	Shortages []Window // of descriptors
	// A power cut lasts from just before the disk dies until it is mounted again. It is not among the Kills.
	PowerCuts []Window
	// ShimsCut has the power cuts at whose start an agent had a shim, by agent id.
	ShimsCut map[string][]Window
	// Freezes are the times in which the daemon was stopped by SIGSTOP.
	Freezes []Window
	// FailedWrites are the times in which writes and syncs of the daemon and its shims could fail.
	FailedWrites  []Window
	FailedFlushes []FailedFlush

	// What callers and subscribers were told.
	Calls       []Call
	Turns       []*Turn
	Subscribers []*Subscriber
	// Stalls are the things that never came about, however often they were asked for.
	Stalls []string
	// Exits are the daemon's own.
	Exits []Exit
	// UnmarkedStops are the agents of which the daemon logged that a full disk had no room to mark their stop.
	UnmarkedStops []string

	// What the agents of the part core say, by id.
	Ledgers map[string][]ledger.Entry

	// What was stored, of every principal. Only the scene main has Events, and only the owner's
	// agents have Logs. An agent that was removed has the log that it had just before.
	Events []api.Event
	Logs   map[string][]Line
	Agents []api.Status
	Runs   []api.Run

	// Strays are the processes that were left when every agent had finished.
	Strays []string
	// Crashes are what shims wrote to their crash output, by agent id.
	Crashes map[string]string

	// What the other parts know. That of a part that did not run is empty.
	Spending      Spending
	Access        Access
	Workspaces    Workspaces
	Jobs          Jobs
	Notifications Notifications
	Retention     Retention
	Backups       Backups
}

// A Window is a period of time.
type Window struct{ From, To time.Time }

// Overlaps reports whether two windows share a moment.
func (w Window) Overlaps(other Window) bool {
	return !w.From.After(other.To) && !other.From.After(w.To)
}

// A FailedFlush is a flush of the database or of a log that got EIO.
type FailedFlush struct {
	Time     time.Time
	Path     string
	Database bool
	// Ignored says that the process used the database again, or flushed the log again without writing it again.
	Ignored bool
}

// An Exit is an end of the daemon that was not a kill.
type Exit struct {
	Window
	Served    bool
	Code      int
	LastLine  string
	LastLines []string
}

// A Call is one try at a call, from its sending until its reply or its failure.
type Call struct {
	Window
	// Principal is whose token was used. It is empty for the owner.
	Principal string `json:",omitempty"`
	Method    string
	AgentID   string `json:",omitempty"`
	// A call that got no reply has neither a Status nor a Refusal.
	Status  *api.Status  `json:",omitempty"`
	Refusal *api.Refusal `json:",omitempty"`
	// Survivors are the agent's processes that were alive after a reply that it had finished.
	Survivors []int `json:",omitempty"`
}

// A Turn is a prompt, as its caller knows it.
type Turn struct {
	Name, Route, Prompt string
	// Accepted says that the daemon acknowledged it, and RunID is set if it named the run.
	Accepted bool
	RunID    string
	// Text is the reply as it was delivered. Whole says that its end was too.
	Text  string
	Whole bool
	// Outcome is the final state that the caller was told of.
	Outcome api.State
	// Verdicts are what the caller decided about each tool, and Decided those that were acknowledged.
	Verdicts map[string]bool
	Decided  []string
	// Cancelled says that the caller tried to cancel it.
	Cancelled bool
}

// A Line is a line of a stored log.
type Line struct {
	Number       uint64
	Stream, Text string
}

// A Subscriber is all that one cursor was sent, over all its connections.
type Subscriber struct {
	Name string
	// AgentID is set for one that followed a log, and not every event.
	AgentID  string
	Receipts []Receipt
}

// A Receipt is an event that arrived, in brief, since there are millions.
type Receipt struct {
	AgentID string `json:",omitempty"`
	Seq     uint64 `json:",omitempty"`
	Line    uint64 `json:",omitempty"`
	// GapTo is set for a gap, which begins at Line or Seq.
	GapTo  uint64 `json:",omitempty"`
	Digest uint64
}

// ReceiptFor returns the receipt of an event.
func ReceiptFor(e api.Event) Receipt {
	switch {
	case e.Type == api.Gap && e.AgentID == "":
		return Receipt{Seq: e.From, GapTo: e.To}
	case e.Type == api.Gap:
		return Receipt{AgentID: e.AgentID, Line: e.From, GapTo: e.To}
	case e.Type == api.LogLine:
		return Receipt{AgentID: e.AgentID, Line: e.Line, Digest: Line{Stream: e.Stream, Text: e.Message}.Digest()}
	}
	return Receipt{Seq: e.Seq, Digest: digest(api.Encode(e))}
}

// Digest returns what the line's receipt must hold.
func (l Line) Digest() uint64 { return digest([]byte(l.Stream + " " + l.Text)) }

func digest(data []byte) uint64 {
	sum := fnv.New64a()
	sum.Write(data)
	return sum.Sum64()
}
