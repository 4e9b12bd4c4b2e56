package check

import (
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// cutPower cuts the power, at a moment when the plain agent has a shim or has none.
func (s *sample) cutPower(second int, hasShim bool) {
	s.PowerCuts = append(s.PowerCuts, between(second, second))
	if hasShim {
		s.ShimsCut = map[string][]history.Window{"plain": s.PowerCuts}
	}
}

// loseFirstAttempt has a power cut take the first attempt's exit and its last line. The second attempt's line gets a number.
func (s *sample) loseFirstAttempt(number uint64) {
	s.cutPower(15, true)
	s.Events[2].Reason, s.Events[2].ExitCode = "lost", nil
	s.store([]uint64{1, 2}, []uint64{1})
	s.Logs["plain"][2].Number = number
}

func (s *sample) exitAt(second, code int, said string) {
	s.Exits = []history.Exit{{Window: between(second, second), Served: true, Code: code, LastLines: []string{said}}}
}

func TestWhatPowerCutsAndFailingDisksMayCost(t *testing.T) {
	failing := []history.Window{between(80, 81)}
	judge(t, "", map[string]func(*sample){
		"the last line and the exit": func(s *sample) { s.loseFirstAttempt(100_003) },
		"a refusal": func(s *sample) {
			s.FailedWrites, s.Calls = failing, append(s.Calls, refused(80, "start", "unavailable"))
		},
		"an exit of the daemon": func(s *sample) { s.FailedWrites = failing; s.exitAt(80, 1, "may or may not be stored") },
	})
	judge(t, Lost, map[string]func(*sample){
		"a line whose shim had exited": func(s *sample) { s.cutPower(19, false); s.store([]uint64{1, 2}, []uint64{1}) },
		"a line of an ended process":   func(s *sample) { s.cutPower(25, true); s.store([]uint64{1, 2}, []uint64{1}) },
		"numbers with no cut":          func(s *sample) { s.Logs["plain"][3].Number = 100_004 },
		"an ignored flush":             func(s *sample) { s.FailedFlushes = []history.FailedFlush{{Ignored: true}} },
	})
	judge(t, Repeated, map[string]func(*sample){
		"a number that may have been served": func(s *sample) { s.loseFirstAttempt(3) },
	})
	judge(t, WrongExit, map[string]func(*sample){
		"an exit whose shim had exited": func(s *sample) { s.cutPower(19, false); s.Events[2].ExitCode = nil },
		"a stop that nobody asked for":  func(s *sample) { s.Calls = s.Calls[:1] },
	})
	judge(t, Crashed, map[string]func(*sample){
		"a panic on a failing disk": func(s *sample) { s.FailedWrites = failing; s.exitAt(80, 2, "panic") },
		"an exit on a sound disk":   func(s *sample) { s.exitAt(80, 1, "may or may not be stored") },
	})
	judge(t, Refused, map[string]func(*sample){
		"a refusal after a freeze": func(s *sample) {
			s.Freezes, s.Calls = failing, append(s.Calls, refused(81, "start", "unavailable"))
		},
	})
}
