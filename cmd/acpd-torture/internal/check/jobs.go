package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A firing is a stored one.
type firing struct {
	api.Firing
	event *api.Event
	// run is set if it began one that is stored. heard counts how often an agent got that run's prompt.
	run   *jobRun
	heard int
}

func (f *firing) String() string {
	return fmt.Sprintf("the firing of %s at %s (event %d)", f.Job, clock(f.Time), f.event.Seq)
}

// A jobRun is a run of the jobs' principal, with its first event and its last.
type jobRun struct {
	api.Run
	turn       string
	first, end *api.Event
	firings    int
}

// jobs compares the stored firings with the answers to requests, with the work that ran, and with the schedules.
func (c *checker) jobs() {
	if len(c.Jobs.Schedules) == 0 {
		return
	}
	c.refusalsOf(history.Scheduler)
	runs := c.jobRuns()
	firings := c.storedFirings(runs)
	c.answersOfJobs(firings)
	c.promptsOfJobs(firings)
	c.agentsOfJobs(firings)
	for _, run := range runs {
		if run.firings != 1 {
			c.find(Invented, "the run %s of the turn %s has %d firings", run.RunID, run.turn, run.firings)
		}
	}
	for _, schedule := range c.Jobs.Schedules {
		own := slices.DeleteFunc(slices.Clone(firings), func(f *firing) bool { return f.Job != schedule.Job })
		c.overlaps(own)
		c.scheduledTimes(schedule, slices.DeleteFunc(own, func(f *firing) bool { return f.Trigger != api.BySchedule }))
	}
}

// jobRuns returns the runs of the jobs' principal, by id.
func (c *checker) jobRuns() map[string]*jobRun {
	agents := map[string]bool{}
	for _, status := range c.Agents {
		agents[status.AgentID] = status.Owner == history.Scheduler
	}
	runs := map[string]*jobRun{}
	for _, run := range c.Runs {
		if agents[run.AgentID] {
			var script struct{ Turn string }
			_ = json.Unmarshal([]byte(run.Prompt()), &script) // any other prompt is a turn that nobody asked for
			runs[run.RunID] = &jobRun{Run: run, turn: script.Turn}
		}
	}
	for i := range c.Events {
		e := &c.Events[i]
		if run := runs[e.RunID]; run != nil && e.Type == api.RunChange {
			run.first, run.end = cmp.Or(run.first, e), e
		}
	}
	return runs
}

func (c *checker) storedFirings(runs map[string]*jobRun) (firings []*firing) {
	// A firing whose prompt was refused does not say which process failed to start.
	var shimKills []history.Window
	for _, status := range c.Agents {
		if status.Owner == history.Scheduler {
			shimKills = append(shimKills, c.ShimKills[status.AgentID]...)
		}
	}
	for i := range c.Events {
		f := &firing{event: &c.Events[i]}
		if f.event.Type != api.JobFired || json.Unmarshal(f.event.Firing, &f.Firing) != nil {
			continue
		}
		c.Checked["firings"]++
		firings = append(firings, f)
		if run := runs[f.RunID]; run != nil && run.first != nil {
			f.run = run
			run.firings++
		} else if f.Outcome == api.FiringStarted && f.AgentID == "" {
			c.find(Lost, "%v has no stored run", f)
		}
		if f.Outcome == api.FiringFailed {
			c.failedFiring(f, shimKills)
		}
	}
	return firings
}

func (c *checker) failedFiring(f *firing, shimKills []history.Window) {
	w := history.Window{From: f.Time, To: f.event.Time}
	if during(shimKills, w) || during(c.PowerCuts, w) || c.hadShortage(c.lately(w)) {
		c.Excused["firings whose start a fault made fail"]++
	} else {
		c.find(Refused, "%v failed: %.200s", f, f.Detail)
	}
}

