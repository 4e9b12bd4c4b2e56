//go:build linux

package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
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

// print runs a printer to its end, and follows its log.
func (t tenant) print(ctx context.Context, p agent.Printout) {
	printer, err := t.startPrinter(ctx, p)
	if err != nil {
		return
	}
	t.admit(printer)
	t.noteReading(t.followPrintout(ctx, printer.Sighting))
}

func (t tenant) keepPrinting(ctx, stress context.Context) {
	for n := 0; sleep(stress, t.upTo(600*time.Millisecond)); n++ {
		t.print(ctx, agent.Printout{Name: fmt.Sprint(quietPrefix, n), Lines: 1 + t.Uint64N(10), Rest: t.upTo(40 * time.Millisecond)})
	}
}

// hold waits for holdTime, or until a fault has ended the agent.
func (t tenant) hold(stress context.Context, agentID string) {
	holding, cancel := context.WithTimeout(stress, holdTime)
	defer cancel()
	for t.send(holding, "wait", api.Params{AgentID: agentID}, new(api.Status)) != nil && sleep(holding, retryDelay) {
		continue
	}
}

// keepLingering has one printer after another outlive the retention.
func (t tenant) keepLingering(ctx, stress context.Context) {
	for n := 0; sleep(stress, surveyInterval); n++ {
		printer, err := t.startPrinter(ctx, agent.Printout{Name: fmt.Sprint(quietPrefix, "lingering-", n), Lines: 5, Lingers: true})
		if err != nil {
			continue
		}
		t.hold(stress, printer.ID)
		if printer.State == api.Running {
			printer.HeldUntil = time.Now()
		}
		t.admit(printer)
		t.stop(ctx, printer.ID)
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
			t.print(ctx, agent.Printout{Name: fmt.Sprint(loudPrefix, n), Lines: loudLines, Rest: t.upTo(time.Millisecond)})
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

// pressWithCrowd has loud printers stay until each has printed all, so that their logs must share the disk.
func (t tenant) pressWithCrowd(ctx, stress context.Context, n int) {
	var printing, leaving sync.WaitGroup
	printing.Add(crowdSize)
	for i := range crowdSize {
		member := tenant{t.newCaller(fmt.Sprint(loudPrefix, n, "-", i), t.transport), t.ledgerDir}
		leaving.Go(func() {
			defer member.hangUp()
			printer, hasPrinted := member.printAndStay(ctx, stress)
			printing.Done()
			printing.Wait()
			if !hasPrinted {
				return
			}
			sleep(stress, 2*surveyInterval)
			member.noteReading(member.readPrintout(ctx, printer))
			member.stop(ctx, printer.ID)
			member.noteReading(member.followPrintout(ctx, printer))
		})
	}
	printing.Wait()
	if stress.Err() == nil {
		t.count(diskPressed)
	}
	leaving.Wait()
}

// printAndStay starts loud printers that linger, until the faults have let one print all.
func (t tenant) printAndStay(ctx, stress context.Context) (printer history.Sighting, hasPrinted bool) {
	for try := 0; sleep(stress, retryDelay); try++ {
		name := fmt.Sprint(t.name, "-", try)
		admission, err := t.startPrinter(ctx, agent.Printout{Name: name, Lines: loudLines, Lingers: true})
		if err != nil {
			continue
		}
		t.admit(admission)
		for status := (api.Status{}); err == nil && !status.State.Final() && stress.Err() == nil; {
			if entries, _ := ledger.Read(t.ledgerDir, name); len(entries) > 0 { // one that cannot be read is tried again
				return admission.Sighting, true
			}
			err = t.call(ctx, "wait", api.Params{AgentID: admission.ID, Timeout: "100ms"}, &status)
		}
	}
	return printer, false
}

func (t tenant) stop(ctx context.Context, agentID string) {
	_ = t.call(ctx, "stop", api.Params{AgentID: agentID}, new(api.Status)) // the checker judges a refusal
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
		run, _, err := t.prompt(ctx, briefProfile, session, script)
		session = ""
		if err != nil {
			continue
		}
		t.admit(run)
		if t.oneIn(2) {
			session = run.SessionID
		} else if t.oneIn(8) {
			t.stop(ctx, run.AgentID)
		}
	}
}

// keepHolding has one run after another wait at an approval until its first events have expired.
func (t tenant) keepHolding(ctx, stress context.Context, profile string) {
	for n := 0; sleep(stress, surveyInterval); n++ {
		name := fmt.Sprint(profile, "-", n)
		run, approvals, err := t.prompt(ctx, profile, "", agent.Script{Turn: name, Chunks: 1 + t.IntN(16), Tools: []string{name + "-tool"}})
		if err != nil {
			continue
		}
		if len(approvals) > 0 && approvals[0].State == api.Pending {
			t.hold(stress, run.AgentID)
			run.HeldUntil = time.Now()
			decision := api.Params{ApprovalID: approvals[0].ApprovalID, Approved: new(true)}
			_ = t.call(ctx, "approval.decide", decision, new(api.Approval)) // the checker judges a refusal
		}
		t.admit(run)
	}
}

// prompt waits until the run has ended or asks for an approval. Without a session it begins one.
func (t tenant) prompt(ctx context.Context, profile, session string, script agent.Script) (history.Admission, []api.Approval, error) {
	params := api.Params{SessionID: session, Message: string(api.Encode(script)), ClientMsgID: script.Turn}
	if session == "" {
		params.Profile = profile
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
