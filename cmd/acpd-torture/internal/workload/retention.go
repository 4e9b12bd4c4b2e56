//go:build linux

package workload

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// The daemon's settings.
const (
	retentionPeriod = 3 * time.Second
	boundedDiskSize = 4 << 20
	boundedLogSize  = 3 << 20
)

const briefProfile = "brief"

// holdingProfiles are several, since a killed shim ends most holds before the retention is over.
var holdingProfiles = []string{"holding-a", "holding-b", "holding-c"}

const surveyInterval = 400 * time.Millisecond

const (
	agentExpired  Activity = "agents that expired"
	runExpired    Activity = "runs that expired"
	diskPressed   Activity = "crowds of agents that printed over twice max_disk"
	linesDropped  Activity = "readings of a log that had a gap"
	eventsDropped Activity = "gaps for events that had expired"
)

// retention is the part whose agents and runs finish and expire, while it watches what the daemon has.
type retention struct {
	*Workload
	ledgerDir string
	ways      []transport
	watchers  []*eventWatcher
}

func newRetention(m *Workload) (part, error) {
	m.history.Retention = history.Retention{
		Period: retentionPeriod, MaxDisk: boundedDiskSize, LogMaxSize: boundedLogSize, Printouts: map[string]uint64{},
	}
	dir, err := m.newDir("tenant-ledgers")
	return &retention{Workload: m, ledgerDir: dir}, err
}

func (p *retention) configure(s *settings) {
	s.set("retention", retentionPeriod.String())
	s.set("max_disk", fmt.Sprint(boundedDiskSize>>10, "KB"))
	s.set("log_max_size", fmt.Sprint(boundedLogSize>>10, "KB"))
	for _, name := range append([]string{briefProfile}, holdingProfiles...) {
		command := []string{p.Self, agent.RoleConverse, p.ledgerDir, "-"}
		s.add("profiles", profile{Name: name, Command: command, Protocol: "acp", Restart: "never", StopTimeout: "1h"})
	}
}

func (p *retention) prepare(ctx context.Context) (err error) {
	p.ways, err = p.newPrincipal(ctx, history.Tenant, "owner")
	if err != nil {
		return err
	}
	p.watchers = []*eventWatcher{p.newWatcher("steady"), p.newWatcher("absent")}
	for _, w := range p.watchers {
		p.record(func(h *history.History) { h.Retention.Watchers = append(h.Retention.Watchers, &w.got) })
	}
	return nil
}

func (p *retention) close() {}

func (p *retention) required() requirements {
	return requirements{ofWork: []Activity{agentExpired, runExpired, diskPressed, linesDropped, eventsDropped}}
}

func (p *retention) work(ctx, stress context.Context) {
	var working sync.WaitGroup
	jobs := []func(tenant, context.Context, context.Context){
		tenant.keepSurveying, tenant.keepPressing, tenant.keepPrinting, tenant.keepLingering, tenant.keepConversing,
	}
	for _, profile := range holdingProfiles {
		jobs = append(jobs, func(t tenant, ctx, stress context.Context) { t.keepHolding(ctx, stress, profile) })
	}
	for i, job := range jobs {
		// The first way is a WebSocket, which a survey needs.
		t := tenant{p.newCaller(fmt.Sprint(history.Tenant, i), p.ways[i%len(p.ways)]), p.ledgerDir}
		working.Go(func() {
			defer t.hangUp()
			job(t, ctx, stress)
		})
	}
	working.Go(func() { p.watchers[0].watch(stress, retryDelay) })
	working.Go(func() { p.watchers[1].watch(stress, holdTime) })
	working.Wait()
}

// keepSurveying also reads one of the logs that each survey has.
func (t tenant) keepSurveying(ctx, stress context.Context) {
	for sleep(stress, t.upTo(surveyInterval)) {
		survey, err := t.noteSurvey(ctx)
		if printers := printersIn(survey); err == nil && len(printers) > 0 {
			t.noteReading(t.readPrintout(ctx, printers[t.IntN(len(printers))]))
		}
	}
}

// noteSurvey records a survey, and counts what has gone since the one before.
func (t tenant) noteSurvey(ctx context.Context) (history.Survey, error) {
	survey, err := t.survey(ctx, t.daemon.DataDir)
	if err != nil {
		return survey, err
	}
	var before history.Survey
	t.record(func(h *history.History) {
		if n := len(h.Retention.Surveys); n > 0 {
			before = h.Retention.Surveys[n-1]
		}
		h.Retention.Surveys = append(h.Retention.Surveys, survey)
	})
	present := survey.ByID()
	for _, earlier := range before.Sightings {
		if _, stays := present[earlier.ID]; !stays && earlier.IsRun() {
			t.count(runExpired)
		} else if !stays {
			t.count(agentExpired)
		}
	}
	return survey, nil
}

