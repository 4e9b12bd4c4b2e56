package agents

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startAgent starts one agent in a registry of its own.
func startAgent(t *testing.T, spec wire.Spec) *Agent {
	t.Helper()
	dir := t.TempDir()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(filepath.Join(dir, "db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	journal, err := events.Open(db, dir, log)
	must(t, err)
	t.Cleanup(func() { journal.Close() })
	reg, err := Open(journal, Options{MaxAgents: 1, LogMaxSize: 1 << 20, Log: log})
	must(t, err)
	t.Cleanup(func() {
		reg.StopAll(context.Background())
		reg.Close()
	})
	status, err := reg.Start(t.Context(), StartRequest{Caller: "owner", Params: wire.StartParams{Spec: spec}})
	must(t, err)
	a, err := reg.Find(status.AgentID, Scope{All: true})
	must(t, err)
	return a
}

// updatesUntil returns the ProgressUpdates that came before an agent's nth change
// to a state. It checks that no two of them were closer than reportInterval.
func updatesUntil(t *testing.T, a *Agent, state wire.State, n int) (updates []wire.Event) {
	t.Helper()
	subscription, err := a.registry.journal.Subscribe(events.Filter{}, events.Cursor{Seq: new(uint64(0))})
	must(t, err)
	defer subscription.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	reached := errors.New("reached")
	err = subscription.Run(ctx, func(batch *events.Batch) error {
		for encoded := range batch.All() {
			var e wire.Event
			must(t, json.Unmarshal(encoded, &e))
			if e.Type == wire.EventProgressUpdate {
				updates = append(updates, e)
			} else if e.Type == wire.EventStateChange && e.NewState == state {
				n--
			}
			if n == 0 {
				return reached
			}
		}
		return nil
	})
	if !errors.Is(err, reached) {
		t.Fatal(err)
	}
	for i := 1; i < len(updates); i++ {
		if apart := updates[i].Time.Sub(updates[i-1].Time); apart < reportInterval {
			t.Errorf("two updates came %v apart", apart)
		}
	}
	return updates
}

func TestTheLastReportComesBeforeTheChangeOfState(t *testing.T) {
	const twoQuickReports = `echo '{"acpd":{"tokens_used":1}}'; sleep 0.03; echo '{"acpd":{"tokens_used":10}}'`
	for state, spec := range map[wire.State]wire.Spec{
		wire.StateCompleted: {Command: wire.Command{Shell: twoQuickReports}},
		wire.StatePaused:    {Command: wire.Command{Shell: twoQuickReports + "; sleep 600"}, Limits: wire.Limits{MaxTokens: 10}},
	} {
		t.Run(string(state), func(t *testing.T) {
			updates := updatesUntil(t, startAgent(t, spec), state, 1)
			if len(updates) == 0 || updates[len(updates)-1].TokensUsed != 10 {
				t.Errorf("the last report is not among the %d updates before it", len(updates))
			}
		})
	}
}

func TestAPauseThatWaitsForAReportReturnsPaused(t *testing.T) {
	const pauses = 10
	a := startAgent(t, wire.Spec{Command: wire.Command{
		Shell: `n=0; while :; do n=$((n+1)); echo "{\"acpd\":{\"tokens_used\":$n}}"; sleep 0.002; done`,
	}})
	for range pauses {
		status, err := a.Pause(t.Context(), nil)
		must(t, err)
		if status.State != wire.StatePaused {
			t.Fatalf("pause returned %s", status.State)
		}
		_, err = a.Resume(t.Context(), wire.Limits{}, nil)
		must(t, err)
		// Pause again as soon as a report is stored, when the next one has to wait longest.
		_, err = a.latest.Load().await(t.Context(), func(rev *revision) bool { return rev.Spent.Tokens > status.Metrics.TokensUsed })
		must(t, err)
	}
	if updates := updatesUntil(t, a, wire.StatePaused, pauses); len(updates) < pauses-1 {
		t.Errorf("there were only %d updates", len(updates))
	}
}
