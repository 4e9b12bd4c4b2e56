// Package scene has what the scenes of a run are given and give back. Each scene runs in a
// process of its own, with its own mounts and its own daemons.
package scene

import (
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
)

// The names of the scenes.
const (
	Main    = "main"
	Bounded = "bounded"
	Fleet   = "fleet"
)

// Options describe one scene of a run.
type Options struct {
	Name string
	// Parts are those of its parts that are to run.
	Parts []string
	// Binary is acpd, Self is this program, and Dir is an empty directory, which is kept if the run fails.
	Binary, Self, Dir string
	// NATS is nats-server, for the scene fleet.
	NATS string
	Seed uint64
	// Kills and PowerCuts are this scene's share. They are spread over the Duration, which is
	// exceeded if they need longer.
	Duration         time.Duration
	Kills, PowerCuts int
	// Patience is how long anything may take before it counts as stalled.
	Patience time.Duration
	// Sandbox confines some of the agents.
	Sandbox bool
}

// An Activity is something that a run must do, or it proves too little.
type Activity string

// DaemonKilled is counted by every scene, so that the report has the total.
const DaemonKilled Activity = "kills of the daemon"

// An Outcome is what a scene did, and the verdict on it.
type Outcome struct {
	Required []Activity
	Done     map[Activity]int
	Verdict  check.Report
}

// Missing returns the required activities that never happened.
func (o Outcome) Missing() (missing []Activity) {
	for _, activity := range o.Required {
		if o.Done[activity] == 0 {
			missing = append(missing, activity)
		}
	}
	return missing
}

// Passed reports whether all that is required happened, and nothing was found.
func (o Outcome) Passed() bool { return len(o.Missing()) == 0 && len(o.Verdict.Findings) == 0 }
