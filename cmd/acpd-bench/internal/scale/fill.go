//go:build linux

package scale

import (
	"context"
	"fmt"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/config/wire"
)

// A filledDaemon is a daemon that has been filled through its API.
type filledDaemon struct {
	*acpd.Daemon
	testbed  *testbed.Testbed
	provider *gateway.Provider
	// idlers are live agents. The first has events at both ends of the journal.
	idlers []wire.Status
	// subject is the agent to ask about, and lines the length of its log.
	subject string
	lines   int
	// oddRun is the one run that has oddText.
	oddRun wire.Run
	// seq is the last event of the filling.
	seq uint64
}

func newFilledDaemon(ctx context.Context, bed *testbed.Testbed, binary string, d dimension, size int) (w *filledDaemon, err error) {
	w = &filledDaemon{testbed: bed, provider: gateway.NewProvider(ctx)}
	talker := fakeagent.Agent{Dir: bed.Path()}
	profiles := "profiles:\n" + talker.Profile("talker") + talker.Profile("metered", gateway.Metered)
	w.Daemon, err = acpd.Start(ctx, bed, binary, "log_max_size: 2GB\n"+w.provider.Configuration()+profiles)
	if err != nil {
		return nil, err
	}
	w.idlers, err = w.Conn.StartMany(acpd.Command(acpd.Idle...), 1)
	if err != nil {
		return nil, err
	}
	w.subject = w.idlers[0].AgentID
	if err := d.fill(w, ctx, size); err != nil {
		return nil, err
	}
	// A replay that is filtered to this agent then has a last event to wait for.
	for _, method := range []string{"pause", "resume"} {
		if _, err := acpd.Call[wire.Empty](w.Conn, method, wire.AgentRef{AgentID: w.idlers[0].AgentID}); err != nil {
			return nil, err
		}
	}
	w.seq, err = w.lastSeq()
	return w, err
}

func (w *filledDaemon) lastSeq() (uint64, error) {
	page, err := acpd.Call[wire.PageInfo](w.Conn, "list", wire.Page{Limit: 1})
	return page.Seq, err
}

func (w *filledDaemon) fillAgents(_ context.Context, n int) error {
	more, err := w.Conn.StartMany(acpd.Command(acpd.Idle...), n-len(w.idlers))
	w.idlers = append(w.idlers, more...)
	return err
}

func (w *filledDaemon) fillLines(ctx context.Context, n int) error {
	printer, err := workload.NewPrinter(ctx, w.testbed)
	if err != nil {
		return err
	}
	agent, err := acpd.Call[wire.Status](w.Conn, "start", acpd.Command(printer.Command...))
	if err != nil {
		return err
	}
	w.subject, w.lines = agent.AgentID, n
	if err := printer.Ready(ctx); err != nil {
		return err
	}
	if err := printer.Print(workload.Output{Lines: n}); err != nil {
		return err
	}
	return w.Conn.AwaitLine(ctx, w.subject, n)
}

// fillEvents has an agent talk, since a chunk of a reply is the cheapest event
// that is stored: progress is throttled, and a change of state takes a process.
func (w *filledDaemon) fillEvents(_ context.Context, n int) error {
	const chunksInRun = 10_000
	for left := n; left > 0; left -= chunksInRun {
		script := fmt.Sprint("count ", min(left, chunksInRun))
		run, err := acpd.Call[wire.Run](w.Conn, "prompt", wire.PromptParams{Profile: "talker", Message: wire.Prompt{Text: script}})
		if err != nil {
			return err
		}
		run, err = acpd.Call[wire.Run](w.Conn, "run.wait", wire.RunWaitParams{RunID: run.RunID})
		if err != nil {
			return err
		} else if run.State != wire.RunCompleted {
			return fmt.Errorf("a run is %s", run.State)
		}
	}
	seq, err := w.lastSeq()
	if err == nil && seq < uint64(n) {
		err = fmt.Errorf("%d chunks made only %d events", n, seq)
	}
	return err
}
