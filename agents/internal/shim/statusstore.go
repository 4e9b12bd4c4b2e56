package shim

import (
	"errors"
	"io/fs"
	"sync"
	"time"
)

// A statusStore holds the shim's status, and wakes whoever sends it to the daemon.
type statusStore struct {
	mu      sync.Mutex
	current Status
	// stalls counts the writes that are being retried.
	stalls  int
	changed chan struct{}
}

func newStatusStore(initial Status) *statusStore {
	return &statusStore{current: initial, changed: make(chan struct{}, 1)}
}

func (s *statusStore) get() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// getForSending returns the status and empties changed, so that only a later change leads to another send.
func (s *statusStore) getForSending() Status {
	select {
	case <-s.changed:
	default:
	}
	return s.get()
}

func (s *statusStore) update(change func(*Status)) {
	s.updateForReply(change)
	wake(s.changed)
}

// updateForReply makes a change that needs no send of its own, because the reply to a command will carry it.
func (s *statusStore) updateForReply(change func(*Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.current)
}

// retryWrite repeats a write until it succeeds, and meanwhile shows the shim as
// stalled. It gives up only when the agent's directory has been deleted.
func (s *statusStore) retryWrite(write func() error) {
	stalled := false
	for err := write(); err != nil && !errors.Is(err, fs.ErrNotExist); err = write() {
		if !stalled {
			stalled = true
			s.update(func(st *Status) {
				s.stalls++
				st.WriteError = err.Error()
			})
		}
		time.Sleep(retryInterval)
	}
	if stalled {
		s.update(func(st *Status) {
			s.stalls--
			if s.stalls == 0 {
				st.WriteError = ""
			}
		})
	}
}

// wake leaves a value in a channel of capacity one, unless one is waiting there.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
