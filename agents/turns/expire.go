package turns

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// expiryKeys is about how many keys retention deletes in one transaction.
const expiryKeys = 4096

// Expire drops the runs that ended before cutoff, and the sessions with nothing since.
func (s *Service) Expire(ctx context.Context, cutoff time.Time) error {
	err := s.sweep(ctx, store.Runs, cutoff, func(tx store.Tx, id []byte, budget *int) error {
		var r runRecord
		var host sessionRecord
		_, err := tx.Get(store.Runs, id, &r)
		if err == nil && r.State.Final() {
			_, err = tx.Get(store.Sessions, []byte(r.SessionID), &host)
		}
		if err != nil || !r.State.Final() || !r.EndedAt.Before(cutoff) || host.Hosting.Last == r.ID { // that one may still get updates
			return err
		}
		return deleteRun(tx, &r, budget)
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx, store.Sessions, cutoff, func(tx store.Tx, id []byte, budget *int) error {
		var r sessionRecord
		if _, err := tx.Get(store.Sessions, id, &r); err != nil || !r.UpdatedAt.Before(cutoff) || s.conversationOf(r.AgentID) != nil {
			return err
		}
		*budget--
		return errors.Join(tx.Delete(store.Sessions, id), tx.Delete(store.SessionNames, []byte(r.nameKey())))
	})
}

// sweep offers drop each record that was made before cutoff. It does so inside a
// transaction, so that what drop checks still holds when it deletes. drop counts
// its keys against a budget, and is offered the same record again if it spends it.
func (s *Service) sweep(ctx context.Context, bucket store.Bucket, cutoff time.Time, drop func(tx store.Tx, id []byte, budget *int) error) error {
	var ids [][]byte
	offer := func() error {
		for len(ids) > 0 {
			var left [][]byte
			err := s.journal.Commit(events.Change{Kind: events.Freeing, Write: func(tx store.Tx) error {
				budget := expiryKeys
				for left = ids; len(left) > 0; left = left[1:] {
					if err := drop(tx, left[0], &budget); err != nil || budget <= 0 {
						return err
					}
				}
				return nil
			}})
			if err != nil {
				return err
			}
			ids = left
		}
		return nil
	}
	err := s.scan(ctx, bucket, nil, nil, func(id, value []byte) (bool, error) {
		var made struct {
			CreatedAt time.Time `json:"created_at"`
		}
		if err := store.Decode(bucket, id, value, &made); err != nil || !made.CreatedAt.Before(cutoff) {
			return false, err // ids sort by age
		}
		if ids = append(ids, id); len(ids) < scanKeys {
			return true, nil
		}
		return true, offer()
	})
	if err != nil {
		return err
	}
	return offer()
}

// deleteRun deletes the record last, so that a long log can go in several transactions.
func deleteRun(tx store.Tx, r *runRecord, budget *int) error {
	var logKeys, approvalKeys, approvals, messages [][]byte
	for seq := range children(tx, store.RunLogs, r.ID) {
		logKeys = append(logKeys, childKey(r.ID, seq))
		if *budget--; *budget <= 0 {
			break
		}
	}
	if err := tx.Delete(store.RunLogs, logKeys...); err != nil || *budget <= 0 {
		return err
	}
	for id := range children(tx, store.RunApprovals, r.ID) {
		approvals, approvalKeys = append(approvals, bytes.Clone(id)), append(approvalKeys, childKey(r.ID, id))
	}
	for _, key := range r.MessageKeys {
		messages = append(messages, []byte(key))
	}
	id := []byte(r.ID)
	return errors.Join(
		tx.Delete(store.Approvals, approvals...), tx.Delete(store.RunApprovals, approvalKeys...), tx.Delete(store.Messages, messages...),
		tx.Delete(store.SessionRuns, childKey(r.SessionID, id)), tx.Delete(store.Prompts, id), tx.Delete(store.Runs, id))
}
