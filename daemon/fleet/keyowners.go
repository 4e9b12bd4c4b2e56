package fleet

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
	"github.com/acpd/acpd/rpc"
)

const claimsAtOnce = 1000

// A keyOwner says which node takes every call with one idempotency key. The manual calls it a pin.
type keyOwner struct {
	Node string `json:"node"`
	// At is when the key was last used, to within [Fleet.keyRenewalAge].
	At time.Time `json:"at"`
	// Origin lets the node find what holds the key. Entries that older releases stored have none.
	Origin *rpc.KeyOrigin `json:"origin,omitempty"`
}

// ClaimKey makes node the owner of a key, unless a member owns it already, and returns the owner. If
// node is "", it only looks the owner up, and returns "" if there is none.
func (f *Fleet) ClaimKey(ctx context.Context, key rpc.RetryKey, node string) (string, error) {
	s, err := f.opened()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	forgotten := false
	p, err := update(ctx, s.keyOwners, key.Hash, func(current *keyOwner) (_ *keyOwner, err error) {
		forgotten = false
		if current != nil {
			forgotten, err = f.isForgotten(ctx, s, current.Node)
			if err != nil {
				return nil, err
			}
		}
		free := current == nil || forgotten
		switch {
		case free && node != "":
			return &keyOwner{Node: node, At: time.Now().UTC(), Origin: key.Origin}, nil
		case free:
			return nil, nil
		case time.Since(current.At) > f.keyRenewalAge(), current.Origin == nil && key.Origin != nil:
			return &keyOwner{Node: current.Node, At: time.Now().UTC(), Origin: cmp.Or(key.Origin, current.Origin)}, nil
		}
		return nil, nil
	})
	if err != nil {
		return "", f.unavailable(false, err)
	}
	if p == nil || (forgotten && node == "") {
		return "", nil
	}
	return p.Node, nil
}

// isForgotten reports whether a node has stopped being a member. It asks NATS
// before it says so, because the node may have joined a moment ago.
func (f *Fleet) isForgotten(ctx context.Context, s *stores, node string) (bool, error) {
	if f.Knows(node) {
		return false, nil
	}
	m, _, err := get[member](ctx, s.nodes, keyFor(node))
	return m == nil && err == nil, err
}

// ClaimKeyLater makes this node the owner of a key once NATS can be reached, in this process or a later one.
func (f *Fleet) ClaimKeyLater(key rpc.RetryKey) error {
	defer wake(f.claimsPending)
	return f.options.Journal.Commit(events.Change{Write: func(tx store.Tx) error {
		return tx.Put(store.UnclaimedKeys, []byte(key.Hash), key.Origin)
	}})
}

// keepClaimingKeys makes the claims that [Fleet.ClaimKeyLater] has put off, as they come, until
// something fails.
func (f *Fleet) keepClaimingKeys(ctx context.Context) error {
	for {
		if err := f.claimPendingKeys(ctx); err != nil {
			return err
		}
		select {
		case <-f.claimsPending:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// claimPendingKeys claims the keys of work that this node took while it was cut off from NATS.
func (f *Fleet) claimPendingKeys(ctx context.Context) error {
	var from []byte
	for {
		var keys [][]byte
		var waiting []rpc.RetryKey
		err := f.options.Journal.View(func(tx store.Tx) error {
			for hash, value := range tx.Ascend(store.UnclaimedKeys, from) {
				key := rpc.RetryKey{Hash: string(hash)}
				if store.Decode(store.UnclaimedKeys, hash, value, &key.Origin) != nil {
					key.Origin = nil // older releases store only "true"
				}
				keys = append(keys, bytes.Clone(hash))
				waiting = append(waiting, key)
				if len(keys) == claimsAtOnce {
					break
				}
			}
			return nil
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		for _, key := range waiting {
			if _, err := f.ClaimKey(ctx, key, f.options.Node); err != nil {
				return err
			}
		}
		claimed := events.Change{Kind: events.Fact, Write: func(tx store.Tx) error { return tx.Delete(store.UnclaimedKeys, keys...) }}
		if err := f.options.Journal.Commit(claimed); err != nil || len(keys) < claimsAtOnce {
			return err
		}
		from = keys[len(keys)-1] // on a full disk the deletion is not stored yet, so skip those keys
	}
}
