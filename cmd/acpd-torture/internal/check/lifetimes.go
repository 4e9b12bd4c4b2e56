package check

import (
	"maps"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A lifetime is all that was seen of one of the tenant's agents or runs.
type lifetime struct {
	// The Sighting is the latest.
	history.Sighting
	// It was there at some time after lastSeen, and known to be stored at known.
	lastSeen, known time.Time
	// finished is when its end was first seen to be stored, and missed when it was first found to be gone.
	finished, missed time.Time
	heldUntil        time.Time
}

// lifetimes are by the id of the agent or run.
type lifetimes map[string]*lifetime

// outlasts reports whether something was still there after a time.
func (l lifetimes) outlasts(id string, t time.Time) bool {
	return l[id] != nil && l[id].lastSeen.After(t)
}

// traceLifetimes goes through the surveys, and checks that each sighting goes on from the one before.
func (c *checker) traceLifetimes() lifetimes {
	all, present := lifetimes{}, lifetimes{}
	for _, a := range c.Retention.Admissions {
		all[a.ID] = &lifetime{Sighting: a.Sighting, lastSeen: a.From, known: a.To, heldUntil: a.HeldUntil}
	}
	unsurveyed := slices.SortedFunc(maps.Values(all), func(a, b *lifetime) int { return a.known.Compare(b.known) })
	for _, survey := range c.Retention.Surveys {
		for len(unsurveyed) > 0 && unsurveyed[0].known.Before(survey.From) {
			if l := unsurveyed[0]; l.missed.IsZero() {
				present[l.ID] = l
			}
			unsurveyed = unsurveyed[1:]
		}
		before := present
		present = lifetimes{}
		for _, seen := range survey.Sightings {
			l := all[seen.ID]
			if l == nil {
				l = &lifetime{Sighting: seen, known: survey.To}
				all[seen.ID] = l
			}
			c.sight(l, seen, survey.Window)
			present[seen.ID] = l
		}
		for id, l := range before {
			if present[id] == nil {
				l.missed = survey.To
			}
		}
	}
	return all
}

func (c *checker) sight(l *lifetime, seen history.Sighting, survey history.Window) {
	c.Checked["sightings of agents and runs that are to expire"]++
	if !l.missed.IsZero() {
		c.expiry(l)
		c.find(Invented, "%v was gone at %s, and back at %s", seen, clock(l.missed), clock(survey.To))
		l.missed = time.Time{}
	}
	if survey.From.After(l.known) { // or the reply to its caller may be the later of the two
		c.goesOnFrom(l.Sighting, seen, "at "+clock(survey.To))
	}
	c.wholeText(seen, "at "+clock(survey.To))
	if survey.From.After(l.known) || !l.Finished() {
		l.Sighting = seen
	}
	l.lastSeen = survey.From
	if seen.Finished() && l.finished.IsZero() {
		l.finished = survey.To
	}
}

// goesOnFrom checks that nothing which an earlier sighting had as stored has been taken back.
func (c *checker) goesOnFrom(earlier, later history.Sighting, where string) {
	if later.Chunks < earlier.Chunks {
		c.find(Lost, "%v had %d chunks, and has only %d %s", earlier, earlier.Chunks, later.Chunks, where)
	}
	// A prompt starts a conversing agent again.
	_, isPrinter := c.Retention.Printouts[earlier.Name]
	if earlier.Finished() && (isPrinter || earlier.IsRun()) && later.State != earlier.State {
		c.find(Lost, "%v was %s, and is %s %s", earlier, earlier.State, later.State, where)
	}
}

// wholeText checks that a run has its prompt and the start of its reply, and all of that if it has completed.
func (c *checker) wholeText(run history.Sighting, where string) {
	switch {
	case !run.IsRun():
	case run.Name == "":
		c.find(Lost, "run %s has no prompt %s", run.ID, where)
	case run.Rest != "":
		c.find(Lost, "%v has a part of its text %s: %q follows its first %d chunks", run, where, run.Rest, run.Chunks)
	case run.State == api.Completed && run.Chunks < run.Planned:
		c.find(Lost, "%v has a part of its text %s: %d of %d chunks", run, where, run.Chunks, run.Planned)
	}
}

// earliestEnd returns a time before which it had not ended.
func (c *checker) earliestEnd(l *lifetime) time.Time {
	if l.State.Final() && !l.EndedAt.IsZero() {
		return l.EndedAt
	}
	held := history.Window{From: l.CreatedAt, To: l.heldUntil}
	if !l.missed.IsZero() && l.missed.Before(held.To) {
		held.To = l.missed
	}
	if l.heldUntil.IsZero() || c.mayHaveDied(l.AgentID, held) {
		return l.CreatedAt
	}
	return l.heldUntil
}

// mayBeDropped reports whether the manual lets something be gone by a time, if it is from no earlier than another.
func (c *checker) mayBeDropped(from, by time.Time) bool {
	return by.Sub(from) >= c.Retention.Period || !by.Before(from) && during(c.Retention.Pressures, history.Window{From: from, To: by})
}

// expiry checks that something went neither while it was live nor before its time.
func (c *checker) expiry(l *lifetime) {
	if l.missed.IsZero() {
		return
	}
	c.Checked["agents and runs that expired"]++
	end := c.earliestEnd(l)
	if !during(c.Retention.Pressures, history.Window{From: end, To: l.missed}) {
		c.Checked["agents and runs that expired on a disk with room"]++
	}
	if l.missed.Before(end) {
		c.find(Lost, "%v was dropped while it was live, by %s", l.Sighting, clock(l.missed))
	} else if !c.mayBeDropped(end, l.missed) {
		c.find(Lost, "%v was dropped too young: at most %v after its end, by %s, on a disk with room", l.Sighting, l.missed.Sub(end), clock(l.missed))
	}
}
