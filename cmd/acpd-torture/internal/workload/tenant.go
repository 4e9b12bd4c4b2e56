//go:build linux

package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// A printer's name begins with one of these.
const (
	quietPrefix = "quiet-"
	loudPrefix  = "loud-"
)

const (
	// A loud printer passes log_max_size, and a crowd of them passes max_disk by more than the manual lets them.
	loudLines = boundedLogSize * 9 / 8 / ledger.LongLineBytes
	crowdSize = 4
	// holdTime keeps an agent or a run alive for longer than the retention.
	holdTime = retentionPeriod * 3 / 2
)

// A tenant gives the daemon work that is soon over, and never removes any.
type tenant struct {
	*caller
	ledgerDir string
}

// admit records an agent or a run that has been acknowledged.
func (t tenant) admit(a history.Admission) {
	t.record(func(h *history.History) { h.Retention.Admissions = append(h.Retention.Admissions, a) })
}

func (t tenant) noteReading(reading history.LogReading) {
	if slices.ContainsFunc(reading.Stretches, func(s history.Stretch) bool { return s.Gap }) {
		t.count(linesDropped)
	}
	t.record(func(h *history.History) { h.Retention.Readings = append(h.Retention.Readings, reading) })
}

func (t tenant) startPrinter(ctx context.Context, p agent.Printout) (history.Admission, error) {
	t.record(func(h *history.History) { h.Retention.Printouts[p.Name] = p.Lines })
	params := api.Params{Name: p.Name, IdempotencyKey: p.Name, Restart: "never", Command: []string{t.Self, agent.RolePrinter, t.ledgerDir, string(api.Encode(p))}}
	var status api.DatedStatus
	began := time.Now()
	err := t.call(ctx, "start", params, &status)
	return history.Admission{Window: since(began), Sighting: sightAgent(status)}, err
}

// print runs a printer to its end, and follows its log from some time after its start.
func (t tenant) print(ctx context.Context, p agent.Printout, delay time.Duration) {
	printer, err := t.startPrinter(ctx, p)
	if err != nil {
		return
	}
	t.admit(printer)
	sleep(ctx, delay)
	t.noteReading(t.followPrintout(ctx, printer.Sighting))
}

func (t tenant) keepPrinting(ctx, stress context.Context) {
	for n := 0; sleep(stress, t.upTo(600*time.Millisecond)); n++ {
		t.print(ctx, agent.Printout{Name: fmt.Sprint(quietPrefix, n), Lines: 1 + t.Uint64N(10), Rest: t.upTo(40 * time.Millisecond)}, 0)
	}
}

// keepLingering has one printer after another outlive the retention.
func (t tenant) keepLingering(ctx, stress context.Context) {
	for n := 0; stress.Err() == nil; n++ {
		printer, err := t.startPrinter(ctx, agent.Printout{Name: fmt.Sprint(quietPrefix, "lingering-", n), Lines: 5, Lingers: true})
		sleep(stress, holdTime)
		if err != nil {
			continue
		}
		if printer.State == api.Running {
			printer.HeldUntil = time.Now()
		}
		t.admit(printer)
		_ = t.call(ctx, "stop", api.Params{AgentID: printer.ID}, new(api.Status)) // the checker judges a refusal
	}
}

// keepPressing has a crowd of loud printers and a single one take turns. Before
// the first and between them there is time in which only the retention acts.
func (t tenant) keepPressing(ctx, stress context.Context) {
	for !t.hasDone(agentExpired, runExpired, eventsDropped) && sleep(stress, retryDelay) {
		continue
	}
	for n := 0; stress.Err() == nil; n++ {
		began := time.Now()
		if n%2 == 0 {
			t.pressWithCrowd(ctx, stress, n)
		} else {
			t.printLoudly(ctx, fmt.Sprint(loudPrefix, n), 1)
		}
		for t.hasLoudAgents(ctx) && sleep(stress, surveyInterval) {
			continue
		}
		pressure := since(began)
		if stress.Err() != nil { // they may be there until the run is over
			pressure.To = pressure.To.Add(24 * time.Hour)
		}
		t.record(func(h *history.History) { h.Retention.Pressures = append(h.Retention.Pressures, pressure) })
		sleep(stress, retentionPeriod+t.upTo(5*retentionPeriod))
	}
}

