package agents

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// A daemon has died halfway through a restart, and something keeps the next from starting the agent.
func TestARestartThatOnlyStopsIsNotAuditedAsDone(t *testing.T) {
	obstacles := map[string]func(*leftovers){
		"a stop on a full disk":   func(l *leftovers) { l.mark(stopMarker{attempt: 1}) },
		"a restore from a backup": (*leftovers).restore,
	}
	for name, obstruct := range obstacles {
		t.Run(name, func(t *testing.T) {
			l := leave(t, restarting(recordIn(wire.StateRunning)))
			obstruct(l)
			l.open(Options{})
			if records := l.auditTrail(); len(records) != 1 || records[0].Outcome != "unavailable" {
				t.Errorf("the audit trail is %+v", records)
			}
		})
	}
}

func TestAStopThatOnlyItsMarkerTellsOfDisablesAutostart(t *testing.T) {
	withPolicy, withNote := recordIn(wire.StateRunning), recordIn(wire.StateStopping)
	withPolicy.Spec.Restart = wire.RestartAlways
	withNote.Attempt.StopNote = []byte(`{}`)
	// Its stop was stored with that wish, and a start of the profile has enabled autostart since.
	undone := recordIn(wire.StateStopping)
	undone.Attempt.StopNote = []byte(`{"hold":true}`)

	held := stopMarker{attempt: 1, disableAutostart: true}
	cases := map[string]struct {
		record   *record
		marker   stopMarker
		disabled bool
	}{
		"starting":                     {recordIn(wire.StateStarting), held, true},
		"running":                      {recordIn(wire.StateRunning), held, true},
		"running, with a policy":       {withPolicy, held, true},
		"in backoff":                   {recordIn(wire.StateBackoff), held, true},
		"restarting":                   {restarting(recordIn(wire.StateRunning)), held, true},
		"stopping for an earlier call": {withNote, held, true},
		"not the last of its profile":  {recordIn(wire.StateRunning), stopMarker{attempt: 1}, false},
		"marked for another attempt":   {recordIn(wire.StateRunning), stopMarker{attempt: 2, disableAutostart: true}, false},
		"enabled again since":          {undone, held, false},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			l := leave(t, test.record)
			l.mark(test.marker)
			if l.open(Options{}).Unfinished() != 0 {
				t.Error("the agent has not finished")
			}
			must(t, l.journal.View(func(tx store.Tx) error {
				if disabled := tx.Has(store.AutostartDisabled, []byte(test.record.Profile)); disabled != test.disabled {
					t.Errorf("whether autostart is disabled: got %v", disabled)
				}
				return nil
			}))
		})
	}
}

func TestARestoredAgentThatWasRunningIsNotSaidNeverToHaveStarted(t *testing.T) {
	l := leave(t, recordIn(wire.StateRunning))
	l.restore()
	var log bytes.Buffer
	l.open(Options{Log: slog.New(slog.NewTextHandler(&log, nil))}).Close()
	if !strings.Contains(log.String(), `cause="its exit record is missing"`) {
		t.Errorf("the daemon logged:\n%s", &log)
	}
}
