package agents

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
)

// greetingTimeout bounds how long silent shims delay the daemon's start. Their
// agents keep their stored state until they speak.
const greetingTimeout = 5 * time.Second

// recover takes over the agents that an earlier daemon left unfinished. It
// changes nothing until it knows that it understands every shim.
func (reg *Registry) recover() error {
	agents := reg.index.unfinished()
	for _, a := range agents {
		if err := a.findShim(); err != nil {
			return fmt.Errorf("cannot take over agent %s: %w", a.id, err)
		}
	}
	patience, cancel := context.WithTimeout(reg.closing, greetingTimeout)
	defer cancel()
	for _, a := range agents {
		if err := a.awaitGreeting(patience); err != nil {
			return fmt.Errorf("cannot take over agent %s, so nothing was touched: %w", a.id, err)
		}
	}
	var adoptions sync.WaitGroup
	for _, a := range agents {
		adoptions.Go(func() { a.adopt(patience) }) // side by side, so that their commits share transactions
	}
	adoptions.Wait()
	return nil
}

func (a *Agent) findShim() error {
	if a.record.State == wire.StateBackoff && !a.record.Run.Disowned {
		return nil
	}
	link, err := shim.Dial(a.dir())
	switch {
	case errors.Is(err, shim.ErrGone):
		a.shim = &attachment{link: shim.Gone(), ended: make(chan struct{}), err: err}
		close(a.shim.ended)
	case err != nil:
		return err
	default:
		a.shim = a.attach(link)
	}
	a.shim.adopted = true
	return nil
}

func (a *Agent) awaitGreeting(patience context.Context) error {
	if a.shim == nil {
		return nil
	}
	select {
	case <-a.shim.greeted:
	case <-patience.Done():
	case <-a.shim.ended:
		_, err := shim.ReadRecord(a.dir(), a.record.Run.Number)
		if err = errors.Join(a.shim.err, err); errors.Is(err, shim.ErrNewer) {
			return fmt.Errorf("it was %w: run that release again", shim.ErrNewer)
		}
	}
	return nil
}

func (a *Agent) adopt(patience context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := a.shim
	if at == nil {
		a.scheduleRun(time.Until(a.record.Deadline))
		return
	}
	a.converse()
	select {
	case <-at.ended:
		if at.conversed == nil {
			a.detach()
			return
		}
		// What it said in its last moments is taken in first, which needs the lock.
		ended := a.view.Load()
		a.watch(at)
		a.mu.Unlock()
		defer a.mu.Lock()
		_, _ = ended.await(patience, func(v *view) bool { return v.over(ended.Run.Number) })
	default:
		a.reconcile()
		a.watch(at)
	}
}
