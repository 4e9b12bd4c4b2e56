package agents

import "github.com/acpd/acpd/events"

// setBusy marks the beginning or the end of work that callers must not overtake,
// but that has to wait for something and so cannot hold mu. There are four kinds:
// a pause or a resume, recording the end of an attempt, recording a change of state that
// must follow a postponed report, and deleting the agent's files. Only one goes on at a time.
//
// Meanwhile callers who would change the agent's state wait, with no lock held.
// Its conversation can still send frames, and begin a stop. The caller holds mu.
func (a *Agent) setBusy(busy bool) {
	a.busy = busy
	current := a.latest.Load()
	a.publish(revision{record: current.record, provisional: current.provisional, stuck: current.stuck})
	if !busy {
		wake(a.reconcileNeeded) // reconcile has done nothing meanwhile
	}
}

// beginBusy makes the agent busy once it is not, and returns its record, which is
// nil if it has been removed. Unless it fails, the caller must call endBusy.
func (a *Agent) beginBusy() (*record, error) {
	if err := a.lockWhenNotBusy(); err != nil {
		return nil, err
	}
	defer a.mu.Unlock()
	a.setBusy(true)
	return a.record, nil
}

func (a *Agent) endBusy() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.setBusy(false)
}

// lockWhenNotBusy takes mu at a moment when the agent is not busy. It fails,
// without the lock, only if the registry closes first.
func (a *Agent) lockWhenNotBusy() error {
	for {
		if _, err := a.awaitNotBusy(a.latest.Load()); err != nil {
			return err
		}
		a.mu.Lock()
		if !a.busy {
			return nil
		}
		a.mu.Unlock()
	}
}

// awaitNotBusy returns the first revision, from rev on, that is not busy.
func (a *Agent) awaitNotBusy(rev *revision) (*revision, error) {
	rev, err := rev.await(a.registry.closing, func(later *revision) bool { return !later.busy })
	if err != nil {
		return nil, events.ErrClosed
	}
	return rev, nil
}
