package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/logfile"
)

// tailLines is how many lines [Process.LogTail] returns at most.
const tailLines = 10

// A Process is one attempt of an agent, as its ConversationFunc sees it.
type Process struct {
	AgentID, Owner, Profile string
	Spec                    wire.Spec
	// Restarted says that the agent has had an earlier attempt.
	Restarted bool
	// Gone says that its shim had gone when this daemon took it over. All that is left to do is to store its end.
	Gone bool

	agent *Agent
	shim  *shimConn
	// mayBeginAgain says that it is Gone, and may never have had a shim. The same attempt then begins with another Process.
	mayBeginAgain bool
	// finalStatus is the exit record, once it has been read.
	finalStatus atomic.Pointer[shim.Status]
}

// A ProcessState is where a process stands.
type ProcessState struct {
	// LastLine is the last line of the spool that may be read.
	LastLine uint64
	// StoppedAfter is set once it is being stopped, or its main process has been killed, to what LastLine was then.
	StoppedAfter            *uint64
	Paused, Stopping, Ended bool
	// PausedByBudget says that no caller asked for the pause.
	PausedByBudget bool
}

// Changed receives a value whenever the state may have changed.
func (p *Process) Changed() <-chan struct{} { return p.shim.changed }

// State returns the state now.
func (p *Process) State() (state ProcessState, err error) {
	st, ended, err := p.latestStatus()
	if err != nil {
		return state, err
	}
	state = ProcessState{
		LastLine: st.Spooled, StoppedAfter: st.StoppedAfter,
		Paused: st.State == wire.StatePaused, Stopping: st.State == wire.StateStopping, Ended: ended,
	}
	state.PausedByBudget = state.Paused && st.Reason != wire.ReasonRequested
	if ended { // a shim that was killed has not told of its last frames
		state.LastLine, err = logfile.LastLine(p.spoolDir())
	}
	return state, err
}

// latestStatus returns the shim's latest status, which is its exit record once it has
// gone. It fails only for lack of descriptors to read that record, and then still
// returns the last status that the shim sent.
func (p *Process) latestStatus() (st shim.Status, ended bool, err error) {
	if final := p.finalStatus.Load(); final != nil {
		return *final, true, nil
	}
	ended = isClosed(p.shim.ended) && errors.Is(p.shim.link.Err(), shim.ErrGone)
	if ended {
		final, readErr := shim.ReadExitRecord(p.agent.dir(), p.shim.attempt)
		if readErr == nil {
			p.finalStatus.Store(&final)
			return final, true, nil
		}
		if osfile.OutOfDescriptors(readErr) {
			err = readErr
		}
	}
	st, _ = p.shim.link.Status()
	return st, ended, err
}

// status is latestStatus without its error. That is enough for a field which every
// status has, and for any field once [Process.State] has read the exit record.
func (p *Process) status() shim.Status {
	st, _, _ := p.latestStatus()
	return st
}

// AwaitStart waits for the outcome of the start, and reports whether the command ran.
func (p *Process) AwaitStart() bool {
	p.shim.awaitFirstStatus()
	st := p.status()
	if st.Main.PID == 0 {
		return false
	}
	// If it has exited already, nothing else would record that it ran before its end is recorded.
	_ = p.withAgentLock(func(a *Agent) error {
		if a.record.State == wire.StateStarting {
			a.recordStatusNow(st)
		}
		return nil
	})
	return true
}

// Root returns what to put before a path, to find the file that the agent would. A
// sandbox has a /tmp and a home of its own, and lacks most other folders.
func (p *Process) Root() string {
	if !p.Spec.Sandbox.IsOn() {
		return ""
	}
	return fmt.Sprintf("/proc/%d/root", p.status().Main.PID)
}

// Stopping reports whether a stop has been stored, which is before the shim hears of it.
func (p *Process) Stopping() bool { return p.agent.latest.Load().State == wire.StateStopping }

// Ending completes "it …" for a process that has ended, and says whether acpd ended it.
func (p *Process) Ending() (how string, stopped bool) {
	switch st := p.status(); {
	case p.agent.latest.Load().Attempt.FromBackup:
		return "was left behind when a backup was restored", true
	case p.Stopping():
		return fmt.Sprintf("was stopped (%s)", p.agent.latest.Load().Reason), true
	case st.State == wire.StateStopping:
		return fmt.Sprintf("was stopped (%s)", st.Reason), true
	case st.Exit == nil:
		return "was lost with its shim or the machine", false
	case st.Exit.Code != nil:
		return fmt.Sprintf("exited with code %d", *st.Exit.Code), false
	case st.Exit.Signal != "":
		return "was killed by " + st.Exit.Signal, false
	default:
		return fmt.Sprintf("could not be started (%s)", st.Exit.StartError), false
	}
}

// AwaitEnd returns once the end of a process that is ending has been recorded, or another has begun in its place.
func (p *Process) AwaitEnd(ctx context.Context) error {
	rev, err := p.agent.latest.Load().await(ctx, func(rev *revision) bool {
		replaced := p.mayBeginAgain && rev.State != wire.StateStarting
		return replaced || rev.attemptEnded(p.shim.attempt) || rev.stuck != ""
	})
	switch {
	case rev.provisional:
		return errProvisional
	case rev.stuck != "":
		return wire.Errorf(wire.CodeUnavailable, "%s is being stopped, but %s", rev.Name, rev.stuck)
	}
	return err
}

