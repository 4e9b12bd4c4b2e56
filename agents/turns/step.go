package turns

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/acpd/acpd/agents"
)

// A backlog says how much waits to be read from the spool, or to be sent. Either costs
// several times its size in memory, so larger steps need one of a few permits.
type backlog int

const (
	noBacklog backlog = iota
	manyFrames
	largeFrame
	largePrompt
)

const (
	// A step reads at most this much of the spool, so that callers do not wait long for the lock.
	stepFrames = 2048
	stepBytes  = 1 << 20
	// smallStepBytes is what it reads without a permit.
	smallStepBytes = 64 << 10
	// largePromptBytes is the size from which a prompt is sent only with a permit.
	largePromptBytes = 4 << 20
	// maxCatchingUp is how many conversations may work on manyFrames at once.
	maxCatchingUp = 8
	// maxLargeFrameTries is how many daemons may die while taking in one large frame. The
	// next gives the frame up, since it may be what they died of.
	maxLargeFrameTries = 3
)

// permit waits until a conversation may work on its backlog, or ctx ends.
func (s *Service) permit(ctx context.Context, b backlog) (release func(), err error) {
	permits := s.permits[b]
	if permits == nil {
		return func() {}, nil
	}
	select {
	case permits <- struct{}{}:
		return func() { <-permits }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A nextStep is what a step has left to do.
type nextStep struct {
	backlog backlog
	// due is when the next step is needed if nothing happens before, or the zero time.
	due time.Time
	// cleanUp is a run whose tools have left processes that must be ended before the next step, or nil.
	cleanUp *run
	// lookup must be done before the next step, unless it is nil.
	lookup *lookup
	// over says that the process has ended, and all that it said is stored.
	over bool
}

// follow takes steps until the conversation is over or ctx ends.
func (c *conversation) follow(ctx context.Context) {
	var next nextStep
	began := time.Now()
	for failing := false; ctx.Err() == nil; {
		release, err := c.service.permit(ctx, next.backlog)
		if err != nil {
			return
		}
		next, err = c.stepAndSend(next.backlog)
		release()
		if err == nil && next.lookup != nil {
			next.lookup.do(ctx, c.process.files)
		}
		if err == nil && next.cleanUp != nil {
			next, err = c.betweenSteps(next, func() error { return c.cleanUp(next.cleanUp) })
		}
		if next.over {
			return
		}
		changed := c.process.Changed()
		if err != nil {
			if !failing && ctx.Err() == nil {
				c.service.log.Error("a conversation is held up", "agent_id", c.process.AgentID, "error", err)
			}
			pause := retryInterval
			if c.process.Gone && time.Since(began) < hurryTime {
				pause = hurriedInterval
			}
			next, changed = nextStep{due: time.Now().Add(pause)}, nil
		}
		failing = err != nil
		if next.backlog != noBacklog {
			c.backlogSteps.Add(1)
			continue
		}
		var alarm <-chan time.Time
		if !next.due.IsZero() {
			alarm = time.After(time.Until(next.due))
		}
		select {
		case <-changed:
		case <-c.wake:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

// stepAndSend takes a step. What needs the shim's answer is done before and after it, without the lock.
func (c *conversation) stepAndSend(permitted backlog) (nextStep, error) {
	next, err := c.betweenSteps(nextStep{}, c.takeCheckpoint)
	if err != nil || next.over {
		return next, err
	}
	next, stepErr := c.step(permitted)
	if next.over {
		return next, nil
	}
	next, err = c.betweenSteps(next, c.finishStep)
	return next, cmp.Or(stepErr, err)
}

// finishStep acts on what is stored, even if the step itself has failed.
func (c *conversation) finishStep() error {
	// The counts may pause the agent, and the next step must see that. If they have not arrived, Send sends no frame.
	_ = c.process.AwaitCounts()
	if err := c.sendOutbox(); err != nil {
		return err
	}
	return c.stopIfDone()
}

// step takes in what the agent has said, and does what is due. The caller has the permit for the backlog.
func (c *conversation) step(permitted backlog) (next nextStep, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.faults.catch(func() error {
		next, err = c.advance(permitted)
		return err
	})
	if isFault(err) {
		return c.recoverFrom(err), nil
	}
	return next, err
}

// betweenSteps does work without the lock, but with a step's guard against faults.
func (c *conversation) betweenSteps(next nextStep, work func() error) (nextStep, error) {
	err := c.faults.catch(work)
	if !isFault(err) {
		return next, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recoverFrom(err), nil
}

// advance is the work of a step.
func (c *conversation) advance(permitted backlog) (next nextStep, err error) {
	if err := c.load(); err != nil {
		return next, err
	}
	state, err := c.processState()
	if err != nil {
		return next, err
	}
	if next.backlog, err = c.readCallsAndFrames(state, permitted); err != nil {
		c.loadedState = nil
		return next, err
	}
	if state.Ended && next.backlog == noBacklog {
		c.processEnded()
		if err := c.flush(); err != nil {
			return next, err
		}
		c.ended, next.over = true, true
		c.process.spool.Discard()
		return next, nil
	}
	c.maySendLarge, c.wantsToSendLarge = permitted == largePrompt, false
	next.due = c.doWhatIsDue()
	if c.wantsToSendLarge && next.backlog != largeFrame {
		next.backlog = largePrompt
	}
	if c.awaitsLookup() {
		next.lookup = c.lookup
	}
	if len(c.awaitingCleanup) > 0 {
		next.cleanUp = c.awaitingCleanup[0]
	}
	c.pruneActivity()
	if err := c.flush(); err != nil {
		return next, err
	}
	c.process.spool.Release()
	if c.process.gateway != nil {
		c.process.gateway.ReleaseCalls(c.calls.line)
	}
	return next, nil
}

// processState returns the state of the process, and notes what has changed in it.
func (c *conversation) processState() (agents.ProcessState, error) {
	state, err := c.process.State()
	if err != nil {
		return state, err
	}
	if c.paused && !state.Paused {
		c.clock.restart()
	}
	c.paused, c.pausedByBudget = state.Paused, state.PausedByBudget
	c.killed = state.StoppedAfter != nil && !state.Stopping
	c.closed = c.closed || c.killed || state.Stopping || state.Ended
	return state, nil
}

// readCallsAndFrames reads the gateway's call log, and reads frames only once it has caught up with that. It says what is left.
func (c *conversation) readCallsAndFrames(state agents.ProcessState, permitted backlog) (left backlog, err error) {
	if more, err := c.readCalls(state.Ended); more || err != nil {
		return manyFrames, err
	}
	return c.readFrames(state, permitted)
}

// readFrames takes in as much of the spool as one step may read, and says what is left.
func (c *conversation) readFrames(state agents.ProcessState, permitted backlog) (left backlog, err error) {
	if c.faults.stoppedReading {
		return noBacklog, nil
	}
	large, maxBytes := agents.StopAtLarge, stepBytes
	switch {
	case permitted == noBacklog:
		maxBytes = smallStepBytes
	case permitted == largeFrame && c.LargeFrameTries >= maxLargeFrameTries:
		large = agents.TruncateLarge
	case permitted == largeFrame:
		large = agents.ReadLarge
		if err := c.countLargeFrameTry(); err != nil {
			return noBacklog, err
		}
	}
	frames, size := 0, 0
	err = c.process.spool.Read(state.LastLine, large, func(f agents.Frame) bool {
		c.faults.reading(f.Line)
		c.receive(f, state.StoppedAfter != nil && f.Line > *state.StoppedAfter)
		if c.awaitsLookup() {
			left = max(manyFrames, permitted)
			return false
		}
		c.lookup = nil
		c.LastLineRead = f.Line
		c.LargeFrameTries = 0
		c.draft.recordChanged = true
		frames, size = frames+1, size+len(f.Data)
		if frames == stepFrames || size >= maxBytes || permitted == largeFrame || f.Line <= c.faults.oneByOneThrough {
			left = manyFrames
		}
		return left == noBacklog
	})
	if c.awaitsLookup() {
		c.process.spool.Rewind(c.LastLineRead)
	}
	if errors.Is(err, agents.ErrLargeFrame) {
		left, err = largeFrame, nil
	}
	c.clock.noteRead(c.LastLineRead, size, left == noBacklog)
	return left, err
}

// countLargeFrameTry stores that this daemon is about to read a large frame, unless it has stored that already.
func (c *conversation) countLargeFrameTry() error {
	if c.faults.triedLine == c.LastLineRead+1 {
		return nil
	}
	c.LargeFrameTries++
	c.draft.recordChanged = true
	if err := c.flush(); err != nil {
		return err
	}
	c.faults.triedLine = c.LastLineRead + 1
	return nil
}