// answersOfJobs checks that each request started its work at most once, and that every answer to it is that firing.
func (c *checker) answersOfJobs(firings []*firing) {
	started, stored := map[string][]*firing{}, map[api.Firing]bool{}
	for _, f := range firings {
		stored[f.Firing] = true
		switch {
		case f.Outcome != api.FiringStarted:
		case f.Trigger == api.ByWebhook:
			started[f.Delivery] = append(started[f.Delivery], f)
		case f.run != nil && f.run.turn != f.Job:
			started[f.run.turn] = append(started[f.run.turn], f)
		}
	}
	for _, request := range c.Jobs.Requests {
		if own := started[request.Name]; len(own) > 1 {
			c.find(RunTwice, "%s started both %v and %v", request.Name, own[0], own[1])
		}
		delete(started, request.Name)
		for _, answer := range request.Answers {
			c.Checked["acknowledged firings"]++
			if !stored[answer] {
				c.find(Lost, "%s was answered with the firing %s, which is not stored", request.Name, api.Encode(answer))
			}
		}
	}
	for name, own := range started {
		c.find(Invented, "%v is for %q, which nobody asked for", own[0], name)
	}
}

// promptsOfJobs checks that agents got each firing's prompt once, and no other.
func (c *checker) promptsOfJobs(firings []*firing) {
	// All runs of a schedule have one prompt. They do not overlap, so an agent's belongs to the last that had begun.
	byTurn := map[string][]*firing{}
	for _, f := range firings {
		if f.run != nil {
			byTurn[f.run.turn] = append(byTurn[f.run.turn], f)
		}
	}
	for _, own := range byTurn {
		slices.SortFunc(own, inOrderOfRuns)
	}
	for id, entries := range c.Jobs.Ledgers {
		for _, e := range entries {
			if e.Kind != ledger.Prompted {
				continue
			}
			own := byTurn[e.Key]
			begun, _ := slices.BinarySearchFunc(own, e.Time, func(f *firing, t time.Time) int { return f.run.first.Time.Compare(t) })
			if begun == 0 {
				c.find(Invented, "agent %s got the turn %s at %s, without a firing", id, e.Key, clock(e.Time))
			} else {
				own[begun-1].heard++
			}
		}
	}
	for _, f := range firings {
		if f.run != nil {
			c.ranOnce(f, f.heard, f.run.State, c.processWasHarmed(f.run.AgentID, f.run.EndedAt))
		}
	}
}

func inOrderOfRuns(a, b *firing) int { return cmp.Compare(a.run.first.Seq, b.run.first.Seq) }

// agentsOfJobs checks that each firing of a plain profile ran once, and that no plain agent ran without one.
func (c *checker) agentsOfJobs(firings []*firing) {
	unclaimed := map[string]int{}
	for id, entries := range c.Jobs.Ledgers {
		for _, e := range entries {
			if e.Kind == ledger.Began {
				unclaimed[id]++
			}
		}
	}
	for _, f := range firings {
		if f.AgentID == "" {
			continue
		}
		a := c.agents[f.AgentID]
		if a == nil {
			c.find(Lost, "%v has no stored agent", f)
			continue
		}
		ended := a.changes[len(a.changes)-1].Time
		c.ranOnce(f, unclaimed[a.id], a.state(), c.processWasHarmed(a.id, ended))
		delete(unclaimed, a.id)
	}
	for _, status := range c.Agents {
		if unclaimed[status.AgentID] > 0 && status.Profile == history.PlainJobProfile {
			c.find(Invented, "agent %s ran without a firing", status.AgentID)
		}
	}
}

// ranOnce judges the work of a firing, which ran some times and ended in a state.
func (c *checker) ranOnce(f *firing, times int, state api.State, harmed bool) {
	switch {
	case times > 1:
		c.find(RunTwice, "%v ran %d times", f, times)
	case times == 1 && f.Outcome != api.FiringStarted:
		c.find(Invented, "%v is %s, and ran", f, f.Outcome)
	case times == 1 && state == api.Completed:
		c.Checked["firings that ran once"]++
	case state != api.Completed && harmed:
		c.Excused["firings whose process a fault ended"]++
	default:
		c.find(Lost, "%v ran %d times and is %s, and nothing that happened explains it", f, times, state)
	}
}

