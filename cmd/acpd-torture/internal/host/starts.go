//go:build linux

package host

import (
	"slices"
	"sync"
	"time"
)

// A Start lasts from the launch of a daemon until it serves, or has gone.
type Start struct {
	// Held is when the launch was asked for, if it was then held back. No daemon ran from then on.
	Held, Launched, Ended time.Time
}

// WasHeld reports whether the launch was held back.
func (s Start) WasHeld() bool { return !s.Held.IsZero() }

// Starts records the starts of a daemon, and can hold one back.
type Starts struct {
	mu   sync.Mutex
	all  []Start
	hold time.Duration
}

// HoldNext has the next launch wait for a time.
func (s *Starts) HoldNext(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold = d
}

// From returns the starts that have ended, without the first n.
func (s *Starts) From(n int) []Start {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.all[n:])
}

// begin waits out any hold. It returns a function that ends the start, of which only the first call counts.
func (s *Starts) begin() (end func()) {
	s.mu.Lock()
	hold := s.hold
	s.hold = 0
	s.mu.Unlock()
	var start Start
	if hold > 0 {
		start.Held = time.Now()
		time.Sleep(hold)
	}
	start.Launched = time.Now()
	return sync.OnceFunc(func() {
		start.Ended = time.Now()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.all = append(s.all, start)
	})
}
