package agents

import (
	"errors"
	"slices"
	"time"

	"github.com/acpd/acpd/agents/internal/gateway/calllog"
	"github.com/acpd/acpd/agents/internal/launch"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

const (
	// callBatch is how many entries of a call log are taken in with one commit.
	callBatch = 1024
	// releaseLines is how many are taken in before the gateway is told that it may drop them.
	releaseLines = 256
	// gatewayExitTimeout bounds the wait for a gateway whose shim has gone. It gives its calls two seconds.
	gatewayExitTimeout = 5 * time.Second
	gatewayExitPoll    = 10 * time.Millisecond
)

func (a *Agent) newCallReader(attempt int) *calllog.Reader {
	return &calllog.Reader{Dir: calllog.Dir(a.dir(), attempt)}
}

// takeReportedCalls takes in the calls that have ended by the shim's latest status. It takes mu only to commit.
func (a *Agent) takeReportedCalls(conn *shimConn) error {
	st, _ := conn.link.Status()
	if err := a.takeCalls(conn, st.Gateway.Line); err != nil {
		return err
	}
	if r := a.latest.Load().record; r.hasGateway() && r.Spec.Protocol != wire.ProtocolACP {
		a.releaseCalls(conn, r.Attempt.CallLine) // a conversation says for itself when it has done with them
	}
	return nil
}

// takeCalls takes in an attempt's call log, at least up to a line.
func (a *Agent) takeCalls(conn *shimConn, through uint64) error {
	for a.latest.Load().Attempt.CallLine < through {
		more, err := a.takeCallBatch(conn, false, events.Ordinary)
		if !more || err != nil {
			return err
		}
	}
	return nil
}

// awaitGatewayExit waits until nothing more can be added to the call log of an attempt whose shim has gone.
// Were it read sooner, a call in flight could be charged an estimate, and then again when the gateway records it.
func (a *Agent) awaitGatewayExit(conn *shimConn) {
	deadline := time.Now().Add(gatewayExitTimeout)
	for calllog.HasWriter(conn.calls.Dir) && time.Now().Before(deadline) && a.registry.closing.Err() == nil {
		time.Sleep(gatewayExitPoll)
	}
}

// takeLastCalls takes in all that is left of the call log of an attempt whose shim has
// gone, with an estimate for each call that was cut off. It fails only in ways that call for another try.
func (a *Agent) takeLastCalls(conn *shimConn) error {
	for more := a.latest.Load().hasGateway(); more; {
		var err error
		more, err = a.takeCallBatch(conn, true, events.Fact)
		if osfile.OutOfDescriptors(err) || errors.Is(err, calllog.ErrNotFlushed) {
			return err
		} else if err != nil && a.registry.closing.Err() == nil {
			a.registry.options.Log.Error("cannot count an agent's last model calls", "agent_id", a.id, "error", err)
		}
	}
	return nil
}

// takeCallBatch commits the next entries of the call log together with the new place
// in it, so that each is counted once. It reports whether there may be more.
func (a *Agent) takeCallBatch(conn *shimConn, attemptEnded bool, kind events.Kind) (more bool, err error) {
	entries, err := conn.calls.Read(a.latest.Load().Attempt.CallLine, attemptEnded, callBatch)
	if len(entries) == 0 || err != nil {
		return false, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shim != conn {
		return false, nil
	}
	if st, ok := conn.link.Status(); ok {
		a.recordRunning(st) // that comes before its first call
	}
	next, charges := a.record.withCalls(entries)
	if next.Attempt.CallLine == a.record.Attempt.CallLine {
		return true, nil // the conversation has taken them in meanwhile
	}
	if err := a.commit(next, commitOptions{kind: kind, charges: charges, refusals: a.record.refusalRecords(entries)}); err != nil {
		return false, err
	}
	if len(charges) > 0 {
		conn.unannounced = true
		wake(a.reconcileNeeded)
	}
	return true, nil
}

// withCalls returns a copy of r with the entries of its call log that are new, and their charges.
func (r *record) withCalls(entries []calllog.Entry) (next *record, charges []charge) {
	next = new(*r)
	for _, e := range entries {
		if e.Line <= next.Attempt.CallLine {
			continue
		}
		next.Attempt.CallLine = e.Line
		if e.Refusal != nil {
			next.noteRefusedHost(e.Refusal.Host)
		}
		if e.Ended {
			more := next.count(spending{Tokens: e.Spent.Tokens, Cost: e.Spent.Cost})
			// A clock that has been set back must not leave a period that begins in the future.
			at := e.StartedAt
			if now := time.Now().UTC(); at.After(now) {
				at = now
			}
			charges = append(charges, charge{spending: more, at: at, call: &e.Call})
		}
	}
	return next, charges
}

// releaseCalls lets a gateway drop its log up to a line whose effects are stored.
func (a *Agent) releaseCalls(conn *shimConn, through uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shim != conn || through < conn.releasedCalls+releaseLines || a.unstored.Load() > 0 {
		return
	}
	conn.releasedCalls = through
	a.post(shim.Command{Op: shim.OpReleaseCalls, Number: through}) // if that fails, the next release covers these too
}

// A CallEntry is the start or the end of a model call, or a host's refusal.
type CallEntry = calllog.Entry

// HasGateway reports whether the process has a gateway, and so a call log.
func (p *Process) HasGateway() bool { return launch.HasGateway(p.Spec) }

// Attempt returns the number of the process's attempt.
func (p *Process) Attempt() int { return p.shim.attempt }

// CountedCallLine returns the last line of the process's call log that is in the agent's budgets.
func (p *Process) CountedCallLine() uint64 { return p.agent.latest.Load().Attempt.CallLine }

// Calls returns the next entries of the process's call log after a line, and whether
// there may be more. It has the agent's budgets charged for them first.
//
// A gateway records a call's end before the agent has the whole reply. So the log
// has the calls behind every frame that [Process.State] has told of by now.
func (p *Process) Calls(after uint64, ended bool) (entries []CallEntry, more bool, err error) {
	entries, err = p.shim.calls.Read(after, ended, callBatch)
	if len(entries) == 0 || err != nil {
		return nil, false, err
	}
	if ended {
		return entries, true, p.agent.takeLastCalls(p.shim)
	}
	if slices.ContainsFunc(entries, func(e CallEntry) bool { return e.Ended || e.Refusal != nil }) {
		err = p.agent.takeCalls(p.shim, entries[len(entries)-1].Line)
	}
	return entries, len(entries) == callBatch, err
}

// ReleaseCalls lets the gateway drop its log up to a line whose effects are stored.
func (p *Process) ReleaseCalls(through uint64) {
	p.agent.releaseCalls(p.shim, min(through, p.CountedCallLine()))
}

// RefuseHeldCalls keeps the requests that the gateway holds now from ever being sent.
func (p *Process) RefuseHeldCalls() {
	// A shim that cannot be told must not keep a run from ending, and the budget still holds.
	_ = p.postAndWait(shim.Command{Op: shim.OpRefuseHeld})
}
