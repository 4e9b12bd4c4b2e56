package rpc

import (
	"context"
	"net/http"
	"runtime"
	"sync"
)

// FewConnections is how many connections a principal may have however many others have.
const FewConnections = 100

// A share is what one principal's connections have between them, so that opening
// more gains them nothing over other callers.
type share struct {
	connections int
	// working has a place for each call that may be computing a large reply.
	working chan struct{}
}

// shares holds one for each principal that is connected.
type shares struct {
	mu     sync.Mutex
	byName map[string]*share
}

// join counts a connection of a principal's, until ctx ends.
func (s *shares) join(ctx context.Context, name string) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.byName[name]
	if own == nil {
		own = &share{working: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))}
		s.byName[name] = own
	}
	own.connections++
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if own.connections--; own.connections == 0 {
			delete(s.byName, name)
		}
	})
	return own
}

// work runs f when it is its turn, unless ctx ends first. f must not wait for a peer.
func (s *share) work(ctx context.Context, f func()) {
	select {
	case s.working <- struct{}{}:
		defer func() { <-s.working }()
		f()
	case <-ctx.Done():
	}
}

// IsModest reports whether a request has the token of a principal with fewer than [FewConnections].
func (s *Server) IsModest(r *http.Request) bool {
	caller, _ := s.bearer(r)
	if caller == nil {
		return false
	}
	s.shares.mu.Lock()
	defer s.shares.mu.Unlock()
	own := s.shares.byName[caller.Name]
	return own == nil || own.connections < FewConnections
}
