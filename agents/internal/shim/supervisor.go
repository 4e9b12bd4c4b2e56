package shim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/gateway/control"
	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/wire"
)

const (
	freezeTimeout  = 3 * time.Second
	memoryInterval = 500 * time.Millisecond
	// SIGKILL is repeated quickly at first, to outrun forks. A process that
	// outlasts stuckAfter is reported as stuck, and tried again slowly.
	killInterval  = 10 * time.Millisecond
	stuckAfter    = 2 * time.Second
	stuckInterval = time.Second
)

// A request is a command and where its outcome goes.
type request struct {
	Command
	done chan<- *wire.Error
}

// A supervisor controls the agent's tree, from one goroutine.
type supervisor struct {
	statuses    *statusStore
	tree        proctree.Tree
	stopper     *stopper
	stopTimeout time.Duration
	allowance   Allowance
	// These are nil for a plain agent.
	input *input
	spool *spool
	// gateway is nil for an agent without providers.
	gateway *gateway
	// sandbox is nil for an agent that is not confined.
	sandbox *sandboxWatcher
	// openStdin keeps the garbage collector from closing a plain agent's standard input.
	openStdin *os.File

	requests chan request
	reported chan struct{}
	exits    exitWatcher

	exit         Exit
	runningSince time.Time // zero while paused
	killAt       time.Time // zero until the tree is being ended
	flushAt      time.Time // see [Command.FlushDelay]
	// heldSince is when the gateway began to hold a request for lack of a share, and
	// awaitsShare says that this alone is why the tree is paused.
	heldSince   time.Time
	awaitsShare bool
}

func newSupervisor(launch Launch, statuses *statusStore, exits exitWatcher, tree proctree.Tree) *supervisor {
	return &supervisor{
		statuses: statuses, tree: tree, stopper: newStopper(launch, tree), stopTimeout: launch.StopTimeout, allowance: launch.Allowance,
		requests: make(chan request), reported: make(chan struct{}, 1), exits: exits,
	}
}

// supervise returns once every process has gone.
func (s *supervisor) supervise() {
	s.runningSince = time.Now()
	alarm := time.NewTimer(time.Hour)
	for !s.reap() {
		wait := s.enforce()
		if s.gateway != nil {
			wait = sooner(wait, s.gateway.restartOrKill())
		}
		if wait > 0 {
			alarm.Reset(wait)
		} else {
			alarm.Stop()
		}
		wake(s.exits.wanted)
		select {
		case r := <-s.requests:
			r.done <- s.execute(r.Command)
		case <-s.exits.seen:
		case <-s.reported:
		case <-alarm.C:
		}
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // cannot fail with these arguments
	cpuTime := cpuTimeOf(&usage)
	if s.gateway != nil {
		cpuTime = max(cpuTime-s.gateway.cpuTime, 0)
	}
	s.exit.CPUTimeMS = cpuTime.Milliseconds()
	s.exit.Runtime = s.runtime()
	s.exit.At = time.Now().UTC()
	s.awaitTimeToFlush()
	s.statuses.update(func(st *Status) {
		st.Exit = &s.exit
		st.StuckProcess = ""
	})
}

// awaitTimeToFlush carries out commands until flushAt, which one of them may change.
func (s *supervisor) awaitTimeToFlush() {
	for time.Now().Before(s.flushAt) {
		select {
		case r := <-s.requests:
			r.done <- s.execute(r.Command)
		case <-time.After(time.Until(s.flushAt)):
		}
	}
}

// sooner returns the shorter of two waits, of which 0 is the longest.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// reap waits for the children that have exited, and reports whether that was
// all of them. As a subreaper has no other descendants, the tree is then gone.
func (s *supervisor) reap() bool {
	main := s.statuses.get().Main.PID
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			if s.sandbox != nil {
				s.followSandbox(err != nil)
			}
			if err == nil && s.mainExited() {
				s.endLeftovers()
			}
			return err != nil
		}
		if s.gateway != nil && pid == s.gateway.pid {
			s.gateway.reaped(&usage)
		}
		if pid == main && !s.mainExited() {
			s.noteMainExit(status)
		}
	}
}

