package agents

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/logfile"
	"github.com/acpd/acpd/events/store"
)

const (
	// expiryWorkers is how many expired agents are removed at once, so that they share transactions.
	expiryWorkers = 64
	// trashAtOnce is how many directories of removed agents are forgotten in one transaction.
	trashAtOnce = 256
	// A removal gives a shim this long to write its exit record, and then the daemon this long to store it.
	exitRecordTimeout = time.Second
	exitCommitTimeout = 5 * time.Second
	// usefulRoom is enough for ordinary changes to be stored again.
	usefulRoom = 512 << 10
)

// Remove deletes a finished agent and its log. It works on a full disk.
func (a *Agent) Remove(ctx context.Context, auditRecord *wire.AuditRecord) error {
	a.forceEnd(ctx)
	_, err := a.control(ctx, func() (*revision, error) {
		rev := a.latest.Load()
		if !rev.State.Final() {
			return nil, rev.wrongState("remove", "stop it first")
		}
		if rev.provisional {
			return nil, rev.cannot("remove", errProvisional)
		}
		a.setBusy(true)
		return rev, nil
	})
	if err != nil {
		return err
	}
	defer a.endBusy()
	return a.remove(auditRecord)
}

// forceEnd prepares the removal of an agent whose processes have gone, but whose
// last output still waits for room on the disk. Its own files make that room.
func (a *Agent) forceEnd(ctx context.Context) {
	rev := a.discardUnstored()
	if rev == nil {
		return
	}
	recordedWithin := func(timeout time.Duration) bool {
		waiting, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, err := rev.await(waiting, func(rev *revision) bool { return rev.State.Final() && !rev.provisional })
		return err == nil
	}
	if !recordedWithin(exitRecordTimeout) {
		// Something else has the room. The shim has told how the attempt ended, and holds only output.
		_ = rev.Attempt.Shim.Signal(unix.SIGKILL) // a failure leaves the ending provisional, which the caller reports
		recordedWithin(exitCommitTimeout)
	}
}

// discardUnstored deletes the output of an agent whose ending is provisional, and returns its revision or nil.
func (a *Agent) discardUnstored() *revision {
	if !a.latest.Load().provisional {
		return nil
	}
	if _, err := a.beginBusy(); err != nil {
		return nil
	}
	defer a.endBusy()
	rev := a.latest.Load()
	if !rev.provisional || !rev.State.Final() {
		return nil
	}
	// The end of a conversation needs room in the database. If these files cannot make it, they stay.
	if a.Converses() && a.registry.journal.Health() != nil && logSize(a.dir())+logSize(a.spoolDir()) < usefulRoom {
		return nil
	}
	a.discardOutput()
	return rev
}

func (a *Agent) discardOutput() {
	if err := errors.Join(logfile.Discard(a.dir()), logfile.Discard(a.spoolDir())); err != nil {
		a.registry.options.Log.Warn("cannot delete an agent's output", "agent_id", a.id, "error", err)
	}
}

// remove deletes the record first, and then the directory. The caller has made the agent busy.
func (a *Agent) remove(auditRecord *wire.AuditRecord) error {
	err := a.deleteRecord(auditRecord)
	if osfile.DiskFull(err) {
		a.discardOutput() // the database has no room even to forget the agent
		err = a.deleteRecord(auditRecord)
	}
	if err != nil {
		return err
	}
	_ = os.RemoveAll(a.dir()) // Expire tries again, and reports a failure
	return nil
}

// deleteRecord also lists the agent's directory as trash, in case the daemon dies before that has gone.
func (a *Agent) deleteRecord(auditRecord *wire.AuditRecord) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.record
	reg := a.registry
	key := []byte(a.id)
	err := reg.journal.Commit(events.Change{
		Kind:   events.Freeing,
		Events: []*events.Event{r.event(wire.Event{Type: wire.EventRemoved})},
		Write: func(tx store.Tx) error {
			return errors.Join(
				tx.Delete(store.Agents, key), tx.Delete(store.Inputs, key), tx.Delete(store.Budgets, key), tx.Delete(store.CallCursors, key),
				tx.Put(store.Trash, key, true), audit.Append(tx, auditRecord))
		},
		Apply: func() {
			reg.index.remove(a, r)
			reg.budgets.forget(a.id)
		},
	})
	if err == nil {
		a.record = nil
	}
	return err
}

// Expire is [Registry.ExpireEnded], and also removes the agents whose ending waits for room on the disk.
func (reg *Registry) Expire(ctx context.Context, cutoff time.Time) error {
	var endings sync.WaitGroup
	for _, a := range reg.index.unfinished() {
		if rev := a.latest.Load(); rev.provisional && rev.State.Final() && rev.EndedAt.Before(cutoff) {
			endings.Go(func() { a.forceEnd(ctx) })
		}
	}
	endings.Wait()
	return reg.ExpireEnded(ctx, cutoff)
}

// ExpireEnded removes the agents that finished before cutoff, and what removals have left behind.
func (reg *Registry) ExpireEnded(ctx context.Context, cutoff time.Time) error {
	expired := func(r *record) bool { return r != nil && r.State.Final() && r.EndedAt.Before(cutoff) }
	var removals sync.WaitGroup
	slots := make(chan struct{}, expiryWorkers)
	for _, a := range reg.index.allAgents() {
		if ctx.Err() != nil || !expired(a.latest.Load().record) {
			continue
		}
		slots <- struct{}{}
		removals.Go(func() {
			defer func() { <-slots }()
			r, err := a.beginBusy()
			if err != nil {
				return
			}
			defer a.endBusy()
			if expired(r) {
				_ = a.remove(nil) // the journal has logged it, and there will be a next time
			}
		})
	}
	removals.Wait()
	return reg.emptyTrash()
}

// emptyTrash deletes the directories of removed agents. It forgets them only once that
// has been flushed, or a power cut could bring back a directory that nothing knows of.
func (reg *Registry) emptyTrash() error {
	for {
		var ids [][]byte
		err := reg.journal.View(func(tx store.Tx) error {
			for id := range tx.Ascend(store.Trash, nil) {
				if len(ids) == trashAtOnce {
					break
				}
				ids = append(ids, bytes.Clone(id))
			}
			return nil
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := reg.deleteDirs(ids); err != nil {
			return err
		}
		err = reg.journal.Commit(events.Change{Kind: events.Freeing, Write: func(tx store.Tx) error { return tx.Delete(store.Trash, ids...) }})
		if err != nil {
			return err
		}
	}
}

// deleteDirs deletes the directories of one or more agents, and flushes the one that held them.
func (reg *Registry) deleteDirs(ids [][]byte) error {
	var dir string
	for _, id := range ids {
		dir = reg.journal.LogDir(string(id))
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if err := osfile.Sync(filepath.Dir(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
