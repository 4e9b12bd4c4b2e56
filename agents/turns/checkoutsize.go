package turns

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/workspace"
)

// measureInterval is how often a checkout is measured while a process works in it.
const measureInterval = time.Minute

// folderSizes holds the size of each session's folder. Measuring one means
// walking it, so that is done in the background, and only after it has changed.
type folderSizes struct {
	// stale has a value when a size is outdated, and grew when the total has risen.
	stale, grew chan struct{}

	mu       sync.Mutex
	bytes    map[string]int64
	outdated map[string]bool
}

func newFolderSizes() *folderSizes {
	return &folderSizes{stale: make(chan struct{}, 1), grew: make(chan struct{}, 1), bytes: map[string]int64{}, outdated: map[string]bool{}}
}

func (f *folderSizes) outdate(sessionID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.outdated[sessionID] = true
	nudge(f.stale)
}

func (f *folderSizes) forget(sessionID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.bytes, sessionID)
	delete(f.outdated, sessionID)
}

func (f *folderSizes) takeOutdated() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer clear(f.outdated)
	return slices.Collect(maps.Keys(f.outdated))
}

// set keeps the size of a folder, unless that was deleted while it was being measured.
func (f *folderSizes) set(folder string, size int64) {
	sessionID := filepath.Base(folder)
	f.mu.Lock()
	grew := size > f.bytes[sessionID]
	f.bytes[sessionID] = size
	f.mu.Unlock()
	// Whoever deletes the folder after this look forgets its size.
	if _, err := os.Lstat(folder); err != nil {
		f.forget(sessionID)
	} else if grew {
		nudge(f.grew)
	}
}

// WorkspaceBytes returns the size of all checkouts, with their snapshots and homes, when they were last measured.
func (s *Service) WorkspaceBytes() (total int64) {
	f := s.workspaces.sizes
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, size := range f.bytes {
		total += size
	}
	return total
}

// WorkspacesGrew returns a channel that has a value when [Service.WorkspaceBytes] has risen.
func (s *Service) WorkspacesGrew() <-chan struct{} { return s.workspaces.sizes.grew }

// keepMeasuring measures every folder, and then those that change, until ctx ends.
func (s *Service) keepMeasuring(ctx context.Context) {
	sizes := s.workspaces.sizes
	ids, err := s.workspaces.sessionsWithFolders()
	if err != nil {
		s.log.Error("cannot measure the checkouts", "error", err)
	}
	for tick := time.Tick(measureInterval); ; ids = sizes.takeOutdated() {
		for _, id := range ids {
			folder := s.workspaces.folderOf(id)
			size, _ := workspace.Size(ctx, folder) // what it could add up is the best that is known
			sizes.set(folder, size)
		}
		select {
		case <-sizes.stale:
		case <-tick:
			for _, c := range s.liveConversations() {
				if folder := filepath.Dir(c.process.Spec.Cwd); filepath.Dir(folder) == s.workspaces.dir {
					sizes.outdate(filepath.Base(folder))
				}
			}
		case <-ctx.Done():
			return
		}
	}
}
