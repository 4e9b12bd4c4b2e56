package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/logfile"
)

const (
	// toolGrace is the time between SIGTERM and SIGKILL for a cancelled tool.
	toolGrace = time.Second
	tailLines = 10
)

// A Converser is given each run of an agent that speaks the Agent Client
// Protocol, when it starts and again by every later daemon. It is called under
// the agent's lock, so it must leave all use of the process to the function
// that it returns. The run's end is recorded once that has returned, which it
// must when the process has ended or ctx does.
type Converser func(*Process) func(ctx context.Context)

// A Process is one run of an agent, as its Converser sees it.
type Process struct {
	AgentID, Owner, Profile string
	Spec                    wire.Spec

	agent *Agent
	shim  *attachment
	run   int
	// record is the exit record, once it has been read.
	record atomic.Pointer[shim.Status]
}

// converse hands the current run to the Converser, if it is for one. The caller holds mu.
func (a *Agent) converse() {
	r, at, reg := a.record, a.shim, a.registry
	if r.Spec.Protocol != wire.ProtocolACP {
		return
	}
	at.conversed = make(chan struct{})
	converse := reg.options.Converse(&Process{
		AgentID: r.ID, Owner: r.Owner, Profile: r.Profile, Spec: r.Spec, agent: a, shim: at, run: r.Run.Number,
	})
	reg.spawn(func() {
		defer close(at.conversed)
		converse(reg.closing)
	})
}

// awaitConverser waits until all that an ended run said has been stored. On a
// full disk that takes until there is room, so callers are shown the ending meanwhile.
func (a *Agent) awaitConverser(at *attachment) {
	for at.conversed != nil {
		select {
		case <-at.conversed:
			return
		case <-a.registry.closing.Done():
			return
		case <-time.After(retryInterval):
		}
		if a.registry.journal.Health() == nil {
			continue
		}
		a.mu.Lock()
		if st, err := shim.ReadRecord(a.dir(), a.record.Run.Number); err == nil && !a.view.Load().provisional {
			a.show(view{record: a.record.afterExit(*st.Exit), provisional: true})
		}
		a.mu.Unlock()
	}
}

// A ProcessState is where a process stands.
type ProcessState struct {
	// Frames is the last line of the spool that may be read.
	Frames uint64
	// StoppedAfter is set once it is being stopped, to what Frames was then.
	StoppedAfter            *uint64
	Paused, Stopping, Ended bool
}

// Changed is poked whenever the state may have changed.
func (p *Process) Changed() <-chan struct{} { return p.shim.news }

// State returns the state now.
func (p *Process) State() (state ProcessState, err error) {
	st, ended, err := p.look()
	if err != nil {
		return state, err
	}
	state = ProcessState{
		Frames: st.Spooled, StoppedAfter: st.StoppedAfter,
		Paused: st.State == wire.StatePaused, Stopping: st.State == wire.StateStopping, Ended: ended,
	}
	if ended { // a shim that was killed has not told of its last frames
		state.Frames, err = logfile.LastLine(p.spoolDir())
	}
	return state, err
}

// look returns the shim's latest status, which is its record once it has gone.
// With an error, there may be a record that is later still.
func (p *Process) look() (st shim.Status, ended bool, starved error) {
	if record := p.record.Load(); record != nil {
		return *record, true, nil
	}
	select {
	case <-p.shim.ended:
		ended = errors.Is(p.shim.err, shim.ErrGone)
	default:
	}
	if ended {
		if st, err := shim.ReadRecord(p.agent.dir(), p.run); err == nil {
			p.record.Store(&st)
			return st, true, nil
		} else if osfile.Starved(err) {
			starved = err
		}
	}
	st, _ = p.shim.link.Status()
	return st, ended, starved
}

// status is look for what any status tells, or [Process.State] has already read.
func (p *Process) status() shim.Status {
	st, _, _ := p.look()
	return st
}

// Started waits for the outcome of the start, and reports whether the command ran.
func (p *Process) Started() bool {
	select {
	case <-p.shim.greeted:
	case <-p.shim.ended:
	}
	return p.status().Main.PID != 0
}

// Stopping reports whether a stop has been stored, which is before the shim hears of it.
func (p *Process) Stopping() bool { return p.agent.view.Load().State == wire.StateStopping }

