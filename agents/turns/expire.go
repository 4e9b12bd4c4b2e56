package turns

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// Retention deletes about this much in one transaction.
const (
	expiryRecords = 256
	expiryKeys    = 4096
	// Blocks that stay for the journal are written again when the records between them
	// go. On a full disk, that must fit in the room that the database keeps allocated ahead.
	expiryBlockBytes = 128 << 10
)

// Expire drops the runs that ended before cutoff, and the sessions with nothing since
// and their checkouts, also in a process that lives on.
func (s *Service) Expire(ctx context.Context, cutoff time.Time) error {
	for _, c := range s.liveConversations() {
		_ = c.change(func() error { // one that is ending or held up keeps its sessions until next time
			c.releaseSessions(cutoff)
			c.draft.kind = events.Freeing
			return nil
		})
	}
	return errors.Join(
		s.sweep(ctx, store.Runs, cutoff, expireRun),
		s.emptyTrash(ctx),
		s.sweep(ctx, store.Sessions, cutoff, expireSession),
		s.sweepFolders(ctx),
	)
}

// An expiry returns how to delete a record, or nil if that has not expired.
type expiry func(tx store.Tx, id []byte, cutoff time.Time) (deletion func() error)

func expireRun(tx store.Tx, id []byte, cutoff time.Time) func() error {
	var r runRecord
	var host sessionRecord
	if _, damaged := tx.Get(store.Runs, id, &r); damaged == nil {
		_, _ = tx.Get(store.Sessions, []byte(r.SessionID), &host)                       // a damaged one hosts nothing
		if !r.State.Final() || !r.EndedAt.Before(cutoff) || host.Hosting.Last == r.ID { // that one may still get updates
			return nil
		}
	}
	return func() error { return r.delete(tx, id) }
}

// delete deletes all of a run but its log, which may take many transactions. As
// the record goes first, a reader who finds it after reading the log has read all.
func (r *runRecord) delete(tx store.Tx, id []byte) error {
	var approvals, approvalKeys, messages [][]byte
	for approvalID := range children(tx, store.RunApprovals, string(id)) {
		approvals, approvalKeys = append(approvals, bytes.Clone(approvalID)), append(approvalKeys, childKey(string(id), approvalID))
	}
	for _, key := range r.MessageKeys {
		messages = append(messages, []byte(key))
	}
	return errors.Join(
		tx.Delete(store.Approvals, approvals...), tx.Delete(store.Pending, approvals...), tx.Delete(store.RunApprovals, approvalKeys...),
		tx.Delete(store.RunsByRetryKey, messages...), tx.Delete(store.SessionRuns, childKey(r.SessionID, id)), tx.Delete(store.Snapshots, id),
		tx.Delete(store.Prompts, id), tx.Delete(store.Runs, id), tx.Put(store.RunTrash, id, true))
}

func expireSession(tx store.Tx, id []byte, cutoff time.Time) func() error {
	var r sessionRecord
	found, damaged := tx.Get(store.Sessions, id, &r)
	if !found || damaged == nil && (!r.UpdatedAt.Before(cutoff) || tx.Has(store.Hosted, childKey(r.AgentID, id))) {
		return nil
	}
	// Its runs go first, even if their deletion has failed this time.
	for runID := range children(tx, store.SessionRuns, string(id)) {
		if tx.Has(store.Runs, runID) {
			return nil
		}
	}
	return func() error { return r.delete(tx, id) }
}

// delete deletes a session's records. Its checkout is then swept away.
func (s *sessionRecord) delete(tx store.Tx, id []byte) error {
	return errors.Join(
		tx.Delete(store.Sessions, id), tx.Delete(store.SessionNames, []byte(s.nameKey())),
		tx.Delete(store.Snapshots, id), tx.Delete(store.DueSnapshots, id))
}

// sweep deletes the expired records among those that were made before cutoff. It
// judges each again in the transaction that deletes it, since it may have changed.
func (s *Service) sweep(ctx context.Context, bucket store.Bucket, cutoff time.Time, expire expiry) error {
	for from, more := []byte(nil), true; more && ctx.Err() == nil; {
		var expired [][]byte
		more = false
		err := s.journal.View(func(tx store.Tx) error {
			seen := 0
			for id := range tx.Ascend(bucket, from) {
				if made, _ := ulid.Parse(string(id)); !made.Timestamp().Before(cutoff) {
					break // ids sort by age
				}
				seen++
				if seen > expiryRecords {
					from, more = bytes.Clone(id), true
					break
				} else if expire(tx, id, cutoff) != nil {
					expired = append(expired, bytes.Clone(id))
				}
			}
			return nil
		})
		if err == nil && len(expired) > 0 {
			err = s.journal.Commit(events.Change{Kind: events.Freeing, Write: func(tx store.Tx) (err error) {
				for _, id := range expired {
					if deletion := expire(tx, id, cutoff); deletion != nil {
						err = errors.Join(err, deletion())
					}
				}
				return err
			}})
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// emptyTrash deletes the logs of the runs that have been deleted.
func (s *Service) emptyTrash(ctx context.Context) error {
	var last trashedLog
	for ctx.Err() == nil {
		var logs []trashedLog
		err := s.journal.View(func(tx store.Tx) error {
			logs = nextTrash(tx, last)
			return nil
		})
		if err != nil || len(logs) == 0 {
			return err
		}
		err = s.journal.Commit(events.Change{Kind: events.Freeing, Write: func(tx store.Tx) (err error) {
			for _, log := range logs {
				err = errors.Join(err, events.DropRunRecords(tx, log.runID, log.seqs))
				if !log.more {
					err = errors.Join(err, tx.Delete(store.RunTrash, []byte(log.runID)))
				}
			}
			return err
		}})
		if err != nil {
			return err
		}
		last = logs[len(logs)-1]
	}
	return ctx.Err()
}

// A trashedLog is some records of a deleted run's log. more says that others follow.
type trashedLog struct {
	runID string
	seqs  []uint64
	more  bool
}

// nextTrash returns what to drop in one transaction. It goes on after last, whose blocks may have stayed for the journal.
func nextTrash(tx store.Tx, last trashedLog) (logs []trashedLog) {
	keys, blockBytes := 0, 0
	isFull := func() bool { return keys >= expiryKeys || blockBytes >= expiryBlockBytes }
	for id := range tx.Ascend(store.RunTrash, nil) {
		log := trashedLog{runID: string(id)}
		var after uint64
		if last.more && last.runID == log.runID {
			after = last.seqs[len(last.seqs)-1]
		}
		for seq, record := range events.RunRecords(tx, log.runID, after) {
			log.more = isFull()
			if log.more {
				break
			}
			log.seqs = append(log.seqs, seq)
			keys++
			if chunkblock.IsBlock(record) {
				blockBytes += len(record)
			}
		}
		logs = append(logs, log)
		keys++ // its own in the trash
		if isFull() {
			break
		}
	}
	return logs
}
