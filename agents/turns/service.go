package turns

import (
	"context"
	"log/slog"
	"sync"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// A Service holds the conversations with every live agent, and reads the stored ones.
type Service struct {
	journal  *events.Journal
	log      *slog.Logger
	version  string
	runEnded func(profile string, outcome wire.RunState)

	// prompting lets one prompt at a time choose a principal's process for a profile.
	prompting shared[sync.Mutex]
	// watched tells those who wait on a run or a session that it has changed.
	watched shared[signal]

	mu       sync.Mutex
	live     map[string]*conversation // by agent id
	openings map[*opening]bool
}

// NewService returns a service that names itself to agents with version. Give
// its [Service.Converse] to the registry.
func NewService(journal *events.Journal, version string, log *slog.Logger) *Service {
	return &Service{journal: journal, log: log, version: version, live: map[string]*conversation{}, openings: map[*opening]bool{}}
}

// Converse takes on a process. It is an [agents.Converser].
func (s *Service) Converse(p *agents.Process) func(context.Context) {
	c := &conversation{service: s, process: p, stirred: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[p.AgentID] = c
	first := s.takeOpening(p)
	return func(ctx context.Context) {
		if first != nil {
			first.carryOut(c)
		}
		c.run(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.live, p.AgentID)
	}
}

func (s *Service) conversationOf(agentID string) *conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[agentID]
}

// conversationFor returns a principal's oldest process for a profile, or nil.
func (s *Service) conversationFor(owner, profile string) (oldest *conversation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, c := range s.live {
		if c.process.Owner == owner && c.process.Profile == profile && (oldest == nil || id < oldest.process.AgentID) {
			oldest = c
		}
	}
	return oldest
}

func (s *Service) raise(id string) {
	watchers, release := s.watched.use(id)
	defer release()
	watchers.raise()
}

// shared holds a T for each key for as long as anyone is using it.
type shared[T any] struct {
	mu    sync.Mutex
	byKey map[string]*counted[T]
}

type counted[T any] struct {
	value T
	users int
}

func (s *shared[T]) use(key string) (value *T, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey = map[string]*counted[T]{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = new(counted[T])
	}
	entry := s.byKey[key]
	entry.users++
	return &entry.value, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if entry.users--; entry.users == 0 {
			delete(s.byKey, key)
		}
	}
}

// A signal wakes all who wait for its next raise.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}
