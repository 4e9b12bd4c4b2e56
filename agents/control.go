package agents

import (
	"context"
	"errors"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// control carries out a caller's action under the agent's lock, once the agent is neither
// starting nor busy. The action returns the revision from which to await its result.
func (a *Agent) control(ctx context.Context, action func() (*revision, error)) (*revision, error) {
	if err := a.lockWhenReady(ctx); err != nil {
		return nil, err
	}
	defer a.mu.Unlock()
	if a.record == nil {
		return nil, a.errRemoved()
	}
	return action()
}

// lockWhenReady takes mu at a moment when the agent is neither starting nor busy. After an error it is not held.
func (a *Agent) lockWhenReady(ctx context.Context) error {
	for {
		if _, err := a.latest.Load().awaitStarted(ctx); err != nil {
			return err
		}
		if err := a.lockWhenNotBusy(); err != nil {
			return err
		}
		if a.record == nil || a.latest.Load().State != wire.StateStarting {
			return nil
		}
		a.mu.Unlock()
	}
}

// cannot puts a failure into a sentence about the agent, keeping its code.
func (rev *revision) cannot(verb string, err error) error {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return wire.Errorf(failure.Code, "cannot %s %s: %s", verb, rev.Name, failure.Message)
	}
	return err
}

func (rev *revision) wrongState(verb, remedy string) error {
	return wire.Errorf(wire.CodeInvalidState, "cannot %s %s in the state %s: %s", verb, rev.Name, rev.State, remedy)
}

// errProvisional refuses a change to an agent whose ending is not stored yet.
var errProvisional = events.Unavailable(errors.New("the end of its log is still waiting for room on the disk"))

// Wait returns once the agent is final, or with its status at the timeout if there is one.
func (a *Agent) Wait(ctx context.Context, timeout *wire.Duration) (wire.Status, error) {
	waiting := ctx
	if timeout != nil {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(*timeout))
		defer cancel()
	}
	rev, _ := a.latest.Load().await(waiting, func(rev *revision) bool { return rev.State.Final() })
	if err := ctx.Err(); err != nil {
		return wire.Status{}, err
	}
	return a.status(rev), nil
}
