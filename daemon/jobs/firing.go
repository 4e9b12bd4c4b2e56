package jobs

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/acpd/acpd/config/jobtemplate"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	// maxTasks bounds one job's firings that are under way, apart from a scheduled one.
	maxTasks = 100
	// The pause before a step is tried again doubles from minPause up to maxPause.
	minPause = 100 * time.Millisecond
	maxPause = 5 * time.Second
	// maxStartTries bounds the tries of a start that is answered with unavailable.
	maxStartTries = 10
)

// A task carries out one firing. It goes on whether or not anyone waits for it.
type task struct {
	job string
	// done is closed once the fields below it are final.
	done chan struct{}
	// result has no outcome if the firing is not this node's.
	result result
	err    error
	// heldUp says that the task has waited out a restart, or a fault of NATS or the disk.
	heldUp bool
}

// Run fires a job for a caller, whose audit record it stores. The body may be empty.
func (s *Service) Run(ctx context.Context, name string, body []byte, record *wire.AuditRecord) (wire.Firing, error) {
	j := s.job(name)
	if j == nil {
		return wire.Firing{}, errNoJob(name)
	}
	var parsed *jobtemplate.Body
	if len(body) > 0 {
		value, err := parseBody(body)
		if err != nil {
			return wire.Firing{}, err
		}
		parsed = &value
	}
	in := s.newIntent(j, uniqueKey(name), wire.TriggerManual, parsed)
	if in.Result.Unfit {
		return wire.Firing{}, wire.Errorf(wire.CodeInvalidParams, "%s", in.Result.Detail)
	}
	in.storeToo = func(tx store.Tx) error { return audit.Append(tx, record) }
	t, err := s.fire(ctx, in)
	if err != nil {
		return wire.Firing{}, err
	}
	return t.result.Firing, nil
}

func errNoJob(name string) error {
	return wire.Errorf(wire.CodeNotFound, "there is no job %.128q", name)
}

// uniqueKey returns the key of a firing that cannot be repeated.
func uniqueKey(job string) string { return job + "/once " + rand.Text() }

// fire carries out a firing, unless one with its key is under way or has a stored result.
// It returns the finished task of whichever came first. If ctx ends, only the wait does.
func (s *Service) fire(ctx context.Context, in *intent) (*task, error) {
	t, err := s.taskFor(in, func(t *task) (result, error) {
		earlier, found, err := s.storedResult(in.Key)
		if found || err != nil {
			return earlier, err
		}
		if err := s.storeIntent(in); err != nil {
			return result{}, err
		}
		return s.finish(t, in)
	})
	if err != nil {
		return nil, err
	}
	select {
	case <-t.done:
		return t, t.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// resume takes on a firing whose intent an earlier daemon stored.
func (s *Service) resume(in *intent) {
	began, err := s.worker.find(in)
	s.options.Log.Info("taking over a job's unfinished firing", "job", in.Result.Job, "had_started", began != work{})
	if began != (work{}) {
		in.Result = in.Result.ofStart(began, err)
		in.ClaimBy = time.Time{} // only its owner could have begun it
		if s.storeResult(in, in.Result) == nil {
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if in.Exclusive && began != (work{}) {
		s.takenOver[in.Result.Job] = began
	}
	s.addTask(in, func(t *task) (result, error) {
		t.heldUp = true
		return s.finish(t, in)
	})
}

// taskFor returns the task that has a firing's key. If there is none, it adds one that takes these steps.
func (s *Service) taskFor(in *intent, steps func(*task) (result, error)) (*task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, events.ErrClosed
	}
	if t := s.tasks[in.Key]; t != nil {
		return t, nil
	}
	underWay := 0
	for _, t := range s.tasks {
		if t.job == in.Result.Job {
			underWay++
		}
	}
	if underWay >= maxTasks && in.Result.Trigger != wire.TriggerSchedule {
		return nil, wire.Errorf(wire.CodeLimitExceeded, "a job may have %d firings that have yet to start: try again later", maxTasks)
	}
	return s.addTask(in, steps), nil
}

// addTask starts a firing's goroutine. The caller holds mu.
func (s *Service) addTask(in *intent, steps func(*task) (result, error)) *task {
	t := &task{job: in.Result.Job, done: make(chan struct{})}
	s.tasks[in.Key] = t
	s.goroutines.Go(func() {
		t.err = s.awaitStart(s.ctx)
		if t.err == nil {
			t.result, t.err = steps(t)
		}
		if t.err != nil && s.ctx.Err() != nil {
			t.err = events.ErrClosed
		}
		s.mu.Lock()
		delete(s.tasks, in.Key)
		s.mu.Unlock()
		close(t.done)
	})
	return t
}

// finish takes a firing from its stored intent to its stored result. It fails only if the service is closed.
func (s *Service) finish(t *task, in *intent) (r result, err error) {
	owned, err := s.claimTime(t, in)
	if err != nil {
		return r, err
	}
	if !owned {
		return r, s.persevere(t, "store a firing", func() error { return s.deleteIntent(in) })
	}
	r = in.Result
	if r.Outcome == "" && in.Exclusive {
		going, release := s.reserve(in)
		defer release()
		if going != "" {
			r = r.with(wire.FiringSkipped, "the last firing is still going: "+going)
		}
	}
	if r.Outcome == "" {
		began, err := s.begin(in)
		r = in.Result.ofStart(began, err) // begin may have changed its profile
	}
	if s.ctx.Err() != nil && r.Outcome != wire.FiringStarted {
		return r, s.ctx.Err() // the shutdown may be why, so the next daemon decides
	}
	if r.Outcome == wire.FiringFailed {
		s.options.Log.Warn("a job has failed to fire", "job", r.Job, "trigger", r.Trigger, "error", r.Detail)
	}
	return r, s.persevere(t, "store a firing", func() error { return s.storeResult(in, r) })
}

// begin prompts or starts a firing's profile. It tries again while that is unavailable,
// and without limit while the disk is full.
func (s *Service) begin(in *intent) (work, error) {
	for try := 0; ; try++ {
		began, err := s.worker.begin(s.ctx, in)
		if err == nil {
			return began, nil
		}
		// A call can fail after it has stored its run or its agent.
		if began, err := s.worker.find(in); began != (work{}) {
			return began, err
		}
		if s.moveToNewProfile(in) {
			continue
		}
		mayPass := wire.CodeOf(err) == wire.CodeUnavailable && (try < maxStartTries || s.options.Journal.Health() != nil)
		if !mayPass || sleep(s.ctx, pauseAfter(try)) != nil {
			return work{}, err
		}
	}
}

// persevere repeats a step until it succeeds or the service is closed.
func (s *Service) persevere(t *task, purpose string, step func() error) error {
	for try := 0; ; try++ {
		err := step()
		if err == nil {
			return nil
		}
		t.heldUp = true
		if try == 0 && s.ctx.Err() == nil {
			s.options.Log.Warn("cannot "+purpose+" yet, and keeps trying", "job", t.job, "error", err)
		}
		if err := sleep(s.ctx, pauseAfter(try)); err != nil {
			return err
		}
	}
}

func pauseAfter(try int) time.Duration { return min(minPause<<min(try, 16), maxPause) }
