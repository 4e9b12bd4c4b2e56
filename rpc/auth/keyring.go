package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	// tokenPrefix lets secret scanners recognise a token.
	tokenPrefix = "acpd_"
	// minOwnerToken refuses a file that was cut short, or filled with a guessable word.
	minOwnerToken = 20
)

// A Record is the stored form of a token. It outlives the token, because the
// name still owns agents.
type Record struct {
	wire.TokenInfo
	// Hash is empty once the token is revoked.
	Hash string `json:"hash"`
	// ChangedAt is when it was made or revoked.
	ChangedAt time.Time `json:"changed_at,omitzero"`
	// Lineage is the same for all the tokens that have replaced one another under this name.
	Lineage string `json:"lineage,omitempty"`
}

// A Keyring knows every token.
type Keyring struct {
	journal *events.Journal
	fleet   Sharer // nil outside one

	changing sync.Mutex      // held across a commit; guards codes
	codes    map[string]code // by hash
	mu       sync.RWMutex
	byName   map[string]Record
	byHash   map[string]*Principal
	signIns  map[string]*signIn // by hash
}

// A token has 130 random bits, so a fast hash with no salt hides it well.
func hash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func newToken() string { return tokenPrefix + strings.ToLower(rand.Text()) }

// Open loads the stored tokens, and the owner's from its file, which it writes if there is none.
func Open(journal *events.Journal, ownerTokenPath string) (*Keyring, error) {
	k := &Keyring{
		journal: journal, codes: map[string]code{}, byName: map[string]Record{}, byHash: map[string]*Principal{}, signIns: map[string]*signIn{},
	}
	owner, err := loadOwner(ownerTokenPath)
	if err != nil {
		return nil, err
	}
	k.set(owner)
	return k, journal.View(func(tx store.Tx) error {
		return errors.Join(
			store.Each(tx, store.Tokens, func(_ string, r *Record) { k.set(*r) }),
			store.Each(tx, store.SignIns, func(digest string, s *signIn) { k.addSignIn(digest, s) }))
	})
}

func loadOwner(path string) (Record, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = osfile.WriteFile(path, []byte(newToken()+"\n")); err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return Record{}, fmt.Errorf("cannot make the owner's token: %w", err)
	}
	token, err := datadir.ReadToken(path)
	if err != nil {
		return Record{}, err
	} else if len(token) < minOwnerToken {
		return Record{}, fmt.Errorf("%s holds fewer than %d characters: delete it, and a new token is written", path, minOwnerToken)
	}
	return Record{Hash: hash(token), TokenInfo: wire.TokenInfo{
		Name: OwnerName, Role: wire.RoleOwner, Permissions: roles[wire.RoleOwner].permissions, CreatedAt: info.ModTime().UTC(),
	}}, nil
}

// set makes r the token of its name, and ends the one before.
func (k *Keyring) set(r Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.byName[r.Name].Hash
	if k.byName[r.Name] = r; old == r.Hash {
		return
	} else if old != "" {
		k.byHash[old].revoke()
		delete(k.byHash, old)
	}
	if r.Hash != "" {
		k.byHash[r.Hash] = newPrincipal(r)
	}
}

func (k *Keyring) get(name string) (Record, bool) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	r, ok := k.byName[name]
	return r, ok
}

// Authenticate returns the holder of a token.
func (k *Keyring) Authenticate(token string) (*Principal, error) {
	digest := hash(token)
	k.mu.RLock()
	p := k.byHash[digest]
	if s := k.signIns[digest]; s != nil {
		p = s.principal
	}
	k.mu.RUnlock()
	switch {
	case p == nil:
		return nil, wire.Errorf(wire.CodeUnauthenticated, "the token is unknown or revoked: use owner.token from the daemon's data directory, or ask an admin for a new one")
	case p.valid.Err() != nil:
		return nil, wire.Errorf(wire.CodeUnauthenticated, "the token has expired, or is a sign-in whose own token has ended: ask an admin for a new one")
	}
	return p, nil
}

// Lookup returns the principal of that name, if its token is still valid.
func (k *Keyring) Lookup(name string) (*Principal, error) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if p := k.byHash[k.byName[name].Hash]; p != nil && p.valid.Err() == nil {
		return p, nil
	}
	return nil, wire.Errorf(wire.CodeNotFound, "there is no principal %.128q with a valid token: create one with token.create", name)
}

// List returns the tokens that are not revoked, by name.
func (k *Keyring) List() []wire.TokenInfo {
	k.mu.RLock()
	defer k.mu.RUnlock()
	var tokens []wire.TokenInfo
	for _, name := range slices.Sorted(maps.Keys(k.byName)) {
		if r := k.byName[name]; r.Hash != "" {
			tokens = append(tokens, r.TokenInfo)
		}
	}
	return tokens
}