// withAgentLock calls action under the agent's lock, unless the end of this attempt has
// been recorded. If the command has been executed, it records that first.
func (p *Process) withAgentLock(action func(*Agent) error) error {
	a := p.agent
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shim != p.shim {
		return wire.Errorf(wire.CodeInvalidState, "it has just ended")
	}
	if st, ok := a.shim.link.Status(); ok && a.record.State == wire.StateStarting {
		a.recordStatusNow(st)
	}
	return action(a)
}

// postAndWait posts a command to the shim of this attempt, and waits for the answer with no lock held.
func (p *Process) postAndWait(c shim.Command) error {
	var command *postedCommand
	err := p.withAgentLock(func(a *Agent) error {
		command = a.post(c)
		return nil
	})
	if err != nil {
		return err
	}
	return command.wait()
}

// Send writes a frame to the agent, unless one with that number has been written.
// It returns invalid_state if the process has ended, and limit_exceeded if it does not read.
func (p *Process) Send(number uint64, frame json.RawMessage) error {
	if err := p.AwaitCounts(); err != nil {
		return err
	}
	return p.postAndWait(shim.Command{Op: shim.OpSend, Number: number, Frame: frame})
}

// AwaitCounts returns once the shim has the counts of the last report, so that [Process.State] shows any pause for them.
func (p *Process) AwaitCounts() error {
	p.agent.mu.Lock()
	command := p.shim.countCommand
	p.agent.mu.Unlock()
	return command.wait()
}

// A Report is what a process has spent since it started, and how far it is.
type Report = shim.Report

// Report stores the counts. If they use up a budget, the process is paused
// before it gets any frame that is sent after this.
func (p *Process) Report(report Report) error {
	return p.withAgentLock(func(a *Agent) error {
		if next, opts := a.record.withCounts(report); len(opts.charges) > 0 {
			if err := a.commit(next, opts); err != nil {
				return err
			}
			a.shim.unannounced = true
		}
		a.shim.report = &report
		wake(a.reconcileNeeded)
		a.postCounts()
		return nil
	})
}

// postCounts posts the counts of the conversation's last report. The caller holds mu.
func (a *Agent) postCounts() {
	r := a.shim.report
	a.shim.countCommand = a.post(shim.Command{Op: shim.OpCount, Report: Report{Tokens: r.Tokens, ToolCalls: r.ToolCalls, Cost: r.Cost}})
}

// Stop begins to stop the agent, unless that has begun. It does not wait, since
// the stop waits for the ConversationFunc.
func (p *Process) Stop(reason wire.Reason, detail string, timeout time.Duration) error {
	return unlessEnded(p.withAgentLock(func(a *Agent) error {
		a.recordPostponedStatus() // it comes first, and the caller, who holds a lock, must not wait for it
		if a.record.State != wire.StateRunning && a.record.State != wire.StatePaused {
			return nil
		}
		next := a.record.stopping(reason, new(wire.Duration(timeout)))
		next.Detail = detail
		_, _, err := a.beginStop(next, commitOptions{kind: events.Fact})
		return err
	}))
}

// CheckBudget returns limit_exceeded if the budget allows no more work. If it does
// again, because it has renewed, an agent that it had paused is resumed.
func (p *Process) CheckBudget(ctx context.Context) error {
	rev := p.agent.latest.Load()
	if err := p.agent.registry.budgets.check(rev.record); err != nil {
		return err
	} else if rev.State != wire.StatePaused || rev.Reason == wire.ReasonRequested {
		return nil
	}
	_, err := p.agent.Resume(ctx, wire.Limits{}, nil)
	return unlessEnded(err)
}

// HasTokenBudget reports whether max_tokens applies.
func (p *Process) HasTokenBudget() bool { return p.agent.latest.Load().Spec.Limits.MaxTokens > 0 }

// HasCostBudget reports whether a limit in dollars applies.
func (p *Process) HasCostBudget() bool {
	return p.agent.registry.budgets.standing(p.agent.latest.Load().record).limitsCost()
}

// SpecUnder returns the spec that the agent would have if it were restarted
// under profile now. With nil it is the spec that it has.
func (p *Process) SpecUnder(profile *config.Profile) wire.Spec {
	if profile == nil || profile.Spec.Protocol != wire.ProtocolACP {
		return p.Spec
	}
	return p.agent.latest.Load().specUnder(profile)
}

// LogTail returns the last lines of the agent's log, shortened.
func (p *Process) LogTail() (lines []string) {
	last, _ := logfile.LastLine(p.agent.dir()) // it only helps to explain another failure
	_ = logfile.NewCursor(p.agent.dir(), last-min(last, tailLines)).Read(last, func(line *logfile.Line) bool {
		if len(line.Text) > 0 {
			lines = append(lines, fmt.Sprintf("%.300s", line.Text))
		}
		return true
	})
	return lines
}
