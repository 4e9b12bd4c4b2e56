//go:build linux

package scale

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
	"github.com/acpd/acpd/config/wire"
)

// few is the size of a page, and how far from the end a short replay starts.
const few = 100

// usageLifetime is longer than the daemon keeps an agent's CPU time and memory.
const usageLifetime = 600 * time.Millisecond

// An operation returns how long its measured part took.
type operation struct {
	name, title string
	run         func(*filledDaemon, context.Context) (time.Duration, error)
}

// An expectation says how much more an operation may cost in the larger daemon.
type expectation struct {
	operation
	growth float64
}

// A dimension is something that a daemon holds more or less of.
type dimension struct {
	name         string
	size         int
	fill         func(*filledDaemon, context.Context, int) error
	expectations []expectation
}

func dimensions(s Sizes) []dimension {
	var (
		inspect    = operation{"inspect", "`inspect`", (*filledDaemon).inspect}
		page       = operation{"page", "`list`, the first 100", (*filledDaemon).listPage}
		list       = operation{"list", "`list`, whole, measuring each agent", (*filledDaemon).listAll}
		seek       = operation{"seek", "`logs`, 100 lines after a random one", (*filledDaemon).seek}
		tail       = operation{"tail", "`logs`, the last 100", (*filledDaemon).tail}
		follow     = operation{"replay", "replay the whole log", (*filledDaemon).followAll}
		followEnd  = operation{"replay-end", "replay its last 100 lines", (*filledDaemon).followEnd}
		replay     = operation{"replay", "replay all events", (*filledDaemon).replayAll}
		replayEnd  = operation{"replay-end", "replay the last 100 events", (*filledDaemon).replayEnd}
		replayOne  = operation{"replay-one", "replay one quiet agent's events", (*filledDaemon).replayOne}
		recovery   = operation{"recovery", "recovery", (*filledDaemon).recovery}
		search     = operation{"search", "`run.list`, text that spans two chunks of one run", (*filledDaemon).searchRuns}
		searchAll  = operation{"search-sessions", "`session.list`, the same text", (*filledDaemon).searchSessions}
		newest     = operation{"newest", "`run.list`, the newest 100", (*filledDaemon).newestRuns}
		grep       = operation{"grep", "`logs`, text in one line, with context", (*filledDaemon).grep}
		usage      = operation{"usage", "`usage.report`", (*filledDaemon).usageReport}
		turn       = operation{"prompt", "a prompt, until its run has completed", (*filledDaemon).meteredTurn}
		startAgent = operation{"start", "`start`", (*filledDaemon).start}
	)
	// Starting and prompting come last, because they add events.
	return []dimension{
		{"agents", s.Agents, (*filledDaemon).fillAgents, []expectation{
			{inspect, 1}, {page, 1}, {list, factor}, {replay, factor}, {replayEnd, 1}, {replayOne, 1}, {recovery, factor}, {startAgent, 1},
		}},
		{"lines", s.Lines, (*filledDaemon).fillLines, []expectation{
			{inspect, 1}, {page, 1}, {seek, 1}, {tail, 1}, {grep, factor}, {follow, factor}, {followEnd, 1}, {recovery, 1}, {startAgent, 1},
		}},
		{"events", s.Events, (*filledDaemon).fillEvents, []expectation{
			{inspect, 1}, {page, 1}, {replay, factor}, {replayEnd, 1}, {replayOne, 1}, {recovery, 1}, {startAgent, 1},
		}},
		{"runs", max(s.Events/eventsForEachRun, 1), (*filledDaemon).fillRuns, []expectation{
			{search, factor}, {searchAll, factor}, {newest, 1},
		}},
		{"metered-runs", max(s.Events/eventsForEachMeteredRun, 1), (*filledDaemon).fillMeteredRuns, []expectation{
			{usage, 1}, {recovery, 1}, {turn, 1},
		}},
	}
}

// scan times one call, whose reply must contain want.
func (w *filledDaemon) scan(method string, params any, want string) (time.Duration, error) {
	request, began := acpd.Request(method, params), time.Now()
	_, err := w.Conn.Scan(request, want)
	return time.Since(began), err
}

func (w *filledDaemon) inspect(context.Context) (time.Duration, error) {
	return w.scan("inspect", wire.AgentRef{AgentID: w.subject}, `"state":"running"`)
}

func (w *filledDaemon) listPage(context.Context) (time.Duration, error) {
	return w.scan("list", wire.Page{Limit: few}, w.idlers[0].AgentID)
}

// listAll first lets the daemon's measurements of its agents go stale. Otherwise a
// short list would reuse those of the one before, and a long one could not.
func (w *filledDaemon) listAll(ctx context.Context) (time.Duration, error) {
	if err := testbed.Sleep(ctx, usageLifetime); err != nil {
		return 0, err
	}
	listed, began := 0, time.Now()
	for page := (wire.Page{}); listed == 0 || page.Cursor != ""; {
		answer, err := w.Conn.Scan(acpd.Request("list", page), `"agent_id"`)
		if err != nil {
			return 0, err
		}
		listed += bytes.Count(answer, []byte(`"agent_id"`))
		_, rest, _ := bytes.Cut(answer, []byte(`"next_cursor":"`))
		cursor, _, _ := bytes.Cut(rest, []byte(`"`))
		page.Cursor = string(cursor)
	}
	if listed != len(w.idlers) {
		return 0, fmt.Errorf("listed %d of %d agents", listed, len(w.idlers))
	}
	return time.Since(began), nil
}

func (w *filledDaemon) seek(context.Context) (time.Duration, error) {
	after := rand.IntN(w.lines - few)
	return w.scan("logs", wire.LogsParams{AgentID: w.subject, After: new(uint64(after)), Limit: few}, workload.Ending(after+few))
}

func (w *filledDaemon) tail(context.Context) (time.Duration, error) {
	return w.scan("logs", wire.LogsParams{AgentID: w.subject, Tail: new(few)}, workload.Ending(w.lines))
}

func (w *filledDaemon) grep(context.Context) (time.Duration, error) {
	line := w.lines / 2
	return w.scan("logs", wire.LogsParams{AgentID: w.subject, After: new(uint64(0)), Text: workload.Ending(line), Context: 3}, workload.Ending(line+3))
}

func (w *filledDaemon) recovery(ctx context.Context) (time.Duration, error) {
	return w.Recover(ctx, w.idlers)
}

// start times one more agent, and then takes it away again.
func (w *filledDaemon) start(context.Context) (time.Duration, error) {
	began := time.Now()
	agent, err := acpd.Call[wire.AgentRef](w.Conn, "start", acpd.Command(acpd.Idle...))
	took := time.Since(began)
	for _, method := range []string{"stop", "remove"} {
		if err == nil {
			_, err = acpd.Call[wire.Empty](w.Conn, method, agent)
		}
	}
	return took, err
}
