package turns

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

// A Remover ends the process that a session had to itself. The registry is one.
type Remover interface {
	RemoveOwnProcess(ctx context.Context, agentID string) error
}

// errInUse means that a session was prompted while it was being removed.
var errInUse = wire.Errorf(wire.CodeConflict, "the session was prompted while it was being removed: try again")

// RemoveSession cancels a session's runs, and deletes it with them, its own processes and its checkout.
//
// The records go in one transaction. A daemon that dies before has only
// ended the session's work, and one that dies after leaves the checkout to the next.
func (s *Service) RemoveSession(ctx context.Context, remover Remover, id string, scope agents.Scope, auditRecord *wire.AuditRecord) error {
	session, err := s.session(id, scope)
	if err != nil {
		return err
	}
	auditRecord.Subject = id
	remove := func() error {
		if err := s.endWork(ctx, remover, session); err != nil {
			return err
		}
		return s.deleteSession(session, auditRecord)
	}
	if session.Checkout != nil && s.journal.Health() != nil {
		err = s.discardCheckoutThen(ctx, remover, session, remove)
	} else {
		err = remove()
	}
	if err != nil {
		return err
	}
	_, err = s.sweepFolder(ctx, id)
	if err := errors.Join(err, s.emptyTrash(ctx)); err != nil {
		s.log.Warn("cannot delete all of a removed session yet", "session_id", id, "error", err) // retention tries again
	}
	return nil
}

// discardCheckoutThen makes room on a full disk, where nothing else of a removal can be stored.
func (s *Service) discardCheckoutThen(ctx context.Context, remover Remover, session *sessionRecord, remove func() error) error {
	_ = remover.RemoveOwnProcess(ctx, session.AgentID) // this ends the process even if it cannot store that, and remove tries again
	// Both are one piece of work, because a snapshot between them would make the checkout again.
	return s.workspaces.folders.do(ctx, session.ID, func() error {
		if err := s.workspaces.of(session).DiscardCheckout(); err != nil {
			return err
		}
		return remove()
	})
}

// endWork leaves a session with no unfinished run, and in no process.
func (s *Service) endWork(ctx context.Context, remover Remover, record *sessionRecord) error {
	cancelled, isShared, err := s.cancelRunsOf(ctx, record)
	if err != nil {
		return err
	}
	agentIDs, err := s.agentsOf(ctx, record)
	if err != nil {
		return err
	}
	for _, agentID := range agentIDs {
		if agentID == record.AgentID && isShared {
			continue
		}
		if err := remover.RemoveOwnProcess(ctx, agentID); err != nil {
			return err
		}
	}
	for _, r := range cancelled {
		if err := s.awaitCancelled(ctx, r); err != nil {
			return err
		}
	}
	return s.inSession(ctx, record, func(c *conversation, live *session) error {
		if live.hasUnfinishedRun() {
			return errInUse
		}
		c.releaseSession(live)
		c.draft.kind = events.Freeing
		return nil
	})
}

// cancelRunsOf begins to cancel a session's unfinished runs, and reports whether its process serves others too.
func (s *Service) cancelRunsOf(ctx context.Context, record *sessionRecord) (cancelled []*runRecord, isShared bool, err error) {
	err = s.inSession(ctx, record, func(c *conversation, live *session) error {
		isShared = len(c.sessions) > 1
		for _, id := range slices.Sorted(maps.Keys(c.runs)) {
			if r := c.runs[id]; r.session == live {
				c.endEarly(r, wire.RunCancelled, "")
				cancelled = append(cancelled, new(r.runRecord))
			}
		}
		return nil
	})
	return cancelled, isShared, err
}

func (s *session) hasUnfinishedRun() bool {
	return len(s.queue) > 0 || s.last != nil && !s.last.State.Final()
}

// inSession applies a change to a session if a process serves it.
func (s *Service) inSession(ctx context.Context, record *sessionRecord, apply sessionFunc) error {
	c := s.conversationOf(record.AgentID)
	if c == nil {
		return nil
	}
	err := c.change(func() error {
		if live := c.sessions[record.ID]; live != nil {
			return apply(c, live)
		}
		return nil
	})
	if errors.Is(err, errClosed) {
		return ctx.Err()
	}
	return err
}

// agentsOf returns the ids of all agents that have served a session.
func (s *Service) agentsOf(ctx context.Context, session *sessionRecord) ([]string, error) {
	ids := []string{session.AgentID}
	err := s.scanIDs(ctx, store.SessionRuns, childKey(session.ID, nil), nil, func(runID string) (bool, error) {
		if r, err := s.run(runID, agents.Scope{All: true}); err == nil {
			ids = append(ids, r.AgentID)
		}
		return true, nil
	})
	return slices.DeleteFunc(distinct(ids), func(id string) bool { return id == "" }), err
}

// deleteSession deletes the records of a session and its runs, unless a process serves it.
func (s *Service) deleteSession(session *sessionRecord, auditRecord *wire.AuditRecord) error {
	// A prompt reads and stores its session under this lock, so it cannot bring this one back.
	defer s.lockKey(recipientKey(session.Owner, session.Profile, session.AgentID))()
	id := []byte(session.ID)
	var refusal error
	err := s.journal.Commit(events.Change{Kind: events.Freeing, Write: func(tx store.Tx) error {
		var now sessionRecord
		found, err := tx.Get(store.Sessions, id, &now)
		switch {
		case err != nil:
			return err
		case !found:
			refusal = notFound("session", session.ID)
			return nil
		case tx.Has(store.Hosted, childKey(now.AgentID, id)):
			refusal = errInUse
			return nil
		}
		var runIDs [][]byte
		for runID := range children(tx, store.SessionRuns, session.ID) {
			runIDs = append(runIDs, bytes.Clone(runID))
		}
		for _, runID := range runIDs {
			r := runRecord{SessionID: session.ID}
			_, _ = tx.Get(store.Runs, runID, &r) // a damaged one goes too
			err = errors.Join(err, r.delete(tx, runID))
		}
		return errors.Join(err, now.delete(tx, id), audit.Append(tx, auditRecord))
	}})
	if err != nil {
		return events.Unavailable(err)
	}
	return refusal
}
