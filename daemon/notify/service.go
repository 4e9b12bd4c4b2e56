package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// Runs looks up runs.
type Runs interface {
	// Outline returns a run without what its events add to it.
	Outline(runID string) (wire.Run, error)
}

// Options are the parts of a [Service] that no reload changes.
type Options struct {
	Journal *events.Journal
	Runs    Runs
	Node    string
	InFleet bool
	Log     *slog.Logger
}

// A Service runs the notifiers of a configuration. One goroutine calls Start, Reload and, last, Close.
// Any may call Test and Stats.
type Service struct {
	options   Options
	notifiers atomic.Pointer[[]*notifier]

	config *config.Config
	ownURL string // "" until Start
}

// Open fixes the place of each new notifier at the journal's end. Nothing is sent before [Service.Start].
func Open(cfg *config.Config, options Options) (*Service, error) {
	stored, err := loadCursors(options.Journal)
	if err != nil {
		return nil, err
	}
	s := &Service{options: options, config: cfg}
	s.notifiers.Store(new([]*notifier))
	s.reconfigure(stored...)
	return s, nil
}

// Start begins to deliver. Links lead to ownURL, unless the configuration has a public URL.
func (s *Service) Start(ownURL string) {
	s.ownURL = ownURL
	s.reconfigure()
}

// Reload applies a new configuration. A notifier that it leaves as it was is not disturbed.
func (s *Service) Reload(cfg *config.Config) {
	s.config = cfg
	s.reconfigure()
}

// Close abandons the tries in progress, and stores each cursor.
func (s *Service) Close() {
	for _, n := range *s.notifiers.Load() {
		n.stop()
	}
}

func (s *Service) dashboardURL() string { return cmp.Or(s.config.PublicURL, s.ownURL) }

// reconfigure makes the notifiers those of the configuration. It can give them the cursors of
// the present ones, and those that have just been loaded.
func (s *Service) reconfigure(loaded ...*cursor) {
	old, wanted := *s.notifiers.Load(), s.config.Notifiers
	existing := loaded
	for _, n := range old {
		existing = append(existing, n.cursor)
	}
	cursors, unused := matchCursors(wanted, existing, s.options.Journal.Seq())

	notifiers := make([]*notifier, len(wanted))
	for _, n := range old {
		i := slices.Index(cursors, n.cursor)
		if i >= 0 && n.dashboardURL == s.dashboardURL() && reflect.DeepEqual(n.config, wanted[i]) {
			notifiers[i] = n
			continue
		}
		n.stop()
		if backlog, _ := n.queue.backlog(); i < 0 && backlog > 0 {
			n.log.Warn("dropping the backlog of a notifier that was removed, or whose url was changed", "notifications", backlog)
		}
	}
	var changed []*cursor
	for i, c := range cursors {
		if notifiers[i] != nil {
			continue
		}
		if identity := c.identityOf(wanted[i]); identity != c.identity {
			c.identity = identity
			changed = append(changed, c)
		}
		notifiers[i] = newNotifier(s.options, wanted[i], c, s.dashboardURL())
	}
	if err := storeCursors(s.options.Journal, changed, unused); err != nil {
		s.options.Log.Error("cannot store the notifiers' cursors", "error", err)
	}
	for _, n := range notifiers {
		if s.ownURL != "" && !n.isRunning() {
			n.start()
		}
	}
	s.notifiers.Store(&notifiers)
}

// Test sends a message to each notifier at once, past its backlog, and tries each only once.
func (s *Service) Test(ctx context.Context, principal string) []wire.NotifierTest {
	notifiers := *s.notifiers.Load()
	results := make([]wire.NotifierTest, len(notifiers))
	var testing sync.WaitGroup
	for i, n := range notifiers {
		testing.Go(func() {
			backlog, _ := n.queue.backlog()
			results[i] = wire.NotifierTest{Notifier: n.config.String(), OK: true, Backlog: backlog}
			test := wire.Notification{
				Type: wire.NotificationTest, Event: "notifier.test", Timestamp: time.Now().UTC(), Principal: principal,
				Text: "This is a test of acpd's notifications, which " + givenName(principal) + " asked for.", Link: "/",
			}
			if failure := n.sender.Send(ctx, n.complete(test, rand.Text())); failure != nil {
				results[i].OK, results[i].Error = false, failure.Reason
			} else if backlog > 0 {
				wake(n.retryNow)
			}
		})
	}
	testing.Wait()
	return results
}

// Stats describe one notifier. The counts begin when the daemon starts.
type Stats struct {
	Name string
	// Backlog counts the notifications that have been queued, and Lag is the age of the oldest.
	Backlog int
	Lag     time.Duration
	// Failures counts tries, and Losses the notifications and ranges of events that were given up.
	Delivered, Failures, Losses uint64
}

// Stats describes each notifier, and waits for none.
func (s *Service) Stats() (all []Stats) {
	for _, n := range *s.notifiers.Load() {
		c := n.cursor
		stats := Stats{Name: n.config.String(), Delivered: c.delivered.Load(), Failures: c.failures.Load(), Losses: c.losses.Load()}
		stats.Backlog, stats.Lag = n.queue.backlog()
		all = append(all, stats)
	}
	return all
}
