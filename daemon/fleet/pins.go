package fleet

import (
	"context"
	"sync"
	"time"
)

const (
	// A pin that is used is stored afresh after this long, so that it lasts for as long as it is.
	pinRenewal = time.Hour
	// maxUnpinned bounds the keys that wait for NATS.
	maxUnpinned = 100_000
)

type pin struct {
	Node string    `json:"node"`
	At   time.Time `json:"at"`
}

// Pin ties a key to a node unless it is tied to a member already, and returns
// which it is tied to. With no node it only looks.
func (f *Fleet) Pin(ctx context.Context, key, node string) (string, error) {
	s, err := f.opened()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	forgotten := false
	p, err := update(ctx, s.pins, key, func(current *pin) (*pin, error) {
		if forgotten = current != nil && !f.Knows(current.Node); forgotten {
			// It may only be news to us.
			m, _, err := get[member](ctx, s.nodes, keyFor(current.Node))
			if forgotten = m == nil; err != nil {
				return nil, err
			}
		}
		switch {
		case (current == nil || forgotten) && node != "":
			return &pin{node, time.Now().UTC()}, nil
		case current != nil && !forgotten && time.Since(current.At) > pinRenewal:
			return &pin{current.Node, time.Now().UTC()}, nil
		}
		return nil, nil
	})
	if err != nil {
		return "", f.unavailable(false, err)
	} else if p == nil || forgotten && node == "" {
		return "", nil
	}
	return p.Node, nil
}

// unpinned holds the keys of work that this node took while it was cut off.
type unpinned struct {
	mu   sync.Mutex
	keys []string
}

// PinLater ties a key to this node once that is possible.
func (f *Fleet) PinLater(key string) {
	u := &f.unpinned
	u.mu.Lock()
	if len(u.keys) < maxUnpinned {
		u.keys = append(u.keys, key)
	}
	u.mu.Unlock()
	f.ShareLater()
}

// storeUnpinned is only called by one session at a time.
func (f *Fleet) storeUnpinned(ctx context.Context) error {
	u := &f.unpinned
	u.mu.Lock()
	keys := u.keys
	u.mu.Unlock()
	for _, key := range keys {
		if _, err := f.Pin(ctx, key, f.options.Node); err != nil {
			return err
		}
		u.mu.Lock()
		u.keys = u.keys[1:]
		u.mu.Unlock()
	}
	return nil
}
