package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/wire"
)

const (
	freezeTimeout  = 3 * time.Second
	memoryInterval = 500 * time.Millisecond
	// SIGKILL is repeated quickly at first, to outrun forks. A process that
	// outlasts killPatience is reported as stuck, and tried again slowly.
	killInterval  = 10 * time.Millisecond
	killPatience  = 2 * time.Second
	stuckInterval = time.Second
)

// A request is a command and where its outcome goes.
type request struct {
	Command
	done chan<- *wire.Error
}

// A supervisor controls the agent's tree, from one goroutine.
type supervisor struct {
	board       *board
	tree        proctree.Tree
	stopTimeout time.Duration
	allowance   Allowance
	// These are nil for a plain agent.
	input *input
	spool *spool

	requests chan request
	reported chan struct{}
	exits    exits

	exit     Exit
	ranSince time.Time // zero while paused
	killAt   time.Time // zero until the tree is being ended
}

func newSupervisor(launch Launch, board *board, exits exits, tree proctree.Tree) *supervisor {
	return &supervisor{
		board: board, tree: tree, stopTimeout: launch.StopTimeout, allowance: launch.Allowance,
		requests: make(chan request), reported: make(chan struct{}, 1), exits: exits,
	}
}

// supervise returns once every process has gone.
func (s *supervisor) supervise() {
	s.ranSince = time.Now()
	alarm := time.NewTimer(time.Hour)
	for !s.reap() {
		if wait := s.enforce(); wait > 0 {
			alarm.Reset(wait)
		} else {
			alarm.Stop()
		}
		poke(s.exits.wanted)
		select {
		case r := <-s.requests:
			r.done <- s.obey(r.Command)
		case <-s.exits.seen:
		case <-s.reported:
		case <-alarm.C:
		}
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // cannot fail with these arguments
	s.exit.CPUTimeMS = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Milliseconds()
	s.exit.Runtime, s.exit.At = s.runtime(), time.Now().UTC()
	s.board.update(func(st *Status) { st.Exit, st.Stuck = &s.exit, "" })
}

// reap waits for the children that have exited, and reports whether that was
// all of them. As a subreaper has no other descendants, the tree is then gone.
func (s *supervisor) reap() bool {
	main := s.board.status().Main.PID
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			if err == nil && s.mainExited() && s.killAt.IsZero() {
				s.end(s.stopTimeout)
			}
			return err != nil
		}
		if pid != main || s.mainExited() {
			continue
		}
		if status.Signaled() {
			s.exit.Signal = signalName(status.Signal())
		} else {
			s.exit.Code = new(status.ExitStatus())
		}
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
	if s.ranSince.IsZero() {
		return s.exit.Runtime
	}
	return s.exit.Runtime + time.Since(s.ranSince)
}

// enforce applies the allowance and the stop deadline. It returns when to look
// again, or 0 if only a change calls for that.
func (s *supervisor) enforce() time.Duration {
	if !s.killAt.IsZero() {
		return s.escalate()
	}
	limit, wait := s.allowance, time.Duration(0)
	if limit.MemoryKB > 0 {
		if s.tree.Usage().MemoryKB > limit.MemoryKB {
			s.stop(wire.ReasonMaxMemory, 0) // a grace period would let it grow on
			return s.escalate()
		}
		wait = memoryInterval
	}
	if s.ranSince.IsZero() {
		return wait
	}
	if limit.Runtime > 0 {
		left := limit.Runtime - s.runtime()
		if left <= 0 {
			s.stop(wire.ReasonMaxRuntime, s.stopTimeout)
			return s.escalate()
		}
		if wait == 0 || left < wait {
			wait = left
		}
	}
	if reason := limit.exhausted(s.board.status().Report); reason != "" && s.pause(reason, nil) != nil {
		// It cannot be held, and must not go on spending.
		s.stop(reason, s.stopTimeout)
		return s.escalate()
	}
	return wait
}

func (a Allowance) exhausted(r Report) wire.Reason {
	switch {
	case a.Tokens != nil && r.Tokens >= *a.Tokens:
		return wire.ReasonMaxTokens
	case a.ToolCalls != nil && r.ToolCalls >= *a.ToolCalls:
		return wire.ReasonMaxToolCalls
	}
	return ""
}

func (s *supervisor) escalate() time.Duration {
	late := time.Since(s.killAt)
	if late < 0 {
		return -late
	}
	err := s.tree.Kill()
	if err == nil || late < killPatience {
		return killInterval
	}
	if s.board.status().Stuck != err.Error() {
		s.board.update(func(st *Status) { st.Stuck = err.Error() })
	}
	return stuckInterval
}

func (s *supervisor) obey(c Command) *wire.Error {
	ending := !s.killAt.IsZero() || s.mainExited() || s.board.status().Exit != nil
	switch c.Op {
	case OpAllow:
		s.allowance = c.Allowance
		return nil
	case OpCount:
		s.board.update(func(st *Status) { st.Report = c.Report })
		return nil
	case OpSend, OpRelease:
		if s.input == nil {
			return wire.Errorf(wire.CodeInvalidState, "it does not converse")
		} else if c.Op == OpSend {
			return s.input.send(c.Number, c.Frame)
		}
		s.spool.release(c.Number)
		return nil
	case OpStop:
		s.board.update(func(st *Status) { st.StopNote = c.Note })
		s.stop(c.Reason, c.Timeout)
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
	if s.ranSince.IsZero() {
		return nil
	}
	if err := s.tree.Freeze(freezeTimeout); err != nil {
		return wire.Errorf(wire.CodeUnavailable, "%v", err)
	}
	s.exit.Runtime, s.ranSince = s.runtime(), time.Time{}
	s.board.update(func(st *Status) { st.enter(wire.StatePaused, reason, note) })
	return nil
}

func (s *supervisor) resume(note json.RawMessage) {
	if !s.ranSince.IsZero() {
		return
	}
	_ = s.tree.Thaw() // what we cannot signal, we did not freeze
	s.ranSince = time.Now()
	s.board.update(func(st *Status) { st.enter(wire.StateRunning, "", note) })
}

func (s *supervisor) stop(reason wire.Reason, timeout time.Duration) {
	s.board.update(func(st *Status) {
		if st.State != wire.StateStopping {
			st.enter(wire.StateStopping, reason, nil)
			st.StoppedAfter = new(st.Spooled)
		}
	})
	s.end(timeout)
}

func (st *Status) enter(state wire.State, reason wire.Reason, note json.RawMessage) {
	st.State, st.Reason = state, reason
	if note != nil {
		st.Note = note
	}
}

// end sends SIGTERM once, and sets when SIGKILL follows.
func (s *supervisor) end(timeout time.Duration) {
	if s.killAt.IsZero() && timeout > 0 {
		s.tree.Terminate()
	}
	if at := time.Now().Add(timeout); s.killAt.IsZero() || at.Before(s.killAt) {
		s.killAt = at
	}
}
