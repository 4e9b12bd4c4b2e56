package fleet

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acpd/acpd/rpc/auth"
)

// syncTokens brings the keyring and the fleet's tokens level. It returns a
// function that keeps them so.
func (f *Fleet) syncTokens(ctx context.Context, s *stores) (follow func() error, err error) {
	shared, w, err := openWatch[auth.Record](ctx, s.tokens)
	if err != nil {
		return nil, err
	}
	for _, r := range shared {
		if err := f.adopt(*r); err != nil {
			return nil, err
		}
	}
	if err := f.offerTokens(ctx, shared); err != nil {
		return nil, err
	}
	return func() (err error) {
		for err == nil {
			select {
			case <-f.unshared:
				err = f.offerTokens(ctx, shared)
			case entry := <-w.updates:
				var r *auth.Record
				if r, err = w.decode(entry); r != nil {
					shared[entry.Key()], err = r, f.adopt(*r)
				}
			}
		}
		return err
	}, nil
}

// offerTokens shares what the fleet lacks: tokens from before the node joined,
// revocations from while it was cut off, and everything if NATS has lost its data.
func (f *Fleet) offerTokens(ctx context.Context, shared map[string]*auth.Record) error {
	for _, own := range f.options.Keyring.Records() {
		if theirs := shared[keyFor(own.Name)]; theirs != nil && !own.Supersedes(*theirs) {
			continue
		}
		r, err := f.options.Keyring.Offer(ctx, own)
		if err == nil {
			err = f.adopt(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) adopt(r auth.Record) error {
	displaced, err := f.options.Keyring.Adopt(r)
	if displaced {
		f.options.Log.Warn("the fleet has its own token of this name, which has replaced this node's", "name", r.Name)
	}
	return err
}

// Share implements [auth.Sharer].
func (f *Fleet) Share(ctx context.Context, name string, change func(*auth.Record) (auth.Record, error)) (auth.Record, error) {
	s, err := f.opened()
	if err != nil {
		return auth.Record{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	tried := false
	r, err := update(ctx, s.tokens, keyFor(name), func(current *auth.Record) (*auth.Record, error) {
		next, err := change(current)
		if tried = current == nil || next.Supersedes(*current); !tried {
			return nil, err
		}
		return &next, err
	})
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		f.options.Log.Warn("NATS will not store a token", "error", err)
	}
	if err != nil {
		return auth.Record{}, f.unavailable(tried, err)
	}
	return *r, nil
}

// Announce implements [auth.Sharer].
func (f *Fleet) Announce(ctx context.Context, r auth.Record) {
	f.announce(context.WithoutCancel(ctx), news{Token: &r})
}

// ShareLater implements [auth.Sharer].
func (f *Fleet) ShareLater() { poke(f.unshared) }

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
