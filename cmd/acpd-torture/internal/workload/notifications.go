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
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

const notificationFailed Activity = "notifications that their receiver failed on"

func notificationTaken(kind string) Activity { return Activity("notifications of the type " + kind) }

const (
	watchedConversing = history.Watched + "-conversing"
	watchedCompleting = history.Watched + "-completing"
	watchedFailing    = history.Watched + "-failing"
)

var notificationTypes = []string{"approval", "completed", "failed"}

// notifications is the part whose work two notifiers tell of: one of all, and one of what fails.
type notifications struct {
	*Workload
	ledgerDir, secretFile string
	receivers             []*receiver
	caller                *caller
}

func newNotifications(m *Workload) (_ part, err error) {
	p := &notifications{Workload: m, secretFile: filepath.Join(m.Dir, "notifier.secret")}
	secret := api.Secret(rand.Text())
	p.ledgerDir, err = m.newDir("notification-ledgers")
	if err := errors.Join(err, os.WriteFile(p.secretFile, []byte(secret.String()), 0o600)); err != nil {
		return nil, err
	}
	for _, n := range []history.Notifier{{Name: "the notifier of all", On: notificationTypes}, {Name: "the notifier of failures", On: []string{"failed"}}} {
		r, err := m.newReceiver(n.Name, n.On, secret)
		if err != nil {
			p.close()
			return nil, err
		}
		p.receivers = append(p.receivers, r)
	}
	return p, nil
}

func (p *notifications) configure(s *settings) {
	s.add("profiles", p.conversingProfile(watchedConversing, p.ledgerDir))
	s.add("profiles", p.exitingProfile(watchedCompleting, p.ledgerDir, 0))
	s.add("profiles", p.exitingProfile(watchedFailing, p.ledgerDir, 3))
	for _, r := range p.receivers {
		s.add("notify", struct {
			On         []string `json:"on"`
			Profiles   []string `json:"profiles"`
			URL        string   `json:"url"`
			SecretFile string   `json:"secret_file"`
		}{On: r.known().On, Profiles: []string{watchedConversing, watchedCompleting, watchedFailing}, URL: r.url, SecretFile: p.secretFile})
	}
}

func (p *notifications) prepare(ctx context.Context) error {
	transports, err := p.newPrincipal(ctx, history.Watched, "service")
	if err == nil {
		p.caller = p.newCaller(history.Watched, transports[1])
	}
	return err
}

func (p *notifications) required() requirements {
	r := requirements{ofWork: []Activity{notificationFailed}}
	for _, kind := range notificationTypes {
		r.ofWork = append(r.ofWork, notificationTaken(kind))
	}
	return r
}

// work leaves every refusal and stall to the checker.
func (p *notifications) work(ctx, stress context.Context) {
	c := p.caller
	defer c.hangUp()
	for n := 0; sleep(stress, c.upTo(700*time.Millisecond)); n++ {
		switch n % 4 {
		case 1:
			p.runAndRemove(ctx, watchedFailing, fmt.Sprint(history.WatchedPlain, n))
		case 3:
			p.runAndRemove(ctx, watchedCompleting, fmt.Sprint(history.WatchedPlain, n))
		default:
			name := fmt.Sprint(history.Watched, "-", n)
			script := agent.Script{Turn: name, Chunks: 1, Tools: []string{name + "-tool"}, Crash: c.oneIn(10)}
			_, _ = c.promptToEnd(ctx, api.Params{Profile: watchedConversing, Message: string(api.Encode(script)), ClientMsgID: name})
		}
	}
	for _, r := range p.receivers {
		r.calm.Store(true)
	}
	// Both notifiers tell of one last failure, after all that came before it.
	last := p.runAndRemove(ctx, watchedFailing, history.WatchedPlain+"last")
	for _, r := range p.receivers {
		_ = c.retry(ctx, "the last message of "+r.known().Name, func(context.Context) error {
			if !slices.ContainsFunc(r.known().Arrivals, func(a history.Post) bool { return a.AgentID == last }) {
				return errNotYet
			}
			return nil
		})
	}
}

// runAndRemove takes a plain agent from its start to its removal, and returns its id.
func (p *notifications) runAndRemove(ctx context.Context, profile, name string) string {
	var status api.Status
	if p.caller.call(ctx, "start", api.Params{Profile: profile, Name: name, IdempotencyKey: name}, &status) != nil {
		return ""
	}
	id := api.Params{AgentID: status.AgentID}
	if p.caller.call(ctx, "wait", id, &status) == nil {
		_ = p.caller.removeOnce(ctx, "remove", id)
	}
	return id.AgentID
}

func (p *notifications) readBack(context.Context) error {
	for _, r := range p.receivers {
		p.history.Notifications.Notifiers = append(p.history.Notifications.Notifiers, r.known())
	}
	return nil
}

func (p *notifications) close() {
	for _, r := range p.receivers {
		r.close()
	}
}