func (s *supervisor) noteMainExit(status unix.WaitStatus) {
	if status.Signaled() {
		s.exit.Signal = signalName(status.Signal())
	} else {
		s.exit.Code = new(status.ExitStatus())
	}
}

func signalName(sig unix.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name
	}
	return fmt.Sprintf("SIG%d", int(sig))
}

func (s *supervisor) mainExited() bool { return s.exit.Code != nil || s.exit.Signal != "" }

func (s *supervisor) runtime() time.Duration {
	if s.runningSince.IsZero() {
		return s.exit.Runtime
	}
	return s.exit.Runtime + time.Since(s.runningSince)
}

// enforce applies the allowance and the stop deadline. It returns when to look
// again, or 0 if only a change calls for that.
func (s *supervisor) enforce() time.Duration {
	if !s.killAt.IsZero() {
		return s.killWhenDue()
	}
	if s.gateway != nil && s.gateway.overwritten {
		s.exit.Detail = "it was killed because its gateway could not be started again: the daemon's binary was overwritten in place. Upgrade with install, not cp"
		s.beginKill(0)
		return s.killWhenDue()
	}
	limit := s.allowance
	var wait time.Duration
	if limit.MemoryKB > 0 {
		if s.tree.Usage().MemoryKB > limit.MemoryKB {
			s.stop(wire.ReasonMaxMemory, 0) // a grace period would let it grow on
			return s.killWhenDue()
		}
		wait = memoryInterval
	}
	if s.gateway != nil {
		wait = sooner(wait, s.pauseForHeldRequest())
	}
	if running := !s.runningSince.IsZero(); running && s.killAt.IsZero() {
		wait = sooner(wait, s.enforceWhileRunning())
	}
	if !s.killAt.IsZero() {
		return s.killWhenDue()
	}
	return wait
}

// enforceWhileRunning applies the limits that a paused tree cannot pass. It returns the runtime that is left, or 0.
func (s *supervisor) enforceWhileRunning() (left time.Duration) {
	if s.allowance.Runtime > 0 {
		left = s.allowance.Runtime - s.runtime()
		if left <= 0 {
			s.stop(wire.ReasonMaxRuntime, s.stopTimeout)
			return 0
		}
	}
	if reason := s.allowance.exhausted(s.statuses.get().Report); reason != "" {
		s.pauseOrStop(reason)
	}
	return left
}

// pauseOrStop stops a tree that cannot be paused, since it must not go on spending.
func (s *supervisor) pauseOrStop(reason wire.Reason) {
	if s.pause(reason, nil) != nil {
		s.stop(reason, s.stopTimeout)
	}
}

func (a Allowance) exhausted(r Report) wire.Reason {
	switch {
	case a.Tokens != nil && r.Tokens >= *a.Tokens:
		return wire.ReasonMaxTokens
	case a.ToolCalls != nil && r.ToolCalls >= *a.ToolCalls:
		return wire.ReasonMaxToolCalls
	case a.Cost != nil && r.Cost >= *a.Cost:
		return wire.ReasonMaxCost
	}
	return ""
}

// killWhenDue sends SIGKILL once its time has come, and returns when to call it again.
func (s *supervisor) killWhenDue() time.Duration {
	late := time.Since(s.killAt)
	if late < 0 {
		return -late
	}
	err := s.tree.Kill()
	if err == nil || late < stuckAfter {
		return killInterval
	}
	if s.statuses.get().StuckProcess != err.Error() {
		s.statuses.update(func(st *Status) { st.StuckProcess = err.Error() })
	}
	return stuckInterval
}