// overlaps checks that no run of a job with a schedule began before the last had ended.
func (c *checker) overlaps(firings []*firing) {
	started := slices.DeleteFunc(slices.Clone(firings), func(f *firing) bool { return f.run == nil })
	slices.SortFunc(started, inOrderOfRuns)
	for i := 1; i < len(started); i++ {
		if started[i].run.first.Seq < started[i-1].run.end.Seq {
			c.find(RunTwice, "%v began while %v was unfinished", started[i], started[i-1])
		}
	}
}

// scheduledTimes checks that each time fired once, unless it was missed and is not to be made up.
func (c *checker) scheduledTimes(s history.Schedule, firings []*firing) {
	slices.SortFunc(firings, func(a, b *firing) int { return a.Time.Compare(b.Time) })
	for i, f := range firings {
		c.Checked["scheduled times"]++
		// A time is made up only if it is the latest that was missed.
		unmissed := history.Window{From: f.Time, To: f.Time.Add(s.Period)}
		if s.SkipsMissed {
			unmissed.To = f.Time
		}
		inOutage := slices.ContainsFunc(c.Jobs.Outages, func(o history.Window) bool { return o.From.Before(unmissed.From) && o.To.After(unmissed.To) })
		switch {
		case f.Time.UnixNano()%int64(s.Period) != 0 || f.event.Time.Before(f.Time):
			c.find(Invented, "%v came at %s, and is for no time that was due", f, clock(f.event.Time))
		case inOutage:
			c.find(Invented, "%v makes up a missed time that should leave no record", f)
		case i > 0 && f.Time.Equal(firings[i-1].Time):
			c.find(Repeated, "%v repeats event %d", f, firings[i-1].event.Seq)
		case i > 0 && f.Time.Sub(firings[i-1].Time) > s.Period:
			c.missedTimes(s, firings[i-1], f)
		}
	}
}

// missedTimes judges the times between two firings, which have no record.
func (c *checker) missedTimes(s history.Schedule, before, after *firing) {
	// They were missed if a daemon started after the last of them. Unless the job skips, that daemon
	// has made up the latest time that it missed, which must thus be the firing after them.
	start := history.Window{From: after.Time, To: after.event.Time}
	if s.SkipsMissed {
		start = history.Window{From: after.Time.Add(-s.Period), To: after.Time}
	}
	next, _ := slices.BinarySearchFunc(c.Jobs.Starts, start.From, func(w history.Window, t time.Time) int { return w.To.Compare(t) })
	missed := int(after.Time.Sub(before.Time)/s.Period) - 1
	switch {
	case next < len(c.Jobs.Starts) && c.Jobs.Starts[next].Overlaps(start):
		c.Excused["scheduled times that were missed while no daemon served"] += missed
	case c.waitedForDiskUntil(before, start.From):
		c.Excused["scheduled times that were missed while a firing waited for the disk"] += missed
	default:
		c.find(Lost, "%d times before %v have no record, and the latest was not made up", missed, after)
	}
}

// longestStoring is how long after the time of its event a firing may still be waiting for that to be stored.
const longestStoring = 500 * time.Millisecond

// waitedForDiskUntil reports whether the disk held a firing up, and it may still have been waiting at a time.
func (c *checker) waitedForDiskUntil(f *firing, t time.Time) bool {
	storing := history.Window{From: f.event.Time, To: f.event.Time.Add(longestStoring)}
	return c.diskRefused(history.Window{From: f.Time, To: f.event.Time}) && (t.Before(storing.To) || during(c.Freezes, storing))
}
