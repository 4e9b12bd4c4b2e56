package history

import (
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

const (
	// Scheduler is the principal of the part jobs.
	Scheduler = "scheduler"
	// PlainJobProfile is the profile of its agents that do not converse.
	PlainJobProfile = "job-plain"
)

// Jobs is what the part jobs knows.
type Jobs struct {
	Schedules []Schedule
	Requests  []*JobRequest
	Ledgers   map[string][]ledger.Entry
	// Starts last from the launch of each daemon until it served or had gone. In Outages there was none.
	Starts, Outages []Window
}

// A Schedule is a job that fires at each multiple of a period. Its name is also that of each of its turns.
type Schedule struct {
	Job         string
	Period      time.Duration
	SkipsMissed bool
}

// A JobRequest is a delivery with all its repeats, or one call of job.run.
type JobRequest struct {
	// Name is the delivery's id, and the name of the turn that it asks for.
	Name    string
	Answers []api.Firing
}
