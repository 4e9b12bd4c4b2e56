package turns

import "context"

// A Pacer runs a short piece of a caller's work when it is that caller's turn, unless ctx ends first.
type Pacer func(ctx context.Context, piece func())

type pacerKey struct{}

// WithPacer returns a context under which a run's transcript is folded through
// p. That takes as long as the run is long, and a caller may ask for many at once.
func WithPacer(ctx context.Context, p Pacer) context.Context {
	return context.WithValue(ctx, pacerKey{}, p)
}

func pace(ctx context.Context, piece func() error) error {
	p, paced := ctx.Value(pacerKey{}).(Pacer)
	if !paced {
		return piece()
	}
	err := context.Canceled
	p(ctx, func() { err = piece() })
	return err
}
