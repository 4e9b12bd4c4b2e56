package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/events/store"
)

const (
	codeLifetime   = time.Minute
	signInLifetime = 12 * time.Hour
	// maxSignIns bounds a token's open codes, and its sign-ins.
	maxSignIns = 100
)

// A code is put in a sign-in URL in place of a token, which must never appear there. It is kept only
// in memory, so it cannot become valid again after a crash.
type code struct {
	issuer  *Principal
	expires time.Time
}

// A signIn is the token that a code is exchanged for. It has the rights of its
// parent, a named token, and ends with that.
type signIn struct {
	Parent    string    `json:"parent"` // a hash
	ExpiresAt time.Time `json:"expires_at"`

	principal *Principal
}

// NewCode returns a code that signs in as p, once.
func (k *Keyring) NewCode(p *Principal, auditRecord *wire.AuditRecord) (wire.SignInCode, error) {
	issued := wire.SignInCode{Code: rand.Text(), ExpiresAt: time.Now().UTC().Add(codeLifetime)}
	k.changing.Lock()
	defer k.changing.Unlock()
	maps.DeleteFunc(k.codes, func(_ string, c code) bool { return time.Now().After(c.expires) })
	open := 0
	for _, c := range k.codes {
		if c.issuer.hash == p.hash {
			open++
		}
	}
	if open >= maxSignIns {
		return wire.SignInCode{}, wire.Errorf(wire.CodeLimitExceeded, "a token may have %d unused sign-in codes: wait a minute", maxSignIns)
	}
	if err := k.journal.Commit(events.Change{Write: func(tx store.Tx) error { return audit.Append(tx, auditRecord) }}); err != nil {
		return wire.SignInCode{}, err
	}
	k.codes[hash(issued.Code)] = code{issuer: p, expires: issued.ExpiresAt}
	return issued, nil
}

// Redeem exchanges a code for a token. auditRecordFor returns the audit record for the principal who signs in.
func (k *Keyring) Redeem(text string, auditRecordFor func(*Principal) *wire.AuditRecord) (token string, err error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	c, ok := k.codes[hash(text)]
	delete(k.codes, hash(text))
	if !ok || time.Now().After(c.expires) || c.issuer.valid.Err() != nil {
		return "", wire.Errorf(wire.CodeUnauthenticated, `the sign-in link has expired or was used: run "acpd dashboard" for a new one`)
	}
	s := &signIn{Parent: c.issuer.hash, ExpiresAt: time.Now().UTC().Add(signInLifetime)}
	if end := c.issuer.ExpiresAt; end != nil && end.Before(s.ExpiresAt) {
		s.ExpiresAt = *end // otherwise each sign-in could issue the next, for ever
	}
	token = newToken()
	stale := k.staleSignIns(s.Parent)
	record := auditRecordFor(c.issuer)
	return token, k.journal.Commit(events.Change{
		Write: func(tx store.Tx) error {
			return errors.Join(tx.Delete(store.SignIns, stale...), tx.Put(store.SignIns, []byte(hash(token)), s), audit.Append(tx, record))
		},
		Apply: func() { k.addSignIn(hash(token), s, stale...) },
	})
}

// staleSignIns returns the sign-ins to delete: those that have ended, and the parent's oldest if it
// has maxSignIns.
func (k *Keyring) staleSignIns(parent string) (stale [][]byte) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	oldest, live := "", 0
	for tokenHash, s := range k.signIns {
		if s.principal == nil || s.principal.valid.Err() != nil {
			stale = append(stale, []byte(tokenHash))
		} else if s.Parent == parent {
			live++
			if oldest == "" || s.ExpiresAt.Before(k.signIns[oldest].ExpiresAt) {
				oldest = tokenHash
			}
		}
	}
	if live >= maxSignIns {
		stale = append(stale, []byte(oldest))
	}
	return stale
}

// addSignIn adds a sign-in and removes the stale ones. A sign-in whose parent has gone gets no principal.
func (k *Keyring) addSignIn(tokenHash string, s *signIn, stale ...[]byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, old := range stale {
		if p := k.signIns[string(old)].principal; p != nil {
			p.revoke()
		}
		delete(k.signIns, string(old))
	}
	k.signIns[tokenHash] = s
	if parent := k.byHash[s.Parent]; parent != nil {
		child := *parent
		child.ExpiresAt = &s.ExpiresAt
		child.valid, child.revoke = context.WithDeadline(child.valid, s.ExpiresAt)
		s.principal = &child
	}
}