var errOwnerToken = wire.Errorf(wire.CodeConflict, "the owner's token is the file %s: to replace it, delete that file and restart the daemon", datadir.OwnerToken)

// Create makes a token. In a fleet, it works on every node that answers once this returns.
func (k *Keyring) Create(ctx context.Context, p wire.TokenCreateParams, cause *wire.AuditRecord) (wire.NewToken, error) {
	info, err := describe(p)
	if err != nil {
		return wire.NewToken{}, err
	} else if p.Name == OwnerName {
		return wire.NewToken{}, errOwnerToken
	}
	token := newToken()
	r, err := k.create(ctx, Record{TokenInfo: info, Hash: hash(token)}, p.Replace, cause)
	if err != nil {
		return wire.NewToken{}, err
	} else if k.fleet != nil {
		k.fleet.Announce(ctx, r)
	}
	return wire.NewToken{Token: token, Name: p.Name, Role: p.Role}, nil
}

func (k *Keyring) create(ctx context.Context, r Record, replace bool, cause *wire.AuditRecord) (Record, error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	next := func(shared *Record) (Record, error) {
		old, used := k.get(r.Name)
		if shared != nil && !old.Supersedes(*shared) {
			old, used = *shared, true
		}
		if used && !replace {
			return r, wire.Errorf(wire.CodeConflict,
				"the name %q has been used, and a new token would inherit its agents: choose another, or set replace", r.Name)
		}
		return r.after(old), nil
	}
	made, err := next(nil)
	if err == nil && k.fleet != nil {
		if err := k.journal.Health(); err != nil {
			return made, err
		}
		made, err = k.fleet.Share(ctx, r.Name, next)
	}
	if err != nil {
		return made, err
	}
	return made, k.commit(made, cause)
}

func describe(p wire.TokenCreateParams) (wire.TokenInfo, error) {
	info := wire.TokenInfo{
		Name: p.Name, Role: p.Role, Permissions: p.Permissions, Profiles: p.Profiles, Tools: p.Tools, CreatedAt: time.Now().UTC(),
	}
	if err := config.CheckName(p.Name); err != nil {
		return info, wire.Errorf(wire.CodeInvalidParams, "name: %v", err)
	}
	err := cmp.Or(config.OneOf("role", wire.Roles(), p.Role), config.OneOf("permissions", wire.Permissions(), p.Permissions...),
		config.OneOf("tools", wire.ToolKinds(), p.Tools...))
	if err != nil {
		return info, err
	}
	if p.Permissions == nil {
		info.Permissions = roles[p.Role].permissions
	}
	if p.ExpiresIn != nil && *p.ExpiresIn == 0 {
		return info, wire.Errorf(wire.CodeInvalidParams, "expires_in must be longer than zero: leave it out for a token that lasts")
	} else if p.ExpiresIn != nil {
		info.ExpiresAt = new(info.CreatedAt.Add(time.Duration(*p.ExpiresIn)))
	}
	return info, nil
}

// Revoke ends a token, and with it the connections that use it. A node that is
// cut off from its fleet does so at once for itself, and for the others later.
func (k *Keyring) Revoke(ctx context.Context, name string, cause *wire.AuditRecord) error {
	r, err := k.revoke(name, cause)
	if err != nil || k.fleet == nil {
		return err
	}
	// The caller's connection ends with their own token, and must not take this with it.
	ctx = context.WithoutCancel(ctx)
	shared, err := k.Offer(ctx, r)
	if err != nil {
		k.fleet.ShareLater()
		k.fleet.Announce(ctx, r) // which needs no JetStream
		return wire.Unreachable("", true, "the token is revoked on this node and any that it can reach, but the rest hear of it only once NATS can store that")
	}
	k.fleet.Announce(ctx, shared)
	return nil
}

func (k *Keyring) revoke(name string, cause *wire.AuditRecord) (Record, error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	r, ok := k.get(name)
	switch {
	case name == OwnerName:
		return r, errOwnerToken
	case !ok:
		return r, wire.Errorf(wire.CodeNotFound, "there is no token of that name: token.list shows them")
	case r.Hash == "":
		return r, nil
	}
	r = r.after(r)
	r.Hash = ""
	return r, k.commit(r, cause)
}

func (k *Keyring) commit(r Record, cause *wire.AuditRecord) error {
	return k.journal.Commit(events.Change{
		Write: func(tx store.Tx) error {
			return errors.Join(tx.Put(store.Tokens, []byte(r.Name), r), audit.Append(tx, cause))
		},
		Apply: func() { k.set(r) },
	})
}
