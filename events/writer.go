package events

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

const (
	// maxGroup bounds a transaction, and so the time that one change waits for others.
	maxGroup = 1024
	// backlogInterval is the time between tries to store facts on a full disk.
	backlogInterval = 250 * time.Millisecond
)

// A pending is a change that is waiting to be committed.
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
	go w.loop()
	return w
}

func (w *writer) close() {
	close(w.stop)
	<-w.stopped
}

func (w *writer) loop() {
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

// commit stores the backlog and a group of changes in one transaction, and answers each change's
// caller. A change that fails by its own fault is left out, and the rest are tried again.
func (w *writer) commit(group []*pending) {
	full := w.journal.db.CheckRoom()
	if full != nil {
		w.setHealth(full)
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
	var err error
	for {
		err = w.store(slices.Concat(w.backlog, group))
		faulty, ok := errors.AsType[*changeError](err)
		if !ok {
			break
		}
		w.reject(faulty)
		group = slices.DeleteFunc(group, faulty.concerns)
	}
	if errors.Is(err, store.ErrOutcomeUnknown) {
		w.exit(err)
	}
	w.setHealth(cmp.Or(err, full)) // that a deletion was stored does not say that other changes can be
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

// exit ends the process as a crash would. No caller may hear that its change
// failed, and nothing may act on memory that the file could contradict.
func (w *writer) exit(cause error) {
	w.log.Error("exiting, so that the next start finds out what was stored; agents keep running; check the disk", "error", cause)
	os.Exit(1)
}

// A changeError is a failure of one change, and not of the disk.
type changeError struct {
	change *pending
	cause  error
}

func (e *changeError) Error() string { return e.cause.Error() }

func (e *changeError) concerns(p *pending) bool { return p == e.change }

// reject gives up on a change that can never be stored.
func (w *writer) reject(faulty *changeError) {
	p := faulty.change
	w.log.Error("cannot store a change", "error", faulty.cause)
	if slices.Contains(w.backlog, p) {
		w.backlog = slices.DeleteFunc(w.backlog, faulty.concerns)
		return // its caller was answered when it was applied
	}
	if p.Kind == Fact {
		w.applyUnstored(p)
	}
	p.done <- wire.Errorf(wire.CodeInternal, "cannot store the change: %v", faulty.cause)
}

func (w *writer) applyUnstored(p *pending) {
	w.journal.mu.Lock()
	defer w.journal.mu.Unlock()
	p.apply()
}

// write puts a change into a transaction, with its events numbered from seq on.
func (w *writer) write(tx store.Tx, p *pending, seq uint64, now time.Time) (entries []*entry, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.log.Error("a change caused a panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	add := func(events []*Event) error {
		added, err := storeEvents(tx, events, seq+uint64(len(entries)), now)
		entries = append(entries, added...)
		return err
	}
	err = add(p.Events)
	if err == nil && p.Write != nil {
		err = p.Write(tx)
	}
	if err == nil && p.LateEvents != nil {
		err = add(p.LateEvents())
	}
	return entries, err
}

// store commits the changes in one transaction, and publishes them.
func (w *writer) store(changes []*pending) error {
	var entries []*entry
	last := w.last
	now := time.Now().UTC()
	if now.Before(last.Time) {
		now = last.Time // cursors rely on time never going back
	}
	err := w.journal.db.Update(func(tx store.Tx) error {
		for _, c := range changes {
			written, err := w.write(tx, c, last.seq+1, now)
			if err != nil {
				return &changeError{change: c, cause: err}
			}
			if len(written) > 0 {
				entries = append(entries, written...)
				last = written[len(written)-1]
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

// fail answers a change that the disk would not take. A Fact is applied and put in the backlog instead.
func (w *writer) fail(p *pending, cause error) {
	if p.Kind != Fact {
		p.done <- diskError{reply: Unavailable(cause), cause: cause}
		return
	}
	w.applyUnstored(p)
	w.backlog = append(w.backlog, p)
	p.done <- nil
}

// A diskError has the text of the reply to a caller, and also wraps the system's error.
type diskError struct{ reply, cause error }

func (e diskError) Error() string { return e.reply.Error() }

func (e diskError) Unwrap() []error { return []error{e.reply, e.cause} }

// setHealth records the outcome of a commit. It logs when storing stops working, and when it works again.
func (w *writer) setHealth(err error) {
	was := w.failing.Swap(err != nil)
	switch {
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
	if errors.Is(cause, syscall.EIO) {
		return wire.Errorf(wire.CodeUnavailable, "cannot store the change (%v): check the disk of the daemon's data directory", cause)
	}
	return wire.Errorf(wire.CodeUnavailable, "cannot store the change (%v): free some space in the daemon's data directory and try again", cause)
}
