package turns

import (
	"context"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

const (
	// pageBytes ends a page of long runs or approvals early.
	pageBytes = 8 << 20
	// eventPageBytes is what a stream whose reader has stalled keeps in memory.
	eventPageBytes = 64 << 10
)

func (p party) within(scope agents.Scope) bool {
	return scope.All || scope.Principal == p.Owner || scope.Principal == p.Caller
}

func notFound(what, id string) error {
	return wire.Errorf(wire.CodeNotFound, "there is no %s %.64q: %s.list shows those that you can see", what, id, what)
}

func (s *Service) run(id string, scope agents.Scope) (*runRecord, error) {
	r, err := get[runRecord](s, store.Runs, id)
	if err == nil && (r == nil || !r.within(scope)) {
		err = notFound("run", id)
	}
	return r, err
}

func (s *Service) session(id string, scope agents.Scope) (*sessionRecord, error) {
	r, err := get[sessionRecord](s, store.Sessions, id)
	if err == nil && (r == nil || !scope.All && r.Owner != scope.Principal) {
		err = notFound("session", id)
	}
	return r, err
}

func (s *Service) approval(id string, scope agents.Scope) (*approvalRecord, error) {
	a, err := get[approvalRecord](s, store.Approvals, id)
	if err == nil && (a == nil || !a.within(scope)) {
		err = notFound("approval", id)
	}
	return a, err
}

// Session returns a session within the scope.
func (s *Service) Session(id string, scope agents.Scope) (wire.Session, error) {
	r, err := s.session(id, scope)
	if err != nil {
		return wire.Session{}, err
	}
	return r.describe(), nil
}

// CheckRun returns not_found unless a run is within the scope.
func (s *Service) CheckRun(id string, scope agents.Scope) error {
	_, err := s.run(id, scope)
	return err
}

// CheckSession returns not_found unless a session is within the scope.
func (s *Service) CheckSession(id string, scope agents.Scope) error {
	_, err := s.session(id, scope)
	return err
}

// CheckApproval returns not_found unless an approval is within the scope.
func (s *Service) CheckApproval(id string, scope agents.Scope) error {
	_, err := s.approval(id, scope)
	return err
}

// Get returns a run within the scope.
func (s *Service) Get(ctx context.Context, id string, scope agents.Scope) (wire.Run, error) {
	if err := s.CheckRun(id, scope); err != nil {
		return wire.Run{}, err
	}
	return s.describe(ctx, id)
}

// Wait returns a run once it is final or awaits an approval, or at the timeout if there is one.
func (s *Service) Wait(ctx context.Context, id string, scope agents.Scope, timeout *wire.Duration) (wire.Run, error) {
	if err := s.CheckRun(id, scope); err != nil {
		return wire.Run{}, err
	}
	return s.await(ctx, id, timeout, func(state wire.RunState) bool { return state.Final() || state == wire.RunAwaitingApproval })
}

func (s *Service) await(ctx context.Context, id string, timeout *wire.Duration, done func(wire.RunState) bool) (wire.Run, error) {
	var r *runRecord
	err := s.watch(ctx, id, timeout, func() (met bool, err error) {
		r, err = s.run(id, agents.Scope{All: true})
		return err == nil && done(r.State), err
	})
	if err != nil {
		return wire.Run{}, err
	}
	run, _, err := s.describeRecord(ctx, r)
	return run, err
}

// watch calls check now and after each change to a run or a session, until it
// is met or fails, or the timeout passes if there is one.
func (s *Service) watch(ctx context.Context, id string, timeout *wire.Duration, check func() (met bool, err error)) error {
	watchers, release := s.watched.use(id)
	defer release()
	var expired <-chan time.Time
	if timeout != nil {
		expired = time.After(time.Duration(*timeout))
	}
	for {
		changed := watchers.next()
		if met, err := check(); met || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-expired:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Events returns the next of a run's events. It waits for one, unless the run has ended.
func (s *Service) Events(ctx context.Context, p wire.RunEventsParams, scope agents.Scope) (wire.RunEvents, error) {
	page := wire.RunEvents{Events: []wire.Event{}}
	err := s.watch(ctx, p.RunID, p.Timeout, func() (bool, error) {
		r, err := s.run(p.RunID, scope)
		if err != nil {
			return false, err
		}
		total := 0
		err = s.replay(ctx, r.ID, p.AfterSeq, func(e *wire.Event, size int) (bool, error) {
			if page.More = total > eventPageBytes; !page.More {
				page.Events, total = append(page.Events, *e), total+size
			}
			return !page.More, nil
		})
		return len(page.Events) > 0 || r.State.Final(), err
	})
	return page, err
}

// A Page selects a page of a list, oldest first.
type Page struct {
	Scope agents.Scope
	// After is the last id of the page before.
	After string
	Limit int
}

// list fills a page from the ids in an index. load returns nil for one to leave
// out, and else a function that makes the item and tells its size. last is the
// id to go on after, or "" if no more follow.
func list[T any](ctx context.Context, s *Service, index store.Bucket, parent string, page Page, load func(id string) (func() (T, int, error), error)) (items []T, last string, err error) {
	var prefix []byte
	if parent != "" {
		prefix = childKey(parent, nil)
	}
	items = []T{}
	previous, total := "", 0
	err = s.scan(ctx, index, prefix, []byte(page.After), func(id, _ []byte) (bool, error) {
		describe, err := load(string(id))
		switch {
		case wire.CodeOf(err) == wire.CodeNotFound || err == nil && describe == nil:
			return true, nil
		case err != nil:
			return false, err
		case len(items) == page.Limit || total > pageBytes:
			last = previous
			return false, nil
		}
		item, size, err := describe()
		items, previous, total = append(items, item), string(id), total+size
		return true, err
	})
	return items, last, err
}

// Runs lists runs, of one session and in one state if those are set.
func (s *Service) Runs(ctx context.Context, sessionID string, state wire.RunState, page Page) ([]wire.Run, string, error) {
	index := store.Runs
	if sessionID != "" {
		index = store.SessionRuns
	}
	return list(ctx, s, index, sessionID, page, func(id string) (func() (wire.Run, int, error), error) {
		r, err := s.run(id, page.Scope)
		if err != nil || state != "" && r.State != state {
			return nil, err
		}
		return func() (wire.Run, int, error) { return s.describeRecord(ctx, r) }, nil
	})
}

// Sessions lists sessions, of one profile if that is set.
func (s *Service) Sessions(ctx context.Context, profile string, page Page) ([]wire.Session, string, error) {
	return list(ctx, s, store.Sessions, "", page, func(id string) (func() (wire.Session, int, error), error) {
		r, err := s.session(id, page.Scope)
		if err != nil || profile != "" && r.Profile != profile {
			return nil, err
		}
		return func() (wire.Session, int, error) { return r.describe(), 0, nil }, nil
	})
}

// Pending lists the approvals that wait for a decision, of one run if that is set.
func (s *Service) Pending(ctx context.Context, runID string, page Page) ([]wire.Approval, string, error) {
	index := store.Pending
	if runID != "" {
		index = store.RunApprovals
	}
	return list(ctx, s, index, runID, page, func(id string) (func() (wire.Approval, int, error), error) {
		a, err := s.approval(id, page.Scope)
		if err != nil || a.State != wire.ApprovalPending {
			return nil, err
		}
		return func() (wire.Approval, int, error) { return a.Approval, len(a.Input) + len(a.Content), nil }, nil
	})
}