// readBack waits until everything has expired, and has the watchers catch up.
func (p *retention) readBack(ctx context.Context) error {
	t, began := tenant{p.newCaller("last surveyor", p.ways[0]), p.ledgerDir}, time.Now()
	defer t.hangUp()
	for {
		overdue, err := p.remains(ctx, t, began)
		if err != nil {
			return fmt.Errorf("cannot see what has expired: %w", err)
		}
		if len(overdue) == 0 || time.Since(began) > retentionPeriod+p.Patience {
			p.record(func(h *history.History) { h.Retention.Overdue = overdue })
			break
		}
		sleep(ctx, surveyInterval)
	}
	for _, w := range p.watchers {
		if err := w.readThrough(ctx, p.lastSeq); err != nil {
			return fmt.Errorf("%s cannot catch up: %w", w.Name, err)
		}
	}
	return nil
}

// remains describes all that the daemon still has from before a time, by which every agent had finished.
func (p *retention) remains(ctx context.Context, t tenant, calm time.Time) (remains []string, err error) {
	survey, err := t.noteSurvey(ctx)
	if err != nil {
		return nil, err
	}
	for _, seen := range survey.Sightings {
		remains = append(remains, seen.String())
	}
	for _, folder := range survey.Folders {
		remains = append(remains, "the folder of agent "+folder.AgentID)
	}
	for _, id := range survey.Sessions {
		remains = append(remains, "session "+id)
	}
	var audit api.DatedPage
	if err := t.call(ctx, "audit.list", api.Params{}, &audit); err != nil {
		return nil, err
	}
	if n := len(audit.Records); n > 0 && audit.Records[n-1].Time.Before(calm) {
		remains = append(remains, fmt.Sprint("the audit record of ", audit.Records[n-1].Time))
	}
	newcomer := p.newWatcher("last")
	if err := newcomer.readThrough(ctx, 1); err != nil {
		return nil, err
	}
	// The newest event always stays.
	if oldest := newcomer.got.Arrivals[0].GapTo + 1; oldest < p.lastSeq {
		remains = append(remains, fmt.Sprint("event ", oldest))
	}
	return remains, nil
}

// An eventWatcher subscribes to every stored event, from the first.
type eventWatcher struct {
	subscriber
	got history.Watcher
}

func (p *retention) newWatcher(name string) *eventWatcher {
	w := &eventWatcher{}
	w.Workload, w.client, w.principal = p.Workload, p.ways[1].client, history.Tenant
	w.cursor = api.Params{AfterSeq: new(uint64), Types: api.StoredTypes, Batch: true}
	w.Name = "the " + name + " watcher"
	w.got.Name = w.Name
	return w
}

// watch stays away for a time after each connection that has brought something. One lasts a second at most.
func (w *eventWatcher) watch(stress context.Context, absence time.Duration) {
	for rest := absence; sleep(stress, rest); {
		before := len(w.got.Arrivals)
		connected, hangUp := context.WithTimeout(stress, time.Second)
		_ = w.listen(connected, "subscribe", func(e api.Event) error { // however it ends, it is resumed
			w.note(e)
			return nil
		})
		hangUp()
		rest = absence
		if len(w.got.Arrivals) == before {
			rest = retryDelay
		}
	}
}

// readThrough listens until it has an event, or a gap for it.
func (w *eventWatcher) readThrough(ctx context.Context, seq uint64) error {
	if *w.cursor.AfterSeq >= seq {
		return nil
	}
	return w.listenUntil(ctx, "subscribe", func(e api.Event) error {
		w.note(e)
		if *w.cursor.AfterSeq >= seq {
			return errComplete
		}
		return nil
	})
}

func (w *eventWatcher) note(e api.Event) {
	arrival := history.Arrival{Receipt: history.ReceiptFor(e), Time: e.Time}
	if arrival.AgentID != "" { // a gap for lines is sent whatever types are asked for
		return
	}
	if arrival.GapTo != 0 {
		arrival.Time = time.Now()
		w.count(eventsDropped)
	}
	w.got.Arrivals = append(w.got.Arrivals, arrival)
	*w.cursor.AfterSeq = max(arrival.Seq, arrival.GapTo)
}
