//go:build linux

package scale

import (
	"context"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/config/wire"
)

// eventsForEachMeteredRun makes the number of metered runs from the size that is given for events.
const eventsForEachMeteredRun = 500

// fillMeteredRuns leaves their agent alive, so that a recovery has its gateway to take over.
func (w *filledDaemon) fillMeteredRuns(_ context.Context, n int) error {
	prompt := func(int) wire.PromptParams { return gateway.Prompt("metered", "") }
	return w.fillSessions(n, prompt, func(_ int, run wire.Run) error { return gateway.CheckRun(run) })
}

// meteredTurn begins a session, since a session's next prompt would wait for late updates first.
func (w *filledDaemon) meteredTurn(context.Context) (time.Duration, error) {
	began := time.Now()
	_, err := gateway.Turn(w.Conn, "metered", "")
	return time.Since(began), err
}

func (w *filledDaemon) usageReport(context.Context) (time.Duration, error) {
	return w.scan("usage.report", wire.UsageParams{By: []wire.UsageGroup{wire.ByPrincipal, wire.ByModel, wire.ByDay}}, `"model":"m"`)
}
