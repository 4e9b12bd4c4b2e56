package auth

import (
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

	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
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

	// changing serialises changes, and guards codes.
	changing sync.Mutex
	codes    map[string]code // by hash

	// mu guards the maps below.
	mu      sync.RWMutex
	byName  map[string]Record
	byHash  map[string]*Principal
	signIns map[string]*signIn // by hash
}

// hash returns the stored form of a token. A token has 130 random bits, so a fast hash with no salt
// hides it well.
func hash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func newToken() string { return tokenPrefix + strings.ToLower(rand.Text()) }

// Open loads the stored tokens, and the owner's from its file, which it writes if there is none.
func Open(journal *events.Journal, ownerTokenPath string) (*Keyring, error) {
	k := &Keyring{
		journal: journal,
		codes:   map[string]code{},
		byName:  map[string]Record{},
		byHash:  map[string]*Principal{},
		signIns: map[string]*signIn{},
	}
	owner, err := loadOwner(ownerTokenPath)
	if err != nil {
		return nil, err
	}
	k.set(owner)
	return k, journal.View(func(tx store.Tx) error {
		return errors.Join(
			store.Each(tx, store.Tokens, func(_ string, r *Record) { k.set(*r) }),
			store.Each(tx, store.SignIns, func(tokenHash string, s *signIn) { k.addSignIn(tokenHash, s) }))
	})
}

func loadOwner(path string) (Record, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = osfile.WriteFile(path, []byte(newToken()+"\n"))
		if err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return Record{}, fmt.Errorf("cannot make the owner's token: %w", err)
	}
	token, err := datadir.ReadToken(path)
	if err != nil {
		return Record{}, err
	}
	if len(token) < minOwnerToken {
		return Record{}, fmt.Errorf("%s holds fewer than %d characters: delete it, and a new token is written", path, minOwnerToken)
	}
	return Record{Hash: hash(token), TokenInfo: wire.TokenInfo{
		Name: OwnerName, Role: wire.RoleOwner, Permissions: roles[wire.RoleOwner].permissions, CreatedAt: info.ModTime().UTC(),
	}}, nil
}

// set makes r the token of its name, and revokes the previous one.
func (k *Keyring) set(r Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.byName[r.Name].Hash
	k.byName[r.Name] = r
	if old == r.Hash {
		return
	}
	if old != "" {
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
	tokenHash := hash(token)
	k.mu.RLock()
	p := k.byHash[tokenHash]
	if s := k.signIns[tokenHash]; s != nil {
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
