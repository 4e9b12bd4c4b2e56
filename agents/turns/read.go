package turns

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// eventPageBytes is what a stream whose reader has stalled keeps in memory.
const eventPageBytes = 64 << 10

func (p principals) visibleTo(scope agents.Scope) bool {
	return scope.All || scope.Principal == p.Owner || scope.Principal == p.Caller
}

func notFound(what, id string) error {
	return wire.Errorf(wire.CodeNotFound, "there is no %s %.64q: %s.list shows those that you can see", what, id, what)
}

// explainDamage gives the error of a damaged record a message that is fit for a caller.
func (s *Service) explainDamage(err error, what, id string) error {
	if !errors.Is(err, store.ErrDamaged) {
		return err
	}
	s.log.Warn("cannot read a record", "error", err)
	failure := wire.Errorf(wire.CodeInternal, "%s %s is damaged in the store, and cannot be read: only a backup can bring it back", what, id)
	return fmt.Errorf("%w (%w)", failure, err)
}

func (s *Service) run(id string, scope agents.Scope) (*runRecord, error) {
	r, err := get[runRecord](s, store.Runs, id)
	if err == nil && (r == nil || !r.visibleTo(scope)) {
		err = notFound("run", id)
	}
	return r, s.explainDamage(err, "the record of run", id)
}

func (s *Service) session(id string, scope agents.Scope) (*sessionRecord, error) {
	r, err := get[sessionRecord](s, store.Sessions, id)
	if err == nil && (r == nil || !scope.All && r.Owner != scope.Principal) {
		err = notFound("session", id)
	}
	return r, s.explainDamage(err, "the record of session", id)
}

func (s *Service) approval(id string, scope agents.Scope) (*approvalRecord, error) {
	a, err := get[approvalRecord](s, store.Approvals, id)
	if err == nil && (a == nil || !a.visibleTo(scope)) {
		err = notFound("approval", id)
	}
	return a, s.explainDamage(err, "the record of approval", id)
}

// An approvalHead is the part of an approval's record that is always small.
type approvalHead struct {
	principals
	State wire.ApprovalState `json:"state"`
}

func (s *Service) approvalHead(id string, scope agents.Scope) (*approvalHead, error) {
	a, err := get[approvalHead](s, store.Approvals, id)
	if err == nil && (a == nil || !a.visibleTo(scope)) {
		err = notFound("approval", id)
	}
	return a, s.explainDamage(err, "the record of approval", id)
}

// ReserveApproval reserves the memory to read an approval within the scope, whose input may be large.
func (s *Service) ReserveApproval(ctx context.Context, id string, scope agents.Scope) error {
	size, err := s.storedSize(store.Approvals, id)
	if err != nil || size <= eventPageBytes {
		return err
	}
	if err := s.CheckApproval(id, scope); err != nil {
		return err
	}
	return events.Reserve(ctx, decodeCopies*size)
}

// Approval returns an approval within the scope, whatever its state.
func (s *Service) Approval(ctx context.Context, id string, scope agents.Scope) (wire.Approval, error) {
	if err := s.ReserveApproval(ctx, id, scope); err != nil {
		return wire.Approval{}, err
	}
	a, err := s.approval(id, scope)
	if err != nil {
		return wire.Approval{}, err
	}
	return a.Approval, nil
}

// Session returns a session within the scope.
func (s *Service) Session(id string, scope agents.Scope) (wire.Session, error) {
	r, err := s.session(id, scope)
	if err != nil {
		return wire.Session{}, err
	}
	return s.describeSession(r), nil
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
	_, err := s.approvalHead(id, scope)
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
	return s.describeRecord(ctx, r)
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
	var next logRange
	err := s.watch(ctx, p.RunID, p.Timeout, func() (bool, error) {
		r, err := s.run(p.RunID, scope)
		if err != nil {
			return false, err
		}
		next, err = s.measure(ctx, events.RunEvents, r.ID, p.AfterSeq, eventPageBytes)
		return next.last != 0 || r.State.Final(), err
	})
	page := wire.RunEvents{Events: []wire.Event{}, More: next.more}
	if err == nil && next.last != 0 {
		page.Events, err = s.readEvents(ctx, p.RunID, p.AfterSeq, next)
	}
	if err != nil {
		return wire.RunEvents{}, err
	}
	return page, s.checkNotExpired(p.RunID)
}

// readEvents reads the events in a range that has been measured. A notice stands for one that is damaged.
func (s *Service) readEvents(ctx context.Context, runID string, after uint64, measured logRange) (read []wire.Event, err error) {
	if err := events.Reserve(ctx, decodeCopies*measured.bytes); err != nil {
		return nil, err
	}
	var seqs []uint64
	var stored [][]byte
	err = s.journal.View(func(tx store.Tx) error {
		for seq, event := range events.RunEvents(tx, runID, after) {
			if seq > measured.last {
				break
			}
			seqs, stored = append(seqs, seq), append(stored, bytes.Clone(event))
		}
		return ctx.Err()
	})
	for i, seq := range seqs {
		var e wire.Event
		if store.Decode(store.RunLogs, store.Key(seq), stored[i], &e) != nil || e.Seq != seq {
			e = wire.Event{Seq: seq, Type: wire.EventRunUpdate, RunID: runID, Update: acp.Notice(lostEventNotice(seq))}
		}
		read = append(read, e)
	}
	return read, err
}

// checkNotExpired returns not_found unless a run's record is still there. Expiry
// deletes the record before the log, so what was read before this check is whole.
func (s *Service) checkNotExpired(runID string) error {
	size, err := s.storedSize(store.Runs, runID)
	if err == nil && size == 0 {
		return notFound("run", runID)
	}
	return err
}
