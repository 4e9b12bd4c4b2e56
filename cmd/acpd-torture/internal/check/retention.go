package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// Kept is for what should have been dropped.
const Kept Kind = "kept"

// logOvershoot is how far the log of an unfinished agent may pass max_disk.
const logOvershoot = 1 << 20

// retention judges the part of that name.
func (c *checker) retention() {
	c.tenancies = c.traceLifetimes()
	for _, id := range slices.Sorted(maps.Keys(c.tenancies)) {
		c.expiry(c.tenancies[id])
	}
	for _, survey := range c.Retention.Surveys {
		c.wholeRecords(survey)
		c.diskBound(survey)
	}
	for _, reading := range c.Retention.Readings {
		c.printout(reading, reading.To, "")
	}
	c.watchers()
	for _, call := range c.Calls {
		if call.Principal == history.Tenant && call.Refusal != nil {
			c.tenantRefusal(call)
		}
	}
	for _, what := range c.Retention.Overdue {
		c.find(Kept, "%s never expired", what)
	}
}

// tenantRaces holds the refusals that each method may get because something moved on or expired first.
// Whether it expired in time is judged from the surveys.
var tenantRaces = map[string][]string{
	"start":           {"start_failed"},
	"prompt":          {"start_failed", "not_found"},
	"logs":            {"not_found"},
	"stop":            {"not_found"},
	"wait":            {"not_found"},
	"run.wait":        {"not_found"},
	"approval.decide": {"not_found", "conflict"},
}

func (c *checker) tenantRefusal(call history.Call) {
	reason := call.Refusal.Data.Reason
	if reason == "start_failed" && !c.mayFailToStart(call) {
		c.find(Refused, "%s at %s, with no fault: %v", call.Method, clock(call.To), call.Refusal)
	} else if !slices.Contains(tenantRaces[call.Method], reason) && !c.excuseRefusal(call) {
		c.find(Refused, "%s at %s: %v", call.Method, clock(call.To), call.Refusal)
	}
}

// mayFailToStart looks further back than the call, since a repeat with the same key gets the outcome of the first try.
func (c *checker) mayFailToStart(call history.Call) bool {
	lately := history.Window{From: call.From.Add(-c.Retention.Period), To: call.To}
	return c.hadShortage(lately) || during(c.FailedWrites, lately) || c.mayHaveDied(call.Refusal.Data.AgentID, lately)
}

// wholeRecords checks that what was still there after a survey had its files or its session in that survey.
func (c *checker) wholeRecords(survey history.Survey) {
	logs := map[string]int64{}
	for _, folder := range survey.Folders {
		logs[folder.AgentID] = folder.Log
	}
	for _, seen := range survey.Sightings {
		if !c.tenancies.outlasts(seen.ID, survey.To) {
			continue
		}
		if seen.IsRun() && !slices.Contains(survey.Sessions, seen.SessionID) {
			c.find(Lost, "%v has outlived its session, at %s", seen, clock(survey.To))
		}
		hasPrinted := !seen.IsRun() && seen.Finished() && seen.State == api.Completed && c.Retention.Printouts[seen.Name] > 0
		if hasPrinted && logs[seen.ID] == 0 && !c.excuseLostOutput(c.tenancies[seen.ID], survey.To) {
			c.find(Lost, "%v is a record without its files, at %s", seen, clock(survey.To))
		}
	}
}

// excuseLostOutput reports whether a fault explains why a log lacks its last lines at a time, and if so counts it.
func (c *checker) excuseLostOutput(l *lifetime, by time.Time) bool {
	unfinished := history.Window{From: l.CreatedAt, To: by}
	if !l.finished.IsZero() && l.finished.Before(by) {
		unfinished.To = l.finished
	}
	end := c.earliestEnd(l)
	switch {
	case c.mayHaveDied(l.AgentID, unfinished):
		c.Excused["readings of logs that a killed shim or a power cut had cut short"]++
	case c.mayBeDropped(end, by) && c.couldNotWrite(history.Window{From: end, To: by}):
		c.Excused["readings of logs that expired before their record on a full disk"]++
	default:
		return false
	}
	return true
}

// diskBound checks the logs alone against max_disk, since the database's used pages cannot be seen from outside.
func (c *checker) diskBound(survey history.Survey) {
	c.Checked["measurements of the disk"]++
	var used, allowed int64
	lately := c.lately(survey.Window)
	for _, folder := range survey.Folders {
		used += folder.Log
		switch l := c.tenancies[folder.AgentID]; {
		case l != nil && c.isBeingDeleted(l, lately):
			allowed += folder.Log
		// The daemon checks the disk up to a second after an agent has finished.
		case l == nil || l.finished.IsZero() || l.finished.After(lately.From):
			allowed += min(folder.Log, logOvershoot)
		}
		if folder.Log > c.Retention.LogMaxSize {
			c.find(Kept, "the log of %s takes %d bytes at %s, which passes log_max_size", folder.AgentID, folder.Log, clock(survey.To))
		}
	}
	if used > c.Retention.MaxDisk+allowed {
		c.find(Kept, "logs take %d bytes at %s, which passes max_disk by more than %d", used, clock(survey.To), allowed)
	}
}