// Ending completes "it …" for a process that has ended, and says whether acpd ended it.
func (p *Process) Ending() (how string, stopped bool) {
	switch st := p.status(); {
	case p.agent.view.Load().Run.Disowned:
		return "was left behind when a backup was restored", true
	case p.Stopping():
		return fmt.Sprintf("was stopped (%s)", p.agent.view.Load().Reason), true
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

// AwaitEnd returns once the end of a process that is ending has been recorded.
func (p *Process) AwaitEnd(ctx context.Context) error {
	v, err := p.agent.view.Load().await(ctx, func(v *view) bool { return v.over(p.run) || v.stuck != "" })
	switch {
	case v.provisional:
		return errProvisional
	case v.stuck != "":
		return wire.Errorf(wire.CodeUnavailable, "%s is being stopped, but %s", v.Name, v.stuck)
	}
	return err
}

// do runs an action under the agent's lock, with the record up to date with the shim.
func (p *Process) do(action func(*Agent) error) error {
	a := p.agent
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shim != p.shim {
		return wire.Errorf(wire.CodeInvalidState, "it has just ended")
	} else if st, ok := a.shim.link.Status(); ok && a.record.State == wire.StateStarting {
		a.follow(st)
	}
	return action(a)
}

// Send writes a frame to the agent, unless one with that number has been written.
// It returns invalid_state if the process has ended, and limit_exceeded if it does not read.
func (p *Process) Send(number uint64, frame json.RawMessage) error {
	return p.do(func(a *Agent) error { return a.tell(shim.Command{Op: shim.OpSend, Number: number, Frame: frame}) })
}

// A Report is what a process has spent since it started, and how far it is.
type Report = shim.Report

// Report stores the counts. If they use up a budget, the process is paused
// before it gets any frame that is sent after this.
func (p *Process) Report(report Report) error {
	return p.do(func(a *Agent) error {
		if next, s := a.record.count(report); s.budget != nil {
			if err := a.commit(next, s); err != nil {
				return err
			}
			a.shim.unannounced = true
		}
		a.shim.report = &report
		poke(a.stale)
		return unlessEnded(a.tell(shim.Command{Op: shim.OpCount, Report: Report{Tokens: report.Tokens, ToolCalls: report.ToolCalls}}))
	})
}

func unlessEnded(err error) error {
	if wire.CodeOf(err) == wire.CodeInvalidState {
		return nil
	}
	return err
}

// Stop begins to stop the agent, unless that has begun. It does not wait, since
// the stop waits for the Converser.
func (p *Process) Stop(reason wire.Reason, detail string, timeout time.Duration) error {
	return unlessEnded(p.do(func(a *Agent) error {
		if a.record.State != wire.StateRunning && a.record.State != wire.StatePaused {
			return nil
		}
		next := a.record.stopping(reason, new(wire.Duration(timeout)))
		next.Detail = detail
		_, err := a.beginStop(next, step{kind: events.Fact})
		return err
	}))
}

// Admit returns limit_exceeded if the budget allows no more work. If it does
// again, because it has renewed, an agent that it had paused is resumed.
func (p *Process) Admit(ctx context.Context) error {
	v := p.agent.view.Load()
	if err := p.agent.registry.budgets.check(v.record); err != nil {
		return err
	} else if v.State != wire.StatePaused || v.Reason == wire.ReasonRequested {
		return nil
	}
	_, err := p.agent.Resume(ctx, wire.Limits{}, nil)
	return unlessEnded(err)
}

// HasTokenBudget reports whether max_tokens applies.
func (p *Process) HasTokenBudget() bool { return p.agent.view.Load().Spec.Limits.MaxTokens > 0 }

// SpecUnder returns the spec that the agent would have if it were restarted
// under profile now. With nil it is the spec that it has.
func (p *Process) SpecUnder(profile *config.Profile) wire.Spec {
	if profile == nil || profile.Spec.Protocol != wire.ProtocolACP {
		return p.Spec
	}
	return config.WithDefaults(config.Merge(profile.Spec, p.agent.view.Load().Overrides))
}

// Now returns the time on the clock of [Process.EndSessionsSince].
func (p *Process) Now() uint64 { return proctree.Now() }

// EndSessionsSince ends the processes that the agent has started since then in
// sessions of their own, which is how agents run their tools. It fails only for
// lack of descriptors, when it is worth trying again.
func (p *Process) EndSessionsSince(since uint64) error {
	st := p.status()
	if err := (proctree.Tree{Root: st.Shim}).EndSessionsSince(since, st.Main, toolGrace); err != nil {
		p.agent.registry.options.Log.Error("cannot end a cancelled tool", "agent_id", p.AgentID, "error", err)
		if osfile.Starved(err) {
			return err
		}
	}
	return nil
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
