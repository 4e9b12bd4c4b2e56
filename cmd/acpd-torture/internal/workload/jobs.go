//go:build linux

package workload

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

const (
	deliveryAnswered Activity = "deliveries to a job's webhook"
	deliveryRepeated Activity = "deliveries sent again after their answer"
	jobRunAnswered   Activity = "calls of job.run"
	outageMadeUp     Activity = "outages after which each schedule went on"
)

const (
	jobPeriod = time.Second
	// outageLength has room for two of a job's times, of which only the later may be made up.
	outageLength = 2*jobPeriod + 50*time.Millisecond

	conversingJobProfile = "job-conversing"
)

// jobSchedules are the jobs that fire by themselves. A run of the second outlasts the period, so that times overlap.
var jobSchedules = []history.Schedule{{Job: "made-up", Period: jobPeriod}, {Job: "skipping", Period: jobPeriod, SkipsMissed: true}}

// hookJobs have a webhook and no schedule. Each is named after its profile.
var hookJobs = []string{conversingJobProfile, history.PlainJobProfile}

// jobs is the part in which the daemon starts work by itself.
type jobs struct {
	*Workload
	ledgerDir, secretFile string
	secret                api.Secret
	// callers is nil until the principal exists.
	callers []transport
}

func newJobs(m *Workload) (part, error) {
	p := &jobs{Workload: m, secretFile: filepath.Join(m.Dir, "job.secret"), secret: api.Secret(rand.Text())}
	m.history.Jobs.Schedules = jobSchedules
	var err error
	p.ledgerDir, err = m.newDir("job-ledgers")
	return p, errors.Join(err, os.WriteFile(p.secretFile, []byte(p.secret.String()), 0o600))
}

// A jobSetting is one entry of the configuration's jobs.
type jobSetting struct {
	Name     string `json:"name"`
	Profile  string `json:"profile"`
	As       string `json:"as"`
	Prompt   string `json:"prompt,omitempty"`
	Schedule string `json:"schedule,omitempty"`
	Missed   string `json:"missed,omitempty"`
	Webhook  struct {
		SecretFile string `json:"secret_file"`
	} `json:"webhook,omitzero"`
}

// A simpleProfile leaves all but its command to the defaults.
type simpleProfile struct {
	Name     string   `json:"name"`
	Command  []string `json:"command"`
	Protocol string   `json:"protocol,omitempty"`
}

func (m *Workload) conversingProfile(name, ledgers string) simpleProfile {
	return simpleProfile{Name: name, Protocol: "acp", Command: []string{m.Self, agent.RoleConverse, ledgers, "-"}}
}

func (m *Workload) exitingProfile(name, ledgers string, code int) simpleProfile {
	return simpleProfile{Name: name, Command: []string{m.Self, agent.RolePlain, ledgers, string(api.Encode(agent.Plan{Code: code}))}}
}

func (p *jobs) configure(s *settings) {
	s.add("profiles", p.conversingProfile(conversingJobProfile, p.ledgerDir))
	s.add("profiles", p.exitingProfile(history.PlainJobProfile, p.ledgerDir, 0))
	for _, name := range hookJobs {
		job := jobSetting{Name: name, Profile: name, As: history.Scheduler, Prompt: string(api.Encode(agent.Script{Turn: "{{.turn}}", Chunks: 1}))}
		job.Webhook.SecretFile = p.secretFile
		s.add("jobs", job)
	}
	for _, schedule := range jobSchedules {
		job := jobSetting{Name: schedule.Job, Profile: conversingJobProfile, As: history.Scheduler, Schedule: "@every " + schedule.Period.String()}
		script := agent.Script{Turn: schedule.Job, Chunks: 1}
		if schedule.SkipsMissed {
			job.Missed, script.Rest = "skip", schedule.Period*5/4
		}
		if s.calm || p.callers == nil {
			job.Schedule = "@every 876000h" // a century
		}
		job.Prompt = string(api.Encode(script))
		s.add("jobs", job)
	}
}

// prepare starts the schedules only once their principal exists, or their first times would fail.
func (p *jobs) prepare(ctx context.Context) (err error) {
	p.callers, err = p.newPrincipal(ctx, history.Scheduler, "service")
	if err != nil {
		return err
	}
	if err := p.writeSettings(false); err != nil {
		return err
	}
	return p.tcp.Call(ctx, "config.reload", struct{}{}, new(struct{}))
}

func (p *jobs) required() requirements {
	return requirements{ofWork: []Activity{deliveryAnswered, deliveryRepeated, jobRunAnswered, outageMadeUp}}
}

func (p *jobs) work(ctx, stress context.Context) {
	var callers sync.WaitGroup
	callers.Go(func() { p.sendDeliveries(ctx, stress) })
	callers.Go(func() { p.runByHand(ctx, stress) })
	callers.Go(func() { p.causeOutages(ctx, stress) })
	callers.Wait()
	p.awaitLastFirings(ctx)
}

// A jobBody is what the templates of the hookJobs are given.
type jobBody struct {
	Turn string `json:"turn"`
}

func (p *jobs) newRequest(name string) *history.JobRequest {
	request := &history.JobRequest{Name: name}
	p.record(func(h *history.History) { h.Jobs.Requests = append(h.Jobs.Requests, request) })
	return request
}

