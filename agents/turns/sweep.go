package turns

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents/internal/workspace"
	"github.com/acpd/acpd/events/store"
)

// sessionsWithFolders returns the ids of the sessions that have a folder.
func (w *workspaces) sessionsWithFolders() (ids []string, err error) {
	entries, err := os.ReadDir(w.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if _, err := ulid.ParseStrict(entry.Name()); err == nil {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// sweepFolders deletes the folders whose sessions have gone, or were never stored.
func (s *Service) sweepFolders(ctx context.Context) error {
	ids, err := s.workspaces.sessionsWithFolders()
	for _, id := range ids {
		deleted, failure := s.sweepFolder(ctx, id)
		if deleted {
			s.log.Info("deleted a checkout with any work in it, since its session has expired or was never stored", "session_id", id)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// sweepFolder deletes a folder unless its session exists. It first ends any process that works there.
func (s *Service) sweepFolder(ctx context.Context, sessionID string) (deleted bool, err error) {
	// A claim is given up only after its session is stored, so it must be looked at first.
	if s.workspaces.claims.inUse(sessionID) {
		return false, nil
	}
	if size, err := s.storedSize(store.Sessions, sessionID); size > 0 || err != nil {
		return false, err
	}
	folder := s.workspaces.folderOf(sessionID)
	for _, c := range s.liveConversations() {
		if c.process.Spec.Workspace != nil && c.process.Spec.Cwd == (workspace.Workspace{Dir: folder}).Checkout() {
			if err := c.stopAsIdle(ctx); err != nil {
				return false, err
			}
		}
	}
	err = s.workspaces.folders.do(ctx, sessionID, func() error {
		defer s.workspaces.sizes.forget(sessionID)
		return workspace.Remove(folder)
	})
	return err == nil, err
}

// stopAsIdle stops a process that has nothing more to do, and waits until it has ended.
func (c *conversation) stopAsIdle(ctx context.Context) error {
	err := c.change(func() error {
		c.closed, c.idle = true, true
		return nil
	})
	if err != nil && !errors.Is(err, errClosed) {
		return err
	}
	return c.process.AwaitEnd(ctx)
}

func (s *Service) liveConversations() []*conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.live))
}
