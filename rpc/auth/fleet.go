package auth

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

// A Sharer keeps the records that all the nodes of a fleet have in common.
type Sharer interface {
	// Share stores what change makes of the fleet's record of a name, which it
	// is given, or nil. It may call change more than once.
	Share(ctx context.Context, name string, change func(current *Record) (Record, error)) (Record, error)
	// Announce returns once every node that answers has a record that was shared.
	Announce(ctx context.Context, r Record)
	// ShareLater sees to it that the keyring's newer records are shared when they can be.
	ShareLater()
}

// ShareWith makes the keyring one of a fleet's. It must be called before any other method.
func (k *Keyring) ShareWith(fleet Sharer) { k.fleet = fleet }

// Supersedes reports whether r follows another record in one lineage. Every node
// comes to the same answer, in whatever order it hears of them. Between lineages the
// fleet's stands, so a node that joins does not bring a token down with its own.
func (r Record) Supersedes(other Record) bool {
	if r.Lineage != other.Lineage {
		return false
	} else if !r.ChangedAt.Equal(other.ChangedAt) {
		return r.ChangedAt.After(other.ChangedAt)
	}
	return r.Hash < other.Hash
}

// after makes r follow an earlier record, which may be none, whatever the clocks say.
func (r Record) after(earlier Record) Record {
	if r.Lineage = earlier.Lineage; earlier.Name == "" {
		r.Lineage = rand.Text()
	}
	if r.ChangedAt = time.Now().UTC(); !r.ChangedAt.After(earlier.ChangedAt) {
		r.ChangedAt = earlier.ChangedAt.Add(time.Nanosecond)
	}
	return r
}

// Records returns all but the owner's, which is for its own node alone.
func (k *Keyring) Records() []Record {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(k.byName)), func(r Record) bool { return r.Name == OwnerName })
}

// Adopt takes the fleet's record of a name, unless ours is newer. It reports
// whether that has ended a token that only this node had.
func (k *Keyring) Adopt(r Record) (displaced bool, err error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	own, known := k.get(r.Name)
	if r.Name == OwnerName || known && own.Lineage == r.Lineage && !r.Supersedes(own) {
		return false, nil
	}
	return own.Hash != "" && own.Lineage != r.Lineage, k.journal.Commit(events.Change{
		Kind:  events.Fact, // a revocation must not wait for room on the disk
		Write: func(tx store.Tx) error { return tx.Put(store.Tokens, []byte(r.Name), r) },
		Apply: func() { k.set(r) },
	})
}

// Follows reports whether r supersedes the keyring's own record of its name.
func (k *Keyring) Follows(r Record) bool {
	own, known := k.get(r.Name)
	return known && r.Supersedes(own)
}

// Offer shares one of the keyring's records, unless the fleet has a newer one, and returns the fleet's.
func (k *Keyring) Offer(ctx context.Context, r Record) (Record, error) {
	return k.fleet.Share(ctx, r.Name, func(current *Record) (Record, error) {
		if current != nil && !r.Supersedes(*current) {
			return *current, nil
		}
		return r, nil
	})
}

// A Credential is how a node vouches to another for a caller. It is no token, and cannot be made into one.
type Credential Record

// Credential returns p's. It is not for a principal that is being acted for.
func (p *Principal) Credential() Credential {
	return Credential{TokenInfo: p.TokenInfo, Hash: p.hash, ChangedAt: p.changedAt, Lineage: p.lineage}
}

// Accept returns the principal that another node vouches for, unless this one
// knows better. The other node's owner is taken at its word.
func (k *Keyring) Accept(c Credential) (*Principal, error) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	switch own, known := k.byName[c.Name]; {
	case known && own.Hash == c.Hash:
		return k.byHash[c.Hash], nil
	case known && c.Name != OwnerName && own.Supersedes(Record(c)):
		return nil, wire.Errorf(wire.CodeUnauthenticated, "the token was revoked or replaced")
	}
	return &Principal{TokenInfo: c.TokenInfo, allAgents: roles[c.Role].allAgents, valid: context.Background()}, nil
}
