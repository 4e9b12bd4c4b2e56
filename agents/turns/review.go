package turns

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/internal/workspace"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const maxCommitMessage = 64 << 10

// Diff returns how a session's checkout differs from its base now, or what one of its runs changed.
func (s *Service) Diff(ctx context.Context, p wire.DiffParams, scope agents.Scope) (wire.Diff, error) {
	var (
		w     workspace.Workspace
		trees snapshot
	)
	err := s.withWorkspace(ctx, p.SessionID, scope, func(session *sessionRecord, of workspace.Workspace) (err error) {
		w = of
		if p.RunID != "" {
			trees, err = s.treesOfRun(ctx, session, p.RunID)
		} else {
			trees, err = s.treesSince(ctx, session, "")
		}
		return err
	})
	if err != nil {
		return wire.Diff{}, err
	}
	diff := wire.Diff{Files: []wire.FileChange{}}
	if trees.From != trees.To {
		diff, err = w.Diff(ctx, trees.From, trees.To, p.Stat)
	}
	if err != nil {
		return wire.Diff{}, cmp.Or(s.CheckSession(p.SessionID, scope), err) // it may have been removed meanwhile
	}
	diff.Snapshot, diff.Notes = trees.To, slices.Concat(trees.Notes, diff.Notes)
	return diff, nil
}

// treesSince returns a tree, and that of the checkout as it is now.
func (s *Service) treesSince(ctx context.Context, session *sessionRecord, from string) (snapshot, error) {
	now, err := s.snapshotNow(ctx, session)
	return snapshot{From: from, To: now.Tree, Notes: now.Notes}, err
}

// treesOfRun returns the trees before and after a run. It runs in the folder's queue, so no later turn begins meanwhile.
func (s *Service) treesOfRun(ctx context.Context, session *sessionRecord, runID string) (snapshot, error) {
	r, err := s.run(runID, agents.Scope{Principal: session.Owner})
	if wire.CodeOf(err) == wire.CodeNotFound || err == nil && r.SessionID != session.ID {
		return snapshot{}, wire.Errorf(wire.CodeNotFound, "session %s has no run %.64q", session.ID, runID)
	} else if err != nil {
		return snapshot{}, err
	}
	stored, err := get[snapshot](s, store.Snapshots, runID)
	switch {
	case err != nil:
		return snapshot{}, s.explainDamage(err, "the snapshot of run", runID)
	case stored != nil && stored.Problem != "":
		return snapshot{}, wire.Errorf(wire.CodeInvalidState, "no snapshot could be taken after run %s: %s", runID, stored.Problem)
	case stored != nil:
		return *stored, nil
	case r.SentAt == 0:
		return snapshot{}, nil // the agent has not had its prompt
	}
	last, err := s.lastSnapshot(session.ID)
	if err != nil {
		return snapshot{}, err
	}
	return s.treesSince(ctx, session, last.To)
}

// Keep puts the files of a session's checkout, as they are now, on a branch of its source.
func (s *Service) Keep(ctx context.Context, p wire.KeepParams, scope agents.Scope, auditRecord *wire.AuditRecord) (wire.Kept, error) {
	if len(p.Message) > maxCommitMessage {
		return wire.Kept{}, wire.Errorf(wire.CodeInvalidParams, "message may have at most %d KiB", maxCommitMessage>>10)
	}
	kept := wire.Kept{Branch: p.Branch}
	err := s.withWorkspace(ctx, p.SessionID, scope, func(session *sessionRecord, w workspace.Workspace) error {
		auditRecord.Subject = session.ID
		if err := s.checkAtRest(session); err != nil {
			return err
		}
		now, err := s.snapshotNow(ctx, session)
		if err != nil {
			return err
		}
		if p.Snapshot != "" && p.Snapshot != now.Tree {
			return wire.Errorf(wire.CodeConflict, "the files have changed since the snapshot %.64q: look at the diff again", p.Snapshot)
		}
		kept.Notes = now.Notes
		// The source and the database cannot change in one step, and no branch may move without a record.
		record := sync.OnceValue(func() error {
			auditRecord.Subject = session.ID + " " + p.Branch
			return s.journal.Commit(events.Change{Write: func(tx store.Tx) error { return audit.Append(tx, auditRecord) }})
		})
		message := cmp.Or(p.Message, session.Title, "Work of session "+session.ID)
		kept.Commit, err = w.Keep(ctx, workspace.Keeping{Tree: now.Tree, Branch: p.Branch, Message: message, BeforeMove: record})
		if err != nil {
			return err
		}
		return record() // a repeat moves nothing
	})
	return kept, err
}

// checkAtRest refuses a session with a setup or a run under way, which may have written half of a change.
func (s *Service) checkAtRest(session *sessionRecord) error {
	if session.AgentID == "" {
		return nil
	}
	if process, _ := get[conversationRecord](s, store.Conversations, session.AgentID); process != nil && process.isSettingUp() {
		return wire.Errorf(wire.CodeInvalidState, "the setup is still at work in the checkout: wait for it")
	}
	for _, id := range slices.Concat(session.Hosting.Queue, []string{session.Hosting.Last}) {
		if s.IsUnfinished(id) {
			return wire.Errorf(wire.CodeInvalidState, "run %s is still at work in the checkout: wait for it, or cancel it", id)
		}
	}
	return nil
}
