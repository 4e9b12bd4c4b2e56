package turns

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
)

// takeTurn waits until nobody else is choosing a process or a session for the same principal and target.
func (s *Service) takeTurn(p *Prompt) (done func()) {
	turn, release := s.prompting.use(p.Owner + "/" + p.target())
	turn.Lock()
	return func() {
		turn.Unlock()
		release()
	}
}

// inHost applies a change to a prompt's session, in the process that serves it.
// The caller has taken its turn.
func (s *Service) inHost(ctx context.Context, registry *agents.Registry, p *Prompt, apply func(*conversation, *session) error) error {
	change := func(c *conversation) error {
		// Read earlier, it might still be as the process before this one had it.
		stored, err := s.sessionFor(p)
		if err != nil {
			return err
		} else if c.closed || c.Failure != "" || c.process.Stopping() {
			return errClosed
		}
		return apply(c, cmp.Or(c.sessions[stored.ID], &session{sessionRecord: *stored}))
	}
	for {
		stored, err := s.sessionFor(p)
		if err != nil {
			return err
		}
		c, err := s.host(p, stored)
		if err != nil {
			return err
		} else if c == nil {
			err = s.startHost(ctx, registry, p, change)
		} else if err = c.process.Admit(ctx); err == nil {
			err = c.change(func() error { return change(c) })
		}
		if errors.Is(err, errHosted) {
			continue
		} else if !errors.Is(err, errClosed) {
			return err
		} else if c == nil {
			return wire.Errorf(wire.CodeConflict, "the start of the agent was overtaken by a stop")
		} else if err := c.process.AwaitEnd(ctx); err != nil { // the next may need its files
			return err
		}
	}
}

// sessionFor returns the session that a prompt names, or a new one.
func (s *Service) sessionFor(p *Prompt) (*sessionRecord, error) {
	if p.SessionID != "" {
		return s.session(p.SessionID, agents.Scope{Principal: p.Owner})
	}
	fresh := &sessionRecord{ID: ulid.Make().String(), Owner: p.Owner, CreatedAt: time.Now().UTC()}
	if p.Profile != nil {
		fresh.Profile = p.Profile.Name
	}
	return fresh, nil
}

// host returns the process that must serve a prompt, or nil if there is none yet.
func (s *Service) host(p *Prompt, stored *sessionRecord) (*conversation, error) {
	current := s.conversationOf(stored.AgentID)
	switch {
	case p.Agent != nil && current != nil && stored.AgentID != p.Agent.ID():
		return nil, wire.Errorf(wire.CodeConflict, "session %s is served by agent %s: prompt that one, or leave agent_id out", stored.ID, stored.AgentID)
	case p.Agent != nil:
		return s.conversationOf(p.Agent.ID()), nil
	case current != nil:
		return current, nil
	}
	return s.conversationFor(p.Owner, p.Profile.Name), nil
}