// sendDeliveries repeats each until it is answered, and some also later.
func (p *jobs) sendDeliveries(ctx, stress context.Context) {
	c := p.newCaller("sender", p.callers[2])
	var sent []*history.JobRequest
	for sleep(stress, c.upTo(time.Second)) {
		n, activity := len(sent), deliveryAnswered
		if n > 0 && c.oneIn(3) {
			n, activity = c.IntN(n), deliveryRepeated
		} else {
			sent = append(sent, p.newRequest(fmt.Sprint("delivery-", n)))
		}
		if p.deliver(ctx, c, hookJobs[n%len(hookJobs)], api.Senders[n%len(api.Senders)], sent[n]) == nil {
			p.count(activity)
		}
	}
}

func (p *jobs) deliver(ctx context.Context, c *caller, job string, sender api.Sender, request *history.JobRequest) error {
	body := api.Encode(jobBody{Turn: request.Name})
	return c.retry(ctx, request.Name, func(ctx context.Context) error {
		began := time.Now()
		firing, err := c.transport.client.DeliverWith(ctx, job, sender(p.secret, request.Name, body), body)
		if c.noteRefusal("a delivery", began, err) == nil {
			request.Answers = append(request.Answers, firing)
			return nil
		}
		sleep(ctx, 100*time.Millisecond) // a hook takes ten requests a second
		if isFailedStart(err) {
			return errNotYet
		}
		return err
	})
}

func (p *jobs) runByHand(ctx, stress context.Context) {
	c := p.newCaller("runner", p.callers[1])
	defer c.hangUp()
	for n := 0; sleep(stress, c.upTo(2*time.Second)); n++ {
		patience, cancel := context.WithTimeout(ctx, p.Patience)
		if _, err := p.runJob(patience, c, conversingJobProfile, fmt.Sprint("call-", n)); err == nil {
			p.count(jobRunAnswered)
		}
		cancel()
	}
}

// runJob makes one try, since job.run is not safe to repeat.
func (p *jobs) runJob(ctx context.Context, c *caller, job, name string) (firing api.Firing, err error) {
	params := struct {
		Name string  `json:"name"`
		Body jobBody `json:"body"`
	}{Name: job, Body: jobBody{Turn: name}}
	request, began := p.newRequest(name), time.Now()
	err = c.noteRefusal("job.run", began, c.send(ctx, "job.run", params, &firing))
	if err == nil {
		request.Answers = append(request.Answers, firing)
	}
	return firing, err
}

// causeOutages keeps the daemon down now and then, for longer than a kill does, and sees that the schedules go on.
func (p *jobs) causeOutages(ctx, stress context.Context) {
	c := p.newCaller("watcher of schedules", p.callers[0])
	defer c.hangUp()
	for p.awaitScheduledTimes(ctx, stress, c, time.Now()) {
		seen := len(p.daemon.Starts.From(0))
		p.daemon.Starts.HoldNext(outageLength)
		for !slices.ContainsFunc(p.daemon.Starts.From(seen), host.Start.WasHeld) {
			if !sleep(stress, 100*time.Millisecond) {
				return
			}
		}
		if p.awaitScheduledTimes(ctx, stress, c, time.Now()) {
			p.count(outageMadeUp)
		}
		sleep(stress, min(p.Duration/5, time.Minute))
	}
}

// awaitScheduledTimes reports whether each schedule fired at a time after since, before the faults ended.
func (p *jobs) awaitScheduledTimes(ctx, stress context.Context, c *caller, since time.Time) bool {
	err := c.retry(ctx, "a firing of each schedule", func(ctx context.Context) error {
		if !sleep(stress, 200*time.Millisecond) {
			return nil
		}
		var list struct {
			Jobs []struct{ Last api.Firing }
		}
		began := time.Now()
		if err := c.noteRefusal("job.list", began, c.send(ctx, "job.list", struct{}{}, &list)); err != nil {
			return err
		}
		fired := 0
		for _, job := range list.Jobs {
			if job.Last.Trigger == api.BySchedule && job.Last.Time.After(since) {
				fired++
			}
		}
		if fired < len(jobSchedules) {
			return errNotYet
		}
		return nil
	})
	return err == nil && stress.Err() == nil
}

// awaitLastFirings lets the last daemon finish the firings that it has taken over. No call shows
// those, so each job is run once more: a job with a schedule skips that until they have ended.
func (p *jobs) awaitLastFirings(ctx context.Context) {
	c := p.newCaller("last runner", p.callers[0])
	defer c.hangUp()
	for _, job := range []string{jobSchedules[0].Job, jobSchedules[1].Job, conversingJobProfile} {
		var firing api.Firing
		tries := 0
		err := c.retry(ctx, "a last run of the job "+job, func(ctx context.Context) (err error) {
			tries++
			firing, err = p.runJob(ctx, c, job, fmt.Sprint("last-", job, "-", tries))
			if err == nil && firing.Outcome != api.FiringStarted {
				sleep(ctx, 200*time.Millisecond)
				return errNotYet
			}
			return err
		})
		if err == nil {
			_, _ = c.approveToEnd(ctx, firing.RunID) // the checker will have the refusal or the stall
		}
	}
}

func (p *jobs) readBack(context.Context) (err error) {
	known := &p.history.Jobs
	for _, start := range p.daemon.Starts.From(0) {
		known.Starts = append(known.Starts, history.Window{From: start.Launched, To: start.Ended})
		if start.WasHeld() {
			known.Outages = append(known.Outages, history.Window{From: start.Held, To: start.Launched})
		}
	}
	known.Ledgers, err = readLedgersIn(p.ledgerDir)
	return err
}

func (*jobs) close() {}
