package shim

import (
	"errors"
	"io/fs"
	"sync"
	"time"
)

// A board holds the shim's status, and wakes whoever sends it to the daemon.
type board struct {
	mu      sync.Mutex
	current Status
	changed chan struct{}
}

func newBoard(initial Status) *board {
	return &board{current: initial, changed: make(chan struct{}, 1)}
}

func (b *board) status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

// take returns the status for sending, after which only a new change counts as one.
func (b *board) take() Status {
	select {
	case <-b.changed:
	default:
	}
	return b.status()
}

func (b *board) update(change func(*Status)) {
	b.mu.Lock()
	change(&b.current)
	b.mu.Unlock()
	poke(b.changed)
}

// retry repeats a write until it succeeds, and meanwhile shows the shim as
// stalled. It gives up only when the agent's directory has been deleted.
func (b *board) retry(write func() error) {
	stalled := false
	for err := write(); err != nil && !errors.Is(err, fs.ErrNotExist); err = write() {
		if !stalled {
			stalled = true
			b.update(func(st *Status) { st.Stalled = err.Error() })
		}
		time.Sleep(retryInterval)
	}
	if stalled {
		b.update(func(st *Status) { st.Stalled = "" })
	}
}

// poke leaves a signal in a channel of capacity one, unless one is waiting.
func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