// execute carries out a command from the daemon.
func (s *supervisor) execute(c Command) *wire.Error {
	ending := !s.killAt.IsZero() || s.mainExited() || s.statuses.get().Exit != nil
	switch c.Op {
	case OpAllow:
		s.allowance = c.Allowance
		return nil
	case OpCount:
		s.statuses.update(func(st *Status) { st.Report = c.Report })
		return nil
	case OpSend, OpRelease:
		if s.input == nil {
			return wire.Errorf(wire.CodeInvalidState, "it does not converse")
		}
		if c.Op == OpSend {
			return s.input.send(c.Number, c.Frame)
		}
		s.spool.release(c.Number)
		return nil
	case OpShare, OpReleaseCalls, OpRefuseHeld:
		if s.gateway == nil {
			return wire.Errorf(wire.CodeInvalidState, "it has no gateway")
		}
		s.gateway.changeOrder(func(order *control.Order) {
			switch c.Op {
			case OpShare:
				order.Share = c.Share
			case OpRefuseHeld:
				order.Cancels++
			default:
				order.Released = c.Number
			}
		})
		return nil
	case OpStop:
		s.statuses.updateForReply(func(st *Status) {
			st.StopNote = c.Note
			st.enterStopping(c.Reason)
		})
		s.beginKill(c.Timeout)
		s.flushAt = time.Now().Add(c.FlushDelay)
		return nil
	case OpFlush:
		s.flushAt = time.Time{}
		return nil
	case OpPause, OpResume:
		if ending {
			return wire.Errorf(wire.CodeInvalidState, "it is already ending")
		}
		if c.Op == OpPause {
			return s.pause(wire.ReasonRequested, c.Note)
		}
		s.allowance = c.Allowance
		s.resume(c.Note)
		return nil
	}
	return wire.Errorf(wire.CodeUnavailable, "its shim is too old for %q: restart the agent", c.Op)
}

func (s *supervisor) pause(reason wire.Reason, note json.RawMessage) *wire.Error {
	if s.runningSince.IsZero() {
		if s.awaitsShare { // a caller wants it paused, whatever becomes of its share
			s.awaitsShare = false
			s.statuses.update(func(st *Status) { st.enter(st.State, st.Reason, note) })
		}
		return nil
	}
	if err := s.tree.Freeze(freezeTimeout); err != nil {
		return wire.Errorf(wire.CodeUnavailable, "%v", err)
	}
	s.exit.Runtime = s.runtime()
	s.runningSince = time.Time{}
	s.holdCalls(true)
	s.statuses.update(func(st *Status) { st.enter(wire.StatePaused, reason, note) })
	return nil
}

func (s *supervisor) resume(note json.RawMessage) {
	if !s.runningSince.IsZero() {
		return
	}
	_ = s.tree.Thaw() // what we cannot signal, we did not freeze
	s.runningSince = time.Now()
	s.holdCalls(false)
	s.statuses.update(func(st *Status) { st.enter(wire.StateRunning, "", note) })
}

func (s *supervisor) stop(reason wire.Reason, timeout time.Duration) {
	s.statuses.update(func(st *Status) { st.enterStopping(reason) })
	s.beginKill(timeout)
}

func (st *Status) enterStopping(reason wire.Reason) {
	if st.State != wire.StateStopping {
		st.enter(wire.StateStopping, reason, nil)
		st.StoppedAfter = cmp.Or(st.StoppedAfter, new(st.Spooled))
	}
}

func (st *Status) enter(state wire.State, reason wire.Reason, note json.RawMessage) {
	st.State, st.Reason = state, reason
	if note != nil {
		st.PauseAudit = note
	}
}

// beginKill sends the stop signal once, and sets when SIGKILL follows.
func (s *supervisor) beginKill(timeout time.Duration) {
	if s.killAt.IsZero() && timeout > 0 {
		s.stopper.begin(s.statuses.get().Main, s.runningSince.IsZero())
	}
	if at := time.Now().Add(timeout); s.killAt.IsZero() || at.Before(s.killAt) {
		s.killAt = at
	}
}

// endLeftovers ends the processes that have outlived the main one. During a
// stop, they have what is left of its timeout.
func (s *supervisor) endLeftovers() {
	if s.killAt.IsZero() {
		s.exit.Leftovers = s.tree.Count()
		s.killAt = time.Now().Add(s.stopTimeout)
		if s.exit.Signal != "" && s.exit.Leftovers > 0 {
			// The main process may have been only a launcher, whose child answers the stop signal as it would a cancel.
			s.statuses.update(func(st *Status) { st.StoppedAfter = new(st.Spooled) })
		}
	}
	if time.Now().Before(s.killAt) {
		s.stopper.signalRest()
	}
	if s.gateway != nil && s.tree.Count() == 0 {
		s.gateway.finish()
	}
}
