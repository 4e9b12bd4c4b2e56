package turns

import (
	"context"
	"sync"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// TendWorkspaces takes the snapshots that are due, until ctx ends. If measure
// is set, it also keeps [Service.WorkspaceBytes] up to date.
func (s *Service) TendWorkspaces(ctx context.Context, measure bool) {
	var workers sync.WaitGroup
	defer workers.Wait()
	if measure {
		workers.Go(func() { s.keepMeasuring(ctx) })
	}
	// Each session has a worker of its own, so that a huge checkout holds up no other.
	var busy sync.Map
	for {
		err := s.scanIDs(ctx, store.DueSnapshots, nil, nil, func(id string) (bool, error) {
			if _, isBusy := busy.LoadOrStore(id, true); !isBusy {
				workers.Go(func() {
					s.settleSnapshot(ctx, id)
					busy.Delete(id)
					nudge(s.workspaces.due) // another may have become due meanwhile
				})
			}
			return true, nil
		})
		var retry <-chan time.Time
		if err != nil {
			retry = time.After(retryInterval)
		}
		select {
		case <-s.workspaces.due:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// snapshotPatience is how long a snapshot waits for room or descriptors. It may itself be too large for the disk.
const snapshotPatience = time.Minute

// settleSnapshot tries until a session has no snapshot due, or ctx ends.
func (s *Service) settleSnapshot(ctx context.Context, sessionID string) {
	giveUpAt := time.Now().Add(snapshotPatience)
	try := func() error {
		session, err := s.session(sessionID, agents.Scope{All: true})
		if isUnlistable(err) || err == nil && session.Checkout == nil {
			return s.journal.Commit(events.Change{Write: func(tx store.Tx) error { return tx.Delete(store.DueSnapshots, []byte(sessionID)) }})
		} else if err != nil {
			return err
		}
		return s.takeDueSnapshot(ctx, session, time.Now().Before(giveUpAt))
	}
	for s.workspaces.folders.do(ctx, sessionID, try) != nil {
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return
		}
	}
}
