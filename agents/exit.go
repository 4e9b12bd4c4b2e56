package agents

import (
	"errors"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// recordExit finds out how the attempt of a shim that has gone ended, and stores
// that. It takes mu only to commit, and keeps the agent busy throughout.
func (a *Agent) recordExit(conn *shimConn) {
	reg := a.registry
	r, err := a.beginBusy()
	if err != nil {
		return // the next daemon does it
	}
	defer a.endBusy()

	st, err := shim.ReadExitRecord(a.dir(), conn.attempt)
	if r.neverStarted(err, reg.boot) && a.handleNeverStarted(conn) {
		return
	}
	var reservedLine uint64
	if err != nil && !osfile.OutOfDescriptors(err) {
		st, reservedLine, err = a.cleanUpLostAttempt(conn, r, err)
	}
	if err == nil {
		err = a.takeLastCalls(conn)
	}
	if err != nil {
		// Neither an exit record, a process nor a model call may be overlooked for lack of descriptors,
		// nor a log left unflushed by a failing disk.
		reg.after(retryInterval, func() { a.recordExit(conn) })
		return
	}
	exit := *st.Exit
	exit.CPUTimeMS = max(exit.CPUTimeMS, a.usage.lastCPUTime(r.Attempt.Shim))

	// The last report comes before the change of state, and keeps its distance from the one before.
	a.mu.Lock()
	delay := a.reportDelay(st.Report)
	a.mu.Unlock()
	time.Sleep(delay)

	a.mu.Lock()
	defer a.mu.Unlock()
	if reservedLine != 0 {
		a.reserveLines(reservedLine)
	}
	reg.journal.Feed(a.id).Advance(st.Line)
	a.recordStatusNow(st)
	_ = a.storeReport(st.Report, events.Fact) // as in recordStatusNow
	a.endAttempt(exit)
}

// neverStarted reports whether the error from reading the attempt's exit record shows that no shim
// has claimed it. After a reboot that cannot be known, since the claim is not flushed.
func (r *record) neverStarted(err error, boot string) bool {
	return errors.Is(err, shim.ErrNeverStarted) && r.State == wire.StateStarting && r.Attempt.Boot == boot
}

// handleNeverStarted deals with an attempt that no shim has claimed. It returns
// false if a shim did speak for it, in which case the attempt is lost.
func (a *Agent) handleNeverStarted(conn *shimConn) (handled bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.markedStopNote() != nil:
		a.failStart("it was stopped before it could run")
	case conn.adopted:
		a.startShimInBackground() // the daemon died between storing the start and acting on it
	case !isClosed(conn.firstStatus):
		a.failStart("its shim died before it could run the command")
	default:
		return false
	}
	return true
}

// endAttempt stores how an attempt ended, and then begins the restart that a
// caller asked for, or the backoff that the policy asks for. The caller holds mu.
func (a *Agent) endAttempt(exit shim.Exit) {
	r := a.record
	reg := a.registry
	a.shim = nil
	reg.shares.leave(a)
	ended := r.afterExit(exit)
	if r.Attempt.Boot != reg.boot && exit.Code == nil && exit.Signal == "" {
		ended.Runtime = r.Runtime // it is not known for how much of that time the machine was off
	}
	if r.Restart != nil && a.markedStopNote() == nil {
		next := ended.restartedWith(*r.Restart, reg.boot)
		next.ExitCode, next.Signal = ended.ExitCode, ended.Signal // no other event will carry them
		_, err := a.beginAttempt(next, commitOptions{})
		if err == nil {
			return
		}
		ended.Detail = notStartedAgain + err.Error()
	}
	note := stopNote{DisableAutostart: a.onlyMarkerDisablesAutostart()}
	if a.commit(ended, note.commitOptions(ended)) == nil && ended.State == wire.StateBackoff {
		a.scheduleAttempt(time.Until(ended.Deadline))
	}
}
