package turns

import (
	"context"
	"log/slog"
	"sync"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// A Service holds the conversation with every live agent, and reads stored sessions, runs and approvals.
type Service struct {
	journal  *events.Journal
	log      *slog.Logger
	version  string
	runEnded func(profile string, outcome wire.RunState)

	// choosing is held while a caller chooses the process for a recipient and changes it.
	choosing perKey[sync.Mutex]
	// watched tells those who wait on a run or a session that it has changed.
	watched perKey[signal]

	workspaces workspaces

	// permits has a place for each conversation that may be working on a kind of backlog.
	permits map[backlog]chan struct{}

	mu   sync.Mutex
	live map[string]*conversation // by agent id
	// starts has, by recipient, a channel that closes when a caller is done with the process that it starts.
	starts map[string]chan struct{}
}

// NewService returns a service that names itself to agents with version, and keeps checkouts
// in dataDir. Give its [Service.Converse] to the registry, and run [Service.TendWorkspaces].
func NewService(journal *events.Journal, dataDir, version string, log *slog.Logger) *Service {
	return &Service{
		workspaces: newWorkspaces(dataDir),
		journal:    journal, log: log, version: version, live: map[string]*conversation{}, starts: map[string]chan struct{}{},
		permits: map[backlog]chan struct{}{manyFrames: make(chan struct{}, maxCatchingUp), largeFrame: make(chan struct{}, 1), largePrompt: make(chan struct{}, 1)},
	}
}

// Converse begins a conversation with a process, and returns the function that
// carries it on until the process has ended. It is an [agents.ConversationFunc].
func (s *Service) Converse(p *agents.Process) func(context.Context) { return s.converse(processOf(p)) }

func (s *Service) converse(p process) func(context.Context) {
	c := &conversation{service: s, process: p, wake: make(chan struct{}, 1), handshake: &handshake{done: make(chan struct{})}}
	c.closed = p.Gone // a prompt may come before the first step, and would fail with the process
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[p.AgentID] = c
	c.start = s.starts[recipientKey(p.Owner, p.Profile, p.AgentID)]
	return func(ctx context.Context) {
		// The caller who starts the process goes first. However soon the process
		// fails or falls idle, there is then a run to say so or to keep it busy.
		if c.start != nil && p.AwaitStart() {
			select {
			case <-c.start:
			case <-ctx.Done():
			}
		}
		c.follow(ctx)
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

// conversationForProfile returns a principal's oldest process for a profile, or nil.
func (s *Service) conversationForProfile(owner, profile string) (oldest *conversation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, c := range s.live {
		if c.process.Owner == owner && c.process.Profile == profile && c.process.Spec.Workspace == nil && (oldest == nil || id < oldest.process.AgentID) {
			oldest = c
		}
	}
	return oldest
}

// unusedConversation returns the newest of a principal's processes for a profile that no session
// has used and that can work in dir, or nil. One that another caller is starting is left to that caller,
// and one that was restarted to the session that an earlier attempt may have served, which will come back to it.
func (s *Service) unusedConversation(p *Prompt, dir string) (newest *conversation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := s.starts[p.recipientKey()]
	for id, c := range s.live {
		isAnothers := start != nil && c.start == start && !p.isStarting
		if c.process.Owner != p.Owner || c.process.Profile != p.Profile.Name || c.hasServed.Load() || c.process.Restarted || isAnothers {
			continue
		}
		if canServe(c.process.Spec, p.Profile.Spec, dir) && (newest == nil || id > newest.process.AgentID) {
			newest = c
		}
	}
	return newest
}

func (s *Service) wakeWatchers(id string) {
	watchers, release := s.watched.use(id)
	defer release()
	watchers.raise()
}
