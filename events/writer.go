package events

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

const (
	// maxGroup bounds a transaction, and so the time that one change waits for others.
	maxGroup = 1024
	// backlogInterval paces the attempts to store facts on a full disk.
	backlogInterval = 250 * time.Millisecond
)

// Kind says what becomes of a change on a full disk.
type Kind int

const (
	// Ordinary changes are refused.
	Ordinary Kind = iota
	// Fact is for what has happened or must happen anyway. It is applied at
	// once, and is stored and published, in order, when there is room.
	Fact
	// Freeing changes make room, so they are tried all the same.
	Freeing
)

// A Change is stored whole or not at all. Each field is optional.
type Change struct {
	Kind   Kind
	Events []*Event
	// Write may be called again after a transaction has failed.
	Write func(store.Tx) error
	// Stored runs when the change is on disk, and then Apply updates memory,
	// unless it had to run earlier for a Fact. Both run once and inside the
	// journal's lock, so they must be brief and must not call the journal.
	Apply, Stored func()
}

// ErrClosed is the error of a commit after [Journal.Close].
var ErrClosed = wire.Errorf(wire.CodeUnavailable, "the daemon is shutting down: try again when it is back")

// Commit stores a change, applies it and publishes its events. Its error has
// the code unavailable. A Fact fails only with [ErrClosed].
func (j *Journal) Commit(c Change) error {
	p := &pending{Change: c, done: make(chan error, 1)}
	select {
	case j.writer.queue <- p:
		return <-p.done
	case <-j.writer.stopped:
		return ErrClosed
	}
}

// Health returns an error with the code unavailable while changes cannot be stored.
func (j *Journal) Health() error {
	if j.writer.failing.Load() {
		return j.Commit(Change{}) // finds out whether it still fails
	}
	if err := j.db.CheckRoom(); err != nil {
		return Unavailable(err)
	}
	return nil
}

type pending struct {
	Change
	done chan error
}

func (p *pending) apply() {
	if p.Apply != nil {
		p.Apply()
		p.Apply = nil
	}
}

// A writer is the one goroutine that writes to the store.
type writer struct {
	journal       *Journal
	log           *slog.Logger
	queue         chan *pending
	stop, stopped chan struct{}
	failing       atomic.Bool

	last    *entry
	backlog []*pending // facts that are applied but not stored
}

func startWriter(j *Journal, last *entry, log *slog.Logger) *writer {
	w := &writer{
		journal: j, log: log, last: last,
		queue: make(chan *pending), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	go w.run()
	return w
}

func (w *writer) close() {
	close(w.stop)
	<-w.stopped
}

func (w *writer) run() {
	defer close(w.stopped)
	for {
		var retry <-chan time.Time
		if len(w.backlog) > 0 {
			retry = time.After(backlogInterval)
		}
		select {
		case first := <-w.queue:
			w.commit(w.gather(first))
		case <-retry:
			w.commit(nil)
		case <-w.stop:
			if len(w.backlog) > 0 {
				w.commit(nil)
			}
			return
		}
	}
}

// gather takes the changes that came while the last transaction was being written.
func (w *writer) gather(first *pending) []*pending {
	group := []*pending{first}
	for len(group) < maxGroup {
		select {
		case p := <-w.queue:
			group = append(group, p)
		default:
			return group
		}
	}
	return group
}

func (w *writer) commit(group []*pending) {
	if full := w.journal.db.CheckRoom(); full != nil {
		w.note(full)
		group = slices.DeleteFunc(group, func(p *pending) bool {
			if p.Kind != Freeing {
				w.fail(p, full)
			}
			return p.Kind != Freeing
		})
		if len(group) == 0 {
			return
		}
	}
	err := w.store(slices.Concat(w.backlog, group))
	w.note(err)
	if err == nil {
		w.backlog = nil
	}
	for _, p := range group {
		if err != nil {
			w.fail(p, err)
		} else {
			p.done <- nil
		}
	}
}

func (w *writer) store(changes []*pending) error {
	var entries []*entry
	last, now := w.last, time.Now().UTC()
	if now.Before(last.Time) {
		now = last.Time // cursors rely on time never going back
	}
	err := w.journal.db.Update(func(tx store.Tx) (err error) {
		for _, c := range changes {
			for _, e := range c.Events {
				if last, err = e.store(tx, last.seq+1, now); err != nil {
					return err
				}
				entries = append(entries, last)
			}
			if c.Write != nil {
				if err := c.Write(tx); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil {
		w.last = last
		w.journal.publish(changes, entries)
	}
	return err
}

func (w *writer) fail(p *pending, cause error) {
	if p.Kind != Fact {
		p.done <- Unavailable(cause)
		return
	}
	w.journal.mu.Lock()
	p.apply()
	w.journal.mu.Unlock()
	w.backlog = append(w.backlog, p)
	p.done <- nil
}

// note logs when storing stops working, and when it works again.
func (w *writer) note(err error) {
	switch was := w.failing.Swap(err != nil); {
	case err != nil && !was:
		w.log.Error("cannot store changes", "error", err)
	case err == nil && was:
		w.log.Info("storing changes again")
	}
}

// Unavailable describes a failure to write to the data directory.
func Unavailable(cause error) error {
	if known, ok := errors.AsType[*wire.Error](cause); ok {
		return known
	}
	return wire.Errorf(wire.CodeUnavailable, "cannot store the change (%v): free some space in the daemon's data directory and try again", cause)
}
