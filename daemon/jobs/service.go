package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/acpd/acpd/events"
)

// Options are the parts of the daemon that jobs need.
type Options struct {
	Journal *events.Journal
	// Fleet is nil, and Node is "", outside one.
	Fleet Fleet
	Node  string
	// Retention is how long a delivery's id is remembered.
	Retention time.Duration
	Log       *slog.Logger
}

// A Service has the daemon's jobs.
type Service struct {
	options Options
	worker  worker
	// now reads the wall clock, which may jump.
	now func() time.Time

	// ctx ends when the service is closed.
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	// started is closed by Start. Nothing fires before that.
	started chan struct{}
	// largeUploads has a token for each large body that is being read.
	largeUploads chan struct{}

	mu   sync.Mutex
	jobs map[string]*job
	// tasks are the firings that are under way, by key.
	tasks map[string]*task
	// starting holds, by job, the time of the exclusive firing that is being started.
	starting map[string]time.Time
	// takenOver holds, by job, what an exclusive firing of the last daemon began, if that could not be stored at once.
	takenOver map[string]work
	// reloaded is closed when the last reload has ended. It is nil before the first.
	reloaded chan struct{}
}

// Open returns a service with no jobs, which must be closed. It must come before anything
// can remove a run or an agent, since it looks for those that the last daemon's firings began.
func Open(options Options, w *Worker) (*Service, error) {
	return open(options, w, func() time.Time { return time.Now().UTC() })
}

func open(options Options, w worker, now func() time.Time) (*Service, error) {
	s := &Service{
		options: options, worker: w, now: now,
		started: make(chan struct{}), largeUploads: make(chan struct{}, maxLargeUploads),
		jobs: map[string]*job{}, tasks: map[string]*task{}, starting: map[string]time.Time{}, takenOver: map[string]work{},
	}
	intents, err := s.storedIntents()
	if err != nil {
		return nil, fmt.Errorf("cannot read the unfinished firings of jobs: %w", err)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for _, in := range intents {
		s.resume(in)
	}
	s.goroutines.Go(s.keepExpiringResults)
	return s, nil
}

// Start lets jobs fire. The worker must have its server, and the node must have tried to join its fleet.
func (s *Service) Start() { close(s.started) }

// Close ends the service, and waits for its goroutines. It leaves unfinished firings to the next daemon.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel() // under the lock, so that no goroutine is added during the wait
	s.mu.Unlock()
	s.goroutines.Wait()
}

// awaitStart returns once the service has started, or with the error of ctx.
func (s *Service) awaitStart(ctx context.Context) error {
	select {
	case <-s.started:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// sleep returns after a time, or with the error of ctx.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
