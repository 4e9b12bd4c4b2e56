package routing

import (
	"crypto/sha256"
	"fmt"
)

// The kinds of key. They are stored in NATS, and are part of each hash.
const (
	KeyOfStart   = "start"
	KeyOfPrompt  = "prompt"
	KeyOfSession = "session"
)

// maxKeyOrigin bounds the bytes of a caller's text that are stored with a key's owner.
// A call with more is refused by its node, so nothing comes to hold its key.
const maxKeyOrigin = 1024

// A RetryKey is how a fleet recognizes the retries of one call.
type RetryKey struct {
	// Hash is the same on every node and in every release.
	Hash string
	// Origin is nil if it is unknown or too long to store.
	Origin *KeyOrigin
}

// A KeyOrigin is an idempotency_key, a client_msg_id or a session's name, and whose it is.
type KeyOrigin struct {
	Kind      string `json:"kind"`
	Principal string `json:"principal"`
	// Profile is empty for a start, whose key is the same for all profiles.
	Profile string `json:"profile,omitempty"`
	Key     string `json:"key"`
}

// retryKey returns the key of a principal's new work.
func (p Placement) retryKey(principal string) RetryKey {
	origin := KeyOrigin{Kind: p.KeyKind, Principal: principal, Profile: p.Profile, Key: p.Key}
	parts := []string{origin.Kind, origin.Profile, origin.Principal, origin.Key}
	if origin.Kind == KeyOfStart {
		origin.Profile = ""
		parts = []string{origin.Kind, origin.Principal, origin.Key}
	}
	key := RetryKey{Hash: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))}
	if len(origin.Profile)+len(origin.Key) <= maxKeyOrigin {
		key.Origin = &origin
	}
	return key
}
