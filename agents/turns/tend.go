package turns

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
)

const (
	// cancelTimeout is how long an agent has to end a turn when told to.
	cancelTimeout = 10 * time.Second
	// Updates say nothing of the turn that they belong to, and some trail its end.
	// The session's next prompt waits until they have paused for settleTime, but
	// no longer than maxSettleTime.
	settleTime    = 250 * time.Millisecond
	maxSettleTime = 2 * time.Second
)

// An agenda finds the earliest of the deadlines that have not passed.
type agenda struct{ now, next time.Time }

func (a *agenda) note(deadline time.Time) {
	if !deadline.IsZero() && (a.next.IsZero() || deadline.Before(a.next)) {
		a.next = deadline
	}
}

// passed reports whether a timeout has run out since the latest of some times. 0 never does.
func (a *agenda) passed(timeout time.Duration, since ...time.Time) bool {
	if timeout == 0 {
		return false
	}
	deadline := slices.MaxFunc(since, time.Time.Compare).Add(timeout)
	if deadline.After(a.now) {
		a.note(deadline)
		return false
	}
	a.note(a.now) // whatever is done about it may set a new deadline
	return true
}

// tend does whatever is due, and returns when more will be, or the zero time.
func (c *conversation) tend() time.Time {
	due := agenda{now: time.Now()}
	if len(c.Outbox) > 0 {
		due.note(due.now.Add(retryInterval)) // in case it cannot be sent
	}
	for _, r := range c.runs {
		due.note(c.expire(r))
		if r.Cut != nil && c.paused { // it cannot answer, and its caller should not have to wait
			c.endTools(r)
			c.finish(r, r.Cut.State, r.Cut.Explanation)
		}
	}
	if c.paused || c.closed || c.Failure != "" {
		return due.next
	}
	spec := c.process.Spec
	if !c.Ready {
		if due.passed(time.Duration(*spec.HandshakeTimeout), c.awakeSince) {
			c.giveUp(fmt.Sprintf("it did not answer initialize within %v (handshake_timeout)", spec.HandshakeTimeout))
		}
		return due.next
	}
	for _, id := range slices.Sorted(maps.Keys(c.busy)) {
		if s := c.busy[id]; s != nil && c.Failure == "" {
			c.tendSession(s, &due)
		}
	}
	if len(c.busy) == 0 && due.passed(time.Duration(*spec.IdleTimeout), c.idleSince, c.awakeSince) {
		c.closed, c.idle = true, true
	}
	return due.next
}

func (c *conversation) tendSession(s *session, due *agenda) {
	spec := c.process.Spec
	switch r := s.turn(); {
	case s.Hosting.Request == 0:
		if s.last == nil || due.passed(settleTime, s.heardAt) || due.passed(maxSettleTime, s.askedAt, c.awakeSince) {
			c.begin(s)
			due.note(due.now)
		}
	case r == nil:
		if due.passed(time.Duration(*spec.HandshakeTimeout), s.askedAt, c.awakeSince) {
			c.giveUp(fmt.Sprintf("it did not answer %s within %v (handshake_timeout)", s.Hosting.Method, spec.HandshakeTimeout))
		}
	case r.Cut != nil:
		if due.passed(cancelTimeout, r.cutAt, c.awakeSince) {
			// It may still be spending, and its session can take no other prompt.
			c.Failure, c.draft.moved = fmt.Sprintf("it did not end a turn within %v of %s", cancelTimeout, acp.MethodCancel), true
		}
	case len(r.pending) == 0:
		if due.passed(time.Duration(*spec.SilenceTimeout), s.askedAt, s.heardAt, c.awakeSince) {
			c.cutShort(r, wire.RunFailed, c.blame(fmt.Sprintf("it was silent for %v (silence_timeout)", spec.SilenceTimeout)))
		}
	}
}

// giveUp fails every run, and has the process stopped.
func (c *conversation) giveUp(why string) {
	c.Failure, c.draft.moved = why, true
	c.finishAll(wire.RunFailed, c.blame(why))
}

// finishAll ends every run, in the given state unless it was already being cut short.
func (c *conversation) finishAll(state wire.RunState, explanation string) {
	for _, id := range slices.Sorted(maps.Keys(c.runs)) {
		if r := c.runs[id]; r.Cut != nil {
			c.finish(r, r.Cut.State, r.Cut.Explanation)
		} else {
			c.finish(r, state, explanation)
		}
	}
}

// retire stops a process that has failed or is idle. Its cause is stored by now.
func (c *conversation) retire() error {
	switch {
	case c.Failure != "":
		c.closed = true
		// One that ignores us may ignore SIGTERM too, while its runs wait for it to go.
		return c.process.Stop(wire.ReasonProtocolError, c.Failure, time.Second)
	case c.idle:
		return c.process.Stop(wire.ReasonIdle, "", time.Duration(*c.process.Spec.StopTimeout))
	}
	return nil
}

// end closes what the process has left open. A prompt is never sent again: the
// agent may have acted on it, and has it in its history.
func (c *conversation) end() {
	how, stopped := c.process.Ending()
	switch {
	case stopped:
		c.finishAll(wire.RunInterrupted, "the agent "+strings.TrimSuffix(how+": "+c.Failure, ": "))
	case c.Ready:
		c.finishAll(wire.RunInterrupted, c.blame("it "+how))
	default:
		c.finishAll(wire.RunFailed, c.blame("it "+how+" before it answered initialize"))
	}
	for _, s := range c.sessions {
		if s.Hosting.Wanted {
			s.Problem = "the agent " + strings.TrimSuffix(how+": "+c.Failure, ": ")
		}
		s.Hosting = hosting{}
		c.touch(s)
	}
	c.Outbox, c.draft.ended = nil, true
}
