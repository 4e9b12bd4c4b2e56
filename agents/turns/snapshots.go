package turns

import (
	"cmp"
	"context"
	"errors"

	"github.com/acpd/acpd/agents/internal/workspace"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// A snapshot of a checkout is due after its setup and after each turn. The commit that ends
// the turn says so, in the session's record and in the bucket DueSnapshots, so no kill loses that.
// The session's next prompt waits until the snapshot has been taken.

// A snapshot is stored under its run's id, and the latest of a session under the session's id too.
type snapshot struct {
	// Of is the run's id, or another id for a snapshot after a setup.
	Of string `json:"of"`
	// From and To are the trees before and after. "" is the base's.
	From  string   `json:"from,omitempty"`
	To    string   `json:"to,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Problem says why it could not be taken. To is then the same as From.
	Problem string `json:"problem,omitempty"`
}

// askForSnapshot makes a snapshot of a session's checkout due, if it has one.
func (c *conversation) askForSnapshot(s *session, of string) {
	if s.Checkout == nil {
		return
	}
	s.Checkout.Due = of
	c.saveSession(s)
	c.draft.snapshotDue = true
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error { return tx.Put(store.DueSnapshots, []byte(s.ID), of) })
}

// awaitsSnapshot reports whether a session's checkout must stay as it is for now.
func (c *conversation) awaitsSnapshot(s *session) bool {
	if s.Checkout == nil {
		return false
	}
	last, err := c.service.lastSnapshot(s.ID)
	return err != nil || last.Of != s.Checkout.Due
}

// lastSnapshot returns the zero value for a session that has none, or a damaged one.
func (s *Service) lastSnapshot(sessionID string) (snapshot, error) {
	last, err := get[snapshot](s, store.Snapshots, sessionID)
	if errors.Is(err, store.ErrDamaged) {
		return snapshot{}, nil
	}
	return *cmp.Or(last, new(snapshot)), err
}

// takeDueSnapshot takes a session's snapshot, if one is due. It runs in the folder's queue.
// A snapshot that fails is stored as failed, so that the session can go on. But if
// the cause may pass, as a full disk does, and mayWait is set, the snapshot stays due.
func (s *Service) takeDueSnapshot(ctx context.Context, session *sessionRecord, mayWait bool) error {
	last, err := s.lastSnapshot(session.ID)
	if err != nil || last.Of == session.Checkout.Due {
		return err
	}
	next := snapshot{Of: session.Checkout.Due, From: last.To, To: last.To}
	taken, err := s.snapshotNow(ctx, session)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case mayWait && wire.CodeOf(err) == wire.CodeUnavailable:
		return err
	case err != nil:
		s.log.Warn("cannot take a snapshot of a checkout", "session_id", session.ID, "error", err)
		next.Problem = err.Error()
	default:
		next.To, next.Notes = taken.Tree, taken.Notes
	}
	if last.Problem != "" {
		next.Notes = append(next.Notes, "This includes earlier changes, of which no snapshot could be taken.")
	}
	if err := s.journal.Commit(events.Change{Write: func(tx store.Tx) error { return next.store(tx, session.ID) }}); err != nil {
		return events.Unavailable(err)
	}
	s.wakeConversationOf(session.ID)
	s.workspaces.sizes.outdate(session.ID)
	return nil
}

func (s *Service) snapshotNow(ctx context.Context, session *sessionRecord) (workspace.Snapshot, error) {
	if err := s.ensureCheckout(ctx, session); err != nil {
		return workspace.Snapshot{}, err
	}
	return s.workspaces.of(session).Snapshot(ctx)
}

func (snap snapshot) store(tx store.Tx, sessionID string) error {
	id := []byte(sessionID)
	if !tx.Has(store.Sessions, id) {
		return nil // it has expired meanwhile
	}
	err := tx.Put(store.Snapshots, id, snap)
	if tx.Has(store.Runs, []byte(snap.Of)) {
		err = errors.Join(err, tx.Put(store.Snapshots, []byte(snap.Of), snap))
	}
	var due string
	if _, damaged := tx.Get(store.DueSnapshots, id, &due); damaged != nil || due == snap.Of {
		err = errors.Join(err, tx.Delete(store.DueSnapshots, id))
	}
	return err
}

// wakeConversationOf has the process that serves a session now take a step.
func (s *Service) wakeConversationOf(sessionID string) {
	session, _ := get[sessionRecord](s, store.Sessions, sessionID) // one that cannot be read waits for nothing
	if session == nil {
		return
	}
	if c := s.conversationOf(session.AgentID); c != nil {
		nudge(c.wake)
	}
}
