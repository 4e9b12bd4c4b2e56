package history

import (
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
)

// Tenant is the principal of the parts retention and backups.
const Tenant = "tenant"

// Retention is what the part retention knows. Nothing is there to be read back in the end, so it looks all the time.
type Retention struct {
	// These are the daemon's settings.
	Period              time.Duration
	MaxDisk, LogMaxSize int64

	// Printouts have the number of lines that each plain agent is to print, by its name.
	Printouts map[string]uint64
	// Admissions are the starts and prompts that were acknowledged.
	Admissions []Admission
	// Pressures last from the start of loud agents until all of them have gone.
	// At other times there is too little on the disk for max_disk to act.
	Pressures []Window

	// Surveys follow one another.
	Surveys  []Survey
	Readings []LogReading
	Watchers []*Watcher
	// Overdue is what was still there when all should long have expired.
	Overdue []string
}

// An Admission is a new agent or run, as the reply had it.
type Admission struct {
	Window
	Sighting
	// HeldUntil is set if it could not end before then, unless its process was killed.
	HeldUntil time.Time `json:",omitzero"`
}

// A Survey is all that a daemon had, read in the order of these fields with no kill in between.
type Survey struct {
	Window
	Seq uint64
	// Sightings are the agents, and then the runs.
	Sightings []Sighting
	Folders   []Folder
	Sessions  []string
}

// ByID returns its sightings.
func (s Survey) ByID() map[string]Sighting {
	sightings := make(map[string]Sighting, len(s.Sightings))
	for _, seen := range s.Sightings {
		sightings[seen.ID] = seen
	}
	return sightings
}

// A Sighting is an agent or a run as the daemon described it.
type Sighting struct {
	// AgentID is the agent's own, or that of the run's agent.
	ID, AgentID string
	// Name is the agent's, or that of the run's turn, which is empty if the run has lost its prompt.
	Name      string
	State     api.State
	CreatedAt time.Time
	// EndedAt is set once it has finished, and Durable unless that end is still to be stored.
	EndedAt time.Time `json:",omitzero"`
	Durable bool

	// Only a run has these. Its text is the first Chunks of the Planned ones, and then the Rest.
	SessionID       string `json:",omitempty"`
	Chunks, Planned int    `json:",omitempty"`
	Rest            string `json:",omitempty"`
}

// IsRun tells a run from an agent.
func (s Sighting) IsRun() bool { return s.ID != s.AgentID }

// Finished reports whether its end is stored.
func (s Sighting) Finished() bool { return s.State.Final() && s.Durable }

func (s Sighting) String() string {
	if s.IsRun() {
		return "run " + s.ID + " (" + s.Name + ")"
	}
	return "agent " + s.ID + " (" + s.Name + ")"
}

// A Folder is an agent's, with the bytes of its log.
type Folder struct {
	AgentID string
	Log     int64
}

// A LogReading is a plain agent's log from its first line, as pages had it or as a follower got it.
type LogReading struct {
	Window
	AgentID  string
	Followed bool
	// Whole says that it was read to its end, and Finished that the agent had finished by the time it was.
	Whole, Finished bool
	Stretches       []Stretch
	// Wrong are the lines that are not as they were printed.
	Wrong []uint64 `json:",omitempty"`
}

// A Stretch is lines that came one after another, or a gap. Both ends are included.
type Stretch struct {
	From, To uint64
	Gap      bool `json:",omitempty"`
}

// Add appends a stretch, and joins lines to those that they follow.
func (r *LogReading) Add(s Stretch) {
	if n := len(r.Stretches); n > 0 && !s.Gap && !r.Stretches[n-1].Gap && r.Stretches[n-1].To+1 == s.From {
		r.Stretches[n-1].To = s.To
		return
	}
	r.Stretches = append(r.Stretches, s)
}

// LastLine returns the number of the last line that came, or 0.
func (r LogReading) LastLine() (last uint64) {
	for _, s := range r.Stretches {
		if !s.Gap {
			last = max(last, s.To)
		}
	}
	return last
}

// A Watcher is all that a subscriber to the stored events was sent, over all its connections.
type Watcher struct {
	Name     string
	Arrivals []Arrival
}

// An Arrival is an event with the time that it carries, or a gap with the time at which it came.
type Arrival struct {
	Receipt
	Time time.Time
}
