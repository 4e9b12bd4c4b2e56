//go:build linux

package scale

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/config/wire"
)

const (
	// eventsForEachRun makes the number of runs from the size that is given for events.
	eventsForEachRun = 100
	chunksInReply    = 40
	runsInSession    = 5
	sessionsAtOnce   = 500
	// oddText is in one reply, half in each of two chunks, and in another case.
	oddText = "quota exceeded"
)

var words = strings.Fields("The test fails because quota handling in `parser.go` was exceeded, so I changed \"Café\" to retry with a backoff and ran it again.")

// script returns a prompt for which the fake agent calls a tool, and replies in many chunks.
func script(random *rand.Rand, isOdd bool) string {
	var b strings.Builder
	b.WriteString(`update {"sessionUpdate":"tool_call","toolCallId":"t","title":"Run the tests","kind":"execute",` +
		`"rawInput":{"command":["bash","-lc","go test ./... 2>&1 | tail -n 40"],"workdir":"/srv/app","timeout_ms":120000}}` + "\ndone t 2000\n")
	for range chunksInReply {
		b.WriteString("say ")
		for range 4 {
			b.WriteString(words[random.IntN(len(words))] + "_")
		}
		b.WriteString("\n")
	}
	if isOdd {
		b.WriteString("say QUOTA EX\nsay CEEDED\n")
	}
	return b.String()
}

func (w *filledDaemon) fillRuns(_ context.Context, n int) error {
	random := rand.New(rand.NewPCG(1, 1))
	prompt := func(i int) wire.PromptParams {
		return wire.PromptParams{Profile: "talker", Message: wire.Prompt{Text: script(random, i == n/2)}}
	}
	return w.fillSessions(n, prompt, func(i int, run wire.Run) error {
		if i == n/2 {
			w.oddRun = run
		}
		return nil
	})
}

// fillSessions sends n prompts, and passes each one's completed run to ended. It has
// many sessions at work at once, so that their commits are shared.
func (w *filledDaemon) fillSessions(n int, prompt func(i int) wire.PromptParams, ended func(i int, run wire.Run) error) error {
	var sessions []string
	for made, round := 0, 0; made < n; round++ {
		if round%runsInSession == 0 {
			sessions = make([]string, min(sessionsAtOnce, max(n/runsInSession, 1)))
		}
		prompts := make([]wire.PromptParams, min(len(sessions), n-made))
		for i := range prompts {
			prompts[i] = prompt(made + i)
			prompts[i].SessionID = sessions[i]
		}
		runs, err := w.converse(prompts)
		if err != nil {
			return err
		}
		for i, run := range runs {
			sessions[i] = run.SessionID
			if err := ended(made+i, run); err != nil {
				return err
			}
		}
		made += len(runs)
	}
	return nil
}

// converse returns the run of each prompt, once all have completed.
func (w *filledDaemon) converse(prompts []wire.PromptParams) ([]wire.Run, error) {
	runs, err := acpd.Batch[wire.Run](w.Conn, "prompt", prompts)
	if err != nil {
		return nil, err
	}
	waits := make([]wire.RunWaitParams, len(runs))
	for i, run := range runs {
		waits[i].RunID = run.RunID
	}
	runs, err = acpd.Batch[wire.Run](w.Conn, "run.wait", waits)
	for _, run := range runs {
		if run.State != wire.RunCompleted {
			return nil, fmt.Errorf("a run is %s", run.State)
		}
	}
	return runs, err
}

func (w *filledDaemon) searchRuns(context.Context) (time.Duration, error) {
	return w.scan("run.list", wire.RunListParams{Text: oddText, Brief: true}, `"runs":[{"run_id":"`+w.oddRun.RunID)
}

func (w *filledDaemon) searchSessions(context.Context) (time.Duration, error) {
	return w.scan("session.list", wire.SessionListParams{Text: oddText}, `"sessions":[{"session_id":"`+w.oddRun.SessionID)
}

func (w *filledDaemon) newestRuns(context.Context) (time.Duration, error) {
	return w.scan("run.list", wire.RunListParams{NewestFirst: true, Brief: true, Page: wire.Page{Limit: few}}, `"state":"completed"`)
}
