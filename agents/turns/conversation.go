package turns

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/events"
)

const (
	// A step reads this much of the spool, so that callers get their turn.
	stepFrames = 2048
	stepBytes  = 1 << 20
	// retryInterval paces the attempts to go on while the store fails.
	retryInterval = time.Second
)

// A conversation is the daemon's side of one process.
type conversation struct {
	service *Service
	process *agents.Process
	stirred chan struct{} // a caller has changed something
	census  atomic.Pointer[Census]

	mu sync.Mutex
	// memory is nil until it is loaded, and again after a commit has failed.
	*memory
	// closed says that the process is ending or has ended, and takes no more prompts.
	// idle is why, if it is to be stopped for having nothing to do.
	closed, idle bool
	over         bool // its end is stored
}

// memory is the stored state of a conversation, with the changes of the current step.
type memory struct {
	conversationRecord
	draft draft
	spool *agents.Spool

	sessions map[string]*session
	byRemote map[string]*session
	// busy holds the sessions that have a request in flight or runs waiting.
	busy map[string]*session
	runs map[string]*run // the unfinished ones

	// Timeouts count from no earlier than awakeSince: time during which the
	// process was frozen or the daemon away is not the agent's fault.
	awakeSince, idleSince time.Time
	paused                bool
}

type session struct {
	sessionRecord
	queue []*run
	last  *run
	// askedAt is when its request was sent, and heardAt when the agent last spoke of it.
	askedAt, heardAt time.Time
}

// turn returns the run whose prompt the agent has yet to answer, or nil.
func (s *session) turn() *run {
	if s.Hosting.Method != acp.MethodPrompt {
		return nil
	}
	return s.last
}

type run struct {
	runRecord
	session *session
	tools   map[string]*acp.Tool
	pending []*approvalRecord
	size    int // of its log
	cutAt   time.Time
}

// run follows the process until it has ended and all that it said is stored.
func (c *conversation) run(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		due, over, err := c.step()
		if over {
			return
		}
		changed := c.process.Changed()
		if err != nil {
			if !failing && ctx.Err() == nil {
				c.service.log.Error("a conversation is held up", "agent_id", c.process.AgentID, "error", err)
			}
			due, changed = time.Now().Add(retryInterval), nil
		}
		failing = err != nil
		var alarm <-chan time.Time
		if !due.IsZero() {
			alarm = time.After(time.Until(due))
		}
		select {
		case <-changed:
		case <-c.stirred:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

// step takes in what the agent has said, and does what is due. It returns when
// the next is due if nothing happens before, or the zero time.
func (c *conversation) step() (due time.Time, over bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); err != nil {
		return due, false, err
	}
	state, err := c.process.State()
	if err != nil {
		return due, false, err
	}
	if c.paused && !state.Paused {
		c.awakeSince = time.Now()
	}
	c.paused, c.closed = state.Paused, c.closed || state.Stopping || state.Ended

	frames, size := 0, 0
	err = c.spool.Read(state.Frames, func(f agents.Frame) bool {
		c.receive(f, state.StoppedAfter != nil && f.Line > *state.StoppedAfter)
		c.Read, c.draft.moved = f.Line, true
		frames, size = frames+1, size+len(f.Data)
		return frames < stepFrames && size < stepBytes
	})
	if err != nil {
		c.memory = nil
		return due, false, err
	}
	behind := frames == stepFrames || size >= stepBytes
	if state.Ended && !behind {
		c.end()
		if err = c.flush(); err == nil {
			c.over = true
			c.process.DiscardSpool()
		}
		return due, err == nil, err
	}
	if due = c.tend(); behind {
		due = time.Now()
	}
	if err := c.flush(); err != nil {
		return due, false, err
	}
	c.process.Release(c.spool)
	return due, false, c.retire()
}

// errClosed means that a conversation's process is ending.
var errClosed = errors.New("the agent is ending")

// change lets a caller change the conversation, and stores what it did.
func (c *conversation) change(apply func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over {
		return errClosed
	}
	err := c.load()
	if err == nil {
		if err := apply(); err != nil {
			return err
		}
		err = c.flush()
	}
	select {
	case c.stirred <- struct{}{}:
	default:
	}
	if err != nil {
		return events.Unavailable(err)
	}
	return nil
}
