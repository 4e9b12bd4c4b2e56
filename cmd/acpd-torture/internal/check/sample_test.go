package check

import (
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A sample is a made-up history, which tests spoil.
type sample struct{ history.History }

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func between(from, to int) history.Window { return history.Window{From: at(from), To: at(to)} }

func stateChange(second int, id string, from, to api.State, reason string, code *int) api.Event {
	return api.Event{Type: api.StateChange, Time: at(second), AgentID: id, Name: id, OldState: from, NewState: to, Reason: reason, ExitCode: code}
}

func acknowledged(second int, method string, state api.State) history.Call {
	return history.Call{Window: between(second-1, second+1), Method: method, AgentID: "plain", Status: &api.Status{State: state}}
}

func refused(second int, method, reason string) history.Call {
	call := history.Call{Window: between(second, second), Method: method, Refusal: new(api.Refusal)}
	call.Refusal.Data.Reason = reason
	return call
}

func note(attempt int64, second int, kind ledger.Kind, key string, n uint64) ledger.Entry {
	return ledger.Entry{Attempt: attempt, Time: at(second), Kind: kind, Key: key, N: n}
}

// newSample returns a correct history. The agent "plain" prints three lines and fails,
// is restarted by its policy, prints one more, and is paused and stopped. The
// agent "talker" serves a turn of two chunks and a tool.
func newSample() *sample {
	s := &sample{history.History{
		ShimKills: map[string][]history.Window{},
		Events: []api.Event{
			stateChange(10, "plain", "", api.Starting, "requested", nil),
			stateChange(11, "plain", api.Starting, api.Running, "", nil),
			stateChange(20, "plain", api.Running, api.Backoff, "exited", new(3)),
			stateChange(30, "plain", api.Backoff, api.Starting, "", nil),
			stateChange(31, "plain", api.Starting, api.Running, "", nil),
			stateChange(40, "plain", api.Running, api.Paused, "requested", nil),
			stateChange(50, "plain", api.Paused, api.Stopping, "requested", nil),
			stateChange(51, "plain", api.Stopping, api.Stopped, "requested", new(77)),
			stateChange(60, "talker", "", api.Starting, "requested", nil),
			stateChange(61, "talker", api.Starting, api.Running, "", nil),
			{Type: api.RunUpdate, RunID: "run", Time: at(63), Update: &api.Update{Content: api.Block{Text: "<t#1><t#2>"}}},
			{Type: api.RunChange, RunID: "run", Time: at(65), NewState: api.Completed},
			stateChange(70, "talker", api.Running, api.Completed, "exited", new(0)),
		},
		Calls: []history.Call{acknowledged(11, "start", api.Running), acknowledged(40, "pause", api.Paused), acknowledged(51, "stop", api.Stopped)},
		Ledgers: map[string][]ledger.Entry{
			"plain": {
				note(1, 11, ledger.Began, "", 0), note(1, 12, ledger.Printing, ledger.Stdout, 3), note(1, 12, ledger.Printed, ledger.Stdout, 3), note(1, 19, ledger.Exiting, "", 3),
				note(2, 31, ledger.Began, "", 0), note(2, 32, ledger.Printing, ledger.Stdout, 1), note(2, 32, ledger.Printed, ledger.Stdout, 1), note(2, 51, ledger.Exiting, "", 77),
			},
			"talker": {
				note(3, 61, ledger.Began, "", 0), note(3, 62, ledger.Prompted, "t", 0), note(3, 63, ledger.Printing, "t", 2), note(3, 63, ledger.Printed, "t", 2),
				{Attempt: 3, Time: at(64), Kind: ledger.Answered, Key: "tool", Text: api.Allow},
				{Attempt: 3, Time: at(65), Kind: ledger.Replied, Key: "t", Text: "end_turn"},
				note(3, 69, ledger.Exiting, "", 0),
			},
		},
		Agents: []api.Status{{AgentID: "plain", Owner: api.Owner, State: api.Stopped}, {AgentID: "talker", Owner: api.Owner, Profile: "p", State: api.Completed}},
		Turns: []*history.Turn{{
			Name: "t", Prompt: "go", Accepted: true, RunID: "run", Text: "<t#1><t#2>", Whole: true,
			Verdicts: map[string]bool{"tool": true}, Decided: []string{"tool"},
		}},
		Runs: []api.Run{{
			RunID: "run", AgentID: "talker", State: api.Completed, Content: "<t#1><t#2>", Messages: []api.Said{{Content: "go"}},
			Approvals: []api.Approval{{ToolID: "tool", State: api.Approved}}, EndedAt: at(65),
		}},
	}}
	for i := range s.Events {
		s.Events[i].Seq = uint64(i + 1)
	}
	s.store([]uint64{1, 2, 3}, []uint64{1})
	return s
}

// store makes the plain agent's log of these lines of each attempt.
func (s *sample) store(attempts ...[]uint64) {
	var log []history.Line
	for i, numbers := range attempts {
		for _, n := range numbers {
			log = append(log, history.Line{Number: uint64(len(log) + 1), Stream: ledger.Stdout, Text: ledger.Line(int64(i+1), ledger.Stdout, n)})
		}
	}
	s.Logs = map[string][]history.Line{"plain": log}
}

// deliver adds a subscriber that got everything, and then lets spoil change its receipts.
// The first attempt's lines are its receipts 2 to 4, and the second's is 8.
func (s *sample) deliver(spoil func([]history.Receipt) []history.Receipt) {
	var events, lines []history.Receipt
	for _, e := range s.Events {
		events = append(events, history.ReceiptFor(e))
	}
	for _, line := range s.Logs["plain"] {
		lines = append(lines, history.Receipt{AgentID: "plain", Line: line.Number, Digest: line.Digest()})
	}
	s.Subscribers = []*history.Subscriber{{Receipts: spoil(slices.Concat(events[:2], lines[:3], events[2:5], lines[3:], events[5:]))}}
}

func (s *sample) killShim(id string, second int) {
	s.ShimKills[id] = append(s.ShimKills[id], between(second, second))
}

func (s *sample) add(e api.Event) {
	e.Seq = uint64(len(s.Events) + 1)
	s.Events = append(s.Events, e)
}

func (s *sample) note(id string, e ledger.Entry) { s.Ledgers[id] = append(s.Ledgers[id], e) }

// interrupt has the run end without its agent having ended the turn.
func (s *sample) interrupt() {
	s.Runs[0].State, s.Events[11].NewState = api.Interrupted, api.Interrupted
}
