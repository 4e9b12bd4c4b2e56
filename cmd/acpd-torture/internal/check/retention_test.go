package check

import (
	"slices"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// expiringHistory has a printer of five lines that ends at second 10, is read and backed up, and has gone at 30.
func expiringHistory() *history.History {
	printer := history.Sighting{ID: "p", AgentID: "p", Name: "quiet", State: api.Completed, CreatedAt: at(9), EndedAt: at(10), Durable: true}
	survey := func(second int) history.Survey {
		return history.Survey{Window: between(second, second), Sightings: []history.Sighting{printer}, Folders: []history.Folder{{AgentID: "p", Log: 100}}}
	}
	log := func() []history.LogReading {
		return []history.LogReading{{Window: between(12, 12), AgentID: "p", Whole: true, Finished: true, Stretches: []history.Stretch{{From: 1, To: 5}}}}
	}
	return &history.History{
		Retention: history.Retention{
			Period: 20 * time.Second, MaxDisk: 4 << 20, LogMaxSize: 3 << 20, Printouts: map[string]uint64{"quiet": 5},
			Surveys: []history.Survey{survey(11), survey(15), {Window: between(30, 30)}}, Readings: log(),
		},
		Backups: history.Backups{Taken: []*history.Backup{{
			Window: between(13, 14), Complete: true, Sound: true, Restore: history.Restore{Succeeded: true},
			Before: history.Contents{Survey: survey(12), Logs: log()}, Restored: history.Contents{Survey: survey(99), Logs: log()},
		}}},
	}
}

func TestWhatExpiryMayAndMayNotDo(t *testing.T) {
	dropEarly := func(h *history.History) { h.Retention.Surveys[2].Window = between(20, 20) }
	shortenLog := func(h *history.History) { h.Retention.Readings[0].Stretches[0].To = 4 }
	for name, c := range map[string]struct {
		want  Kind
		spoil func(*history.History)
	}{
		"nothing":                  {"", func(*history.History) {}},
		"an early drop":            {Lost, dropEarly},
		"one under max_disk":       {"", func(h *history.History) { dropEarly(h); h.Retention.Pressures = []history.Window{between(16, 17)} }},
		"one long after that":      {Lost, func(h *history.History) { dropEarly(h); h.Retention.Pressures = []history.Window{between(1, 9)} }},
		"a short log":              {Lost, shortenLog},
		"one cut while it ran":     {"", func(h *history.History) { shortenLog(h); h.PowerCuts = []history.Window{between(9, 10)} }},
		"one cut after its end":    {Lost, func(h *history.History) { shortenLog(h); h.PowerCuts = []history.Window{between(12, 12)} }},
		"a changed line":           {Invented, func(h *history.History) { h.Retention.Readings[0].Wrong = []uint64{2} }},
		"a log over log_max_size":  {Kept, func(h *history.History) { h.Retention.Surveys[0].Folders[0].Log = 3<<20 + 1 }},
		"a changed end in a copy":  {Lost, func(h *history.History) { h.Backups.Taken[0].Restored.Sightings[0].State = api.Failed }},
		"a copy that lacks events": {Lost, func(h *history.History) { h.Backups.Taken[0].Before.Seq = 1 }},
		"a gap that nothing needs": {Lost, func(h *history.History) {
			h.Retention.Readings[0].Stretches = []history.Stretch{{From: 1, To: 2, Gap: true}, {From: 3, To: 5}}
		}},
		"a drop of what is live": {Lost, func(h *history.History) {
			live := history.Sighting{ID: "l", AgentID: "l", State: api.Running, CreatedAt: at(1)}
			h.Retention.Admissions = []history.Admission{{Window: between(1, 2), Sighting: live, HeldUntil: at(50)}}
			h.Retention.Pressures = []history.Window{between(1, 50)}
		}},
		"an agent that comes back": {Invented, func(h *history.History) {
			h.Retention.Surveys = append(h.Retention.Surveys, h.Retention.Surveys[1])
			h.Retention.Surveys[3].Window = between(40, 40)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := expiringHistory()
			c.spoil(h)
			findings := Check(h).Findings
			if c.want != "" && len(findings) == 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind != c.want }) {
				t.Errorf("want only %q, and got %q", c.want, findings)
			}
		})
	}
}

func TestWhatWasDroppedEarlyIsNamedThoughItCameBack(t *testing.T) {
	h := expiringHistory()
	h.Retention.Surveys = slices.Insert(h.Retention.Surveys, 1, history.Survey{Window: between(13, 13)})
	findings := Check(h).Findings
	if len(findings) != 2 || findings[0].Kind != Lost || findings[1].Kind != Invented {
		t.Errorf("want the drop and the return, and got %q", findings)
	}
}
