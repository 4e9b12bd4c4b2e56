package agents

import (
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
)

// A shim waits for the others at most delayPerStop for each of them, and maxFlushDelay in all.
// Those limits matter only if one of the others is frozen, or the daemon dies.
const (
	delayPerStop  = 2 * time.Millisecond
	maxFlushDelay = 250 * time.Millisecond
)

// A stopWave is the stops that are under way together. Flushing and exiting cost a shim more than
// signalling does, so the shims of a wave flush only once all of them have sent their signals.
// A lone stop is not delayed.
type stopWave struct {
	mu          sync.Mutex
	unsignalled int
	delayed     []*shim.Link
}

// join counts a stop until leave is called.
func (w *stopWave) join() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsignalled++
}

// delayFlush returns the FlushDelay for a stop that is about to be posted on link.
func (w *stopWave) delayFlush(link *shim.Link) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	others := w.unsignalled - 1
	if others <= 0 {
		return 0
	}
	w.delayed = append(w.delayed, link)
	return min(time.Duration(others)*delayPerStop, maxFlushDelay)
}

// leave notes that a stop has been signalled or has failed. The last to leave lets the shims flush.
func (w *stopWave) leave() {
	var delayed []*shim.Link
	w.mu.Lock()
	w.unsignalled--
	if w.unsignalled == 0 {
		delayed, w.delayed = w.delayed, nil
	}
	w.mu.Unlock()
	for _, link := range delayed {
		link.Post(shim.Command{Op: shim.OpFlush}, func(error) {}) // a shim that has gone, or is too old to know this, is not waiting
	}
}
