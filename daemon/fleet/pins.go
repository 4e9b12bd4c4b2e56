package fleet

import (
	"bytes"
	"context"
	"time"

	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

const (
	// A pin that is used is stored afresh after this long, so that it lasts for as long as it is.
	pinRenewal = time.Hour
	pinsAtOnce = 1000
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

// PinLater ties a key to this node once that is possible, in this process or a later one.
func (f *Fleet) PinLater(key string) error {
	defer poke(f.unpinned)
	return f.options.Journal.Commit(events.Change{Write: func(tx store.Tx) error { return tx.Put(store.Unpinned, []byte(key), true) }})
}

// keepPinning stores the pins that are waiting, and those that come to be, until something fails.
func (f *Fleet) keepPinning(ctx context.Context) error {
	for {
		if err := f.storeUnpinned(ctx); err != nil {
			return err
		}
		select {
		case <-f.unpinned:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// storeUnpinned pins the keys of work that this node took while it was cut off.
func (f *Fleet) storeUnpinned(ctx context.Context) error {
	for from := []byte(nil); ; {
		var keys [][]byte
		err := f.options.Journal.View(func(tx store.Tx) error {
			for key := range tx.Ascend(store.Unpinned, from) {
				if keys = append(keys, bytes.Clone(key)); len(keys) == pinsAtOnce {
					break
				}
			}
			return nil
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		for _, key := range keys {
			if _, err := f.Pin(ctx, string(key), f.options.Node); err != nil {
				return err
			}
		}
		pinned := events.Change{Kind: events.Fact, Write: func(tx store.Tx) error { return tx.Delete(store.Unpinned, keys...) }}
		if err := f.options.Journal.Commit(pinned); err != nil || len(keys) < pinsAtOnce {
			return err
		}
		from = keys[len(keys)-1] // on a full disk, they are still there
	}
}