// isBeingDeleted reports whether an agent's record has gone, and the daemon has had no time since to delete its folder.
func (c *checker) isBeingDeleted(l *lifetime, lately history.Window) bool {
	if l.missed.IsZero() || l.missed.After(lately.To) {
		return false
	}
	return l.missed.After(lately.From) || during(c.Shortages, lately) || during(c.FailedWrites, lately)
}

// printout checks a reading of a log whose lines are those of the original by a time.
func (c *checker) printout(r history.LogReading, by time.Time, where string) {
	l := c.tenancies[r.AgentID]
	if l == nil { // it came and went between two surveys, and its caller was never told of it
		return
	}
	c.Checked["readings of logs that are to expire"]++
	what := fmt.Sprintf("the log of %v, as read by %s%s", l.Sighting, clock(by), where)
	if len(r.Wrong) > 0 {
		c.find(Invented, "%s: line %d is not as it was printed", what, r.Wrong[0])
	}
	printed, next := c.Retention.Printouts[l.Name], uint64(1)
	// The log of an agent that is being removed goes from under its readers.
	stays := c.tenancies.outlasts(r.AgentID, by)
	for _, s := range r.Stretches {
		switch {
		case s.From > next:
			c.find(Lost, "%s: the lines %d to %d are missing, with no gap for them", what, next, s.From-1)
		case s.From < next || s.To < s.From:
			c.find(Repeated, "%s: %d to %d come after %d", what, s.From, s.To, next-1)
		case s.To > printed && !s.Gap:
			c.find(Invented, "%s: line %d is beyond the %d that were printed", what, s.To, printed)
		case s.Gap && stays && !c.mayBeRotated(l, s.To, by) && !c.excuseLostOutput(l, by):
			c.find(Lost, "%s: nothing explains the gap for the lines %d to %d of %d", what, s.From, s.To, printed)
		}
		next = s.To + 1
	}
	if stays && r.Whole && r.Finished && l.State == api.Completed && r.LastLine() < printed && !c.excuseLostOutput(l, by) {
		c.find(Lost, "%s: it ends with line %d of %d", what, r.LastLine(), printed)
	}
}

// mayBeRotated reports whether a line may have made room for later ones. The newest segment never does,
// and a segment is full long after the few lines that a quiet printer has.
func (c *checker) mayBeRotated(l *lifetime, line uint64, by time.Time) bool {
	printed := c.Retention.Printouts[l.Name]
	isLoud := int64(printed)*ledger.LongLineBytes > c.Retention.LogMaxSize
	return isLoud && line < printed && during(c.Retention.Pressures, history.Window{From: l.CreatedAt, To: by})
}

// watchers checks that each got every event or a gap for it, and that no gap has an event that was too young to go.
func (c *checker) watchers() {
	events := map[uint64]history.Arrival{}
	for _, w := range c.Retention.Watchers {
		for _, a := range w.Arrivals {
			if other, known := events[a.Seq]; a.GapTo == 0 && known && other.Digest != a.Digest {
				c.find(Invented, "%s got an event %d that is not the one that had come before", w.Name, a.Seq)
			} else if a.GapTo == 0 {
				events[a.Seq] = a
			}
		}
	}
	seqs := slices.Sorted(maps.Keys(events))
	for _, w := range c.Retention.Watchers {
		next := uint64(1)
		for _, a := range w.Arrivals {
			c.Checked["events and gaps delivered while events expire"]++
			if a.Seq > next {
				c.find(Lost, "%s got neither the events %d to %d nor a gap for them", w.Name, next, a.Seq-1)
			} else if a.Seq < next {
				c.find(Repeated, "%s got %d after %d", w.Name, a.Seq, next-1)
			}
			// The last event of a gap is no older than any before it that a watcher got.
			if n, _ := slices.BinarySearch(seqs, a.GapTo+1); n > 0 && !c.mayBeDropped(events[seqs[n-1]].Time, a.Time) {
				age := a.Time.Sub(events[seqs[n-1]].Time)
				c.find(Lost, "%s got a gap for event %d, which was only %v old, on a disk with room", w.Name, a.GapTo, age)
			}
			next = max(a.Seq, a.GapTo) + 1
		}
	}
}
