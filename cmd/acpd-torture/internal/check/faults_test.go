package check

import (
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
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

// failTalkersStart has the talker's process fail to start, while its run is queued.
func (s *sample) failTalkersStart() {
	s.Events = s.Events[:9]
	s.add(api.Event{Type: api.RunChange, RunID: "run", Time: at(65), NewState: api.Failed})
	s.add(stateChange(65, "talker", api.Starting, api.Failed, "start_failed", nil))
	s.Agents[1].State = api.Failed
	s.Runs[0] = api.Run{RunID: "run", AgentID: "talker", State: api.Failed, Messages: s.Runs[0].Messages, EndedAt: at(65)}
	s.Turns[0] = &history.Turn{Name: "t", Prompt: "go", Accepted: true, RunID: "run"}
	delete(s.Ledgers, "talker")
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
		"a start and its turn":  func(s *sample) { s.FailedWrites = []history.Window{between(61, 62)}; s.failTalkersStart() },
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
		"a start on a sound disk":       func(s *sample) { s.FailedWrites = failing; s.failTalkersStart() },
		"a turn whose process had run":  func(s *sample) { s.FailedWrites = []history.Window{between(61, 62)}; s.interrupt() },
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
