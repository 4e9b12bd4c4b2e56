package turns

import (
	"context"
	"errors"
	"sync"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
)

// An opening is what a caller starts a process for. The conversation does it
// before its first step, so that however soon the process fails or falls idle,
// there is a run to say so or to keep it busy.
type opening struct {
	owner, profile string
	agentID        string // "" for any of that profile
	apply          func(*conversation) error

	once sync.Once
	done chan struct{}
	err  error
}

// settle runs act unless the outcome is settled, and returns that.
func (o *opening) settle(act func() error) error {
	o.once.Do(func() {
		defer close(o.done)
		o.err = act()
	})
	return o.err
}

func (o *opening) carryOut(c *conversation) {
	_ = o.settle(func() error { // its caller has the error
		if !c.process.Started() {
			return errClosed
		}
		return c.change(func() error { return o.apply(c) })
	})
}

// takeOpening returns the opening that waits for a process, or nil. The caller holds mu.
func (s *Service) takeOpening(p *agents.Process) *opening {
	for o := range s.openings {
		if o.agentID == p.AgentID || o.agentID == "" && o.owner == p.Owner && o.profile == p.Profile {
			delete(s.openings, o)
			return o
		}
	}
	return nil
}

// errHosted means that a process has come up without being started for the prompt.
var errHosted = errors.New("the agent has a process by now")

// startHost starts a process for a prompt, and makes a change to its conversation.
func (s *Service) startHost(ctx context.Context, registry *agents.Registry, p *Prompt, apply func(*conversation) error) error {
	o := &opening{owner: p.Owner, apply: apply, done: make(chan struct{})}
	if p.Agent == nil {
		o.profile = p.Profile.Name
	} else if status := p.Agent.Status(); status.Reason != nil && *status.Reason == wire.ReasonIdle {
		o.agentID = status.AgentID
	} else {
		return wire.Errorf(wire.CodeInvalidState, "cannot prompt %s in the state %s: restart it first", status.Name, status.State)
	}
	s.mu.Lock()
	s.openings[o] = true
	s.mu.Unlock()

	var revived bool
	var err error
	if p.Agent != nil {
		_, err = p.Agent.Restart(ctx, p.Profile, nil)
	} else if revived, err = registry.Revive(ctx, p.Owner, o.profile); !revived && err == nil {
		_, err = registry.Start(ctx, agents.StartRequest{Params: wire.StartParams{Profile: o.profile}, Profile: p.Profile, Caller: p.Owner})
	}

	s.mu.Lock()
	taken := !s.openings[o]
	delete(s.openings, o)
	s.mu.Unlock()
	switch {
	case err != nil:
	case !taken && revived:
		err = errHosted
	case !taken:
		err = wire.Errorf(wire.CodeInvalidState, "that agent is now plain: only one with protocol acp takes prompts")
	default:
		select {
		case <-o.done:
			return o.err
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	// From here on the change has been made or never will be, so a retry is safe.
	if o.settle(func() error { return err }) == nil {
		return nil
	}
	return err
}
