package scene

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"time"
)

// A Chooser makes the random choices of one goroutine.
type Chooser struct{ *rand.Rand }

// ChooserFor returns a chooser whose choices are fixed by the seed and its name.
func (o Options) ChooserFor(name string) Chooser {
	stream := fnv.New64a()
	stream.Write([]byte(name))
	return Chooser{rand.New(rand.NewPCG(o.Seed, stream.Sum64()))}
}

// OneIn is true once in n times.
func (c Chooser) OneIn(n int) bool { return c.IntN(n) == 0 }

// UpTo returns a time below a limit.
func (c Chooser) UpTo(limit time.Duration) time.Duration {
	return time.Duration(c.Float64() * float64(limit))
}

// Sleep reports whether ctx outlasted the time.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
