package check

import (
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

func TestAFullDiskExcusesOnlyTheTimesThatPassWhileAFiringWaits(t *testing.T) {
	fired := func(due, stored int) *firing {
		return &firing{Firing: api.Firing{Time: at(due)}, event: &api.Event{Time: at(stored)}}
	}
	full := []history.Window{between(9, 13)}
	for name, c := range map[string]struct {
		faults   history.History
		stored   int
		findings int
	}{
		"a firing that waited":                 {history.History{FullDisks: full}, 13, 0},
		"one that was late on a sound disk":    {history.History{}, 13, 1},
		"one that was stored before the times": {history.History{FullDisks: full}, 10, 1},
		"one that was frozen as it was stored": {history.History{FullDisks: full, Freezes: []history.Window{between(10, 13)}}, 10, 0},
	} {
		t.Run(name, func(t *testing.T) {
			checker := newChecker(&c.faults)
			checker.scheduledTimes(history.Schedule{Period: time.Second}, []*firing{fired(10, c.stored), fired(13, 13)})
			if len(checker.Findings) != c.findings {
				t.Errorf("want %d findings, and got %q", c.findings, checker.Findings)
			}
		})
	}
}

func TestANotifierMayGoBackOnlyAsFarAsTheDiskRefusedItsPlace(t *testing.T) {
	// The messages 1, 2 and 3 are taken at the seconds 10, 20 and 30, and the daemon is killed at 35.
	message := func(seq int) api.Notification { return api.Notification{Seq: uint64(seq), Timestamp: at(seq)} }
	for name, c := range map[string]struct {
		full     []history.Window
		backTo   int
		findings int
	}{
		"the last message":                 {nil, 3, 0},
		"the one before":                   {nil, 2, 1},
		"the one before, on a full disk":   {[]history.Window{between(20, 21)}, 2, 0},
		"two back, with one place stored":  {[]history.Window{between(10, 11)}, 1, 1},
		"two back, with no place stored":   {[]history.Window{between(10, 21)}, 1, 0},
		"a disk that filled after the two": {[]history.Window{between(32, 33)}, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var n history.Notifier
			var due []tellable
			for seq := 1; seq <= 3; seq++ {
				due = append(due, tellable{Notification: message(seq), due: true})
				n.Arrivals = append(n.Arrivals, history.Post{Notification: message(seq), At: at(10 * seq), Connection: 1, Taken: true})
			}
			n.Arrivals = append(n.Arrivals, history.Post{Notification: message(c.backTo), At: at(40), Connection: 2, Taken: true})
			checker := newChecker(&history.History{Kills: []time.Time{at(35)}, FullDisks: c.full})
			checker.notifier(n, due)
			if len(checker.Findings) != c.findings {
				t.Errorf("want %d findings, and got %q", c.findings, checker.Findings)
			}
		})
	}
}