func (t tenant) hasDone(activities ...Activity) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !slices.ContainsFunc(activities, func(a Activity) bool { return t.done[a] == 0 })
}

// pressWithCrowd tries again until the faults have spared all of a crowd but one.
func (t tenant) pressWithCrowd(ctx, stress context.Context, n int) {
	for try := 0; stress.Err() == nil; try++ {
		if t.printLoudly(ctx, fmt.Sprint(loudPrefix, n, "-", try), crowdSize) >= crowdSize-1 {
			t.count(diskPressed)
			return
		}
	}
}

// printLoudly runs loud printers side by side, and returns how many printed all.
func (t tenant) printLoudly(ctx context.Context, name string, printers int) int {
	var crowd sync.WaitGroup
	var finished atomic.Int64
	for i := range printers {
		member := tenant{t.newCaller(fmt.Sprint(name, "-", i), t.transport), t.ledgerDir}
		crowd.Go(func() {
			defer member.hangUp()
			// All but the first are followed late, when their first lines may have gone.
			member.print(ctx, agent.Printout{Name: member.name, Lines: loudLines}, time.Duration(i)*400*time.Millisecond)
			if entries, _ := ledger.Read(t.ledgerDir, member.name); len(entries) > 0 { // one that cannot be read is not counted
				finished.Add(1)
			}
		})
	}
	crowd.Wait()
	return int(finished.Load())
}

func (t tenant) hasLoudAgents(ctx context.Context) bool {
	var page api.DatedPage
	err := t.call(ctx, "list", api.Params{}, &page)
	return err != nil || slices.ContainsFunc(page.Agents, func(s api.DatedStatus) bool { return strings.HasPrefix(s.Name, loudPrefix) })
}

// keepConversing has sessions of a few turns, and now and then stops their agent so that it expires too.
func (t tenant) keepConversing(ctx, stress context.Context) {
	session := ""
	for n := 0; sleep(stress, t.upTo(600*time.Millisecond)); n++ {
		script := agent.Script{Turn: fmt.Sprint("brief", n), Chunks: 1 + t.IntN(16), Rest: t.upTo(10 * time.Millisecond)}
		if t.oneIn(20) {
			script.Chunks, script.Rest = 300, 0
		}
		run, _, err := t.prompt(ctx, session, script)
		session = ""
		if err != nil {
			continue
		}
		t.admit(run)
		if t.oneIn(2) {
			session = run.SessionID
		} else if t.oneIn(8) {
			_ = t.call(ctx, "stop", api.Params{AgentID: run.AgentID}, new(api.Status)) // the checker judges a refusal
		}
	}
}

// keepHolding has one run after another wait at an approval until its first events have expired.
func (t tenant) keepHolding(ctx, stress context.Context) {
	for n := 0; stress.Err() == nil; n++ {
		name := fmt.Sprint("held", n)
		run, approvals, err := t.prompt(ctx, "", agent.Script{Turn: name, Chunks: 1 + t.IntN(16), Tools: []string{name + "-tool"}})
		sleep(stress, holdTime)
		if err != nil {
			continue
		}
		if len(approvals) > 0 && approvals[0].State == api.Pending {
			run.HeldUntil = time.Now()
			decision := api.Params{ApprovalID: approvals[0].ApprovalID, Approved: new(true)}
			_ = t.call(ctx, "approval.decide", decision, new(api.Approval)) // the checker judges a refusal
		}
		t.admit(run)
	}
}

// prompt waits until the run has ended or asks for an approval. A script with tools goes to an agent that nobody stops.
func (t tenant) prompt(ctx context.Context, session string, script agent.Script) (history.Admission, []api.Approval, error) {
	params := api.Params{SessionID: session, Message: string(api.Encode(script)), ClientMsgID: script.Turn}
	if len(script.Tools) > 0 {
		params.Profile = holdingProfile
	} else if session == "" {
		params.Profile = briefProfile
	}
	var run api.DatedRun
	began := time.Now()
	if err := t.call(ctx, "prompt", params, &run); err != nil {
		return history.Admission{}, nil, err
	}
	admission := history.Admission{Window: since(began), Sighting: sightRun(run)}
	var later api.Run
	_ = t.call(ctx, "run.wait", api.Params{RunID: run.RunID}, &later) // the checker judges a refusal
	return admission, later.Approvals, nil
}
