package agents

import (
	"errors"
	"io/fs"
	"syscall"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/events/logfile"
)

const (
	// orphanTimeout bounds the effort to end the processes that a dead shim left behind.
	orphanTimeout = 2 * time.Second
	// linesAfterBackup is how many lines an attempt is assumed to have logged
	// since a backup was taken, because the backup cannot say.
	linesAfterBackup = 10_000_000
)

// cleanUpLostAttempt ends what is left of an attempt that has no exit record, and
// returns what is known of it. If its shim never told of an exit, the Exit has
// neither a code nor a signal. It fails only in ways that call for another try.
//
// If readers may have seen more lines than can be found, reservedLine is the
// highest that they may have seen. Otherwise it is 0.
func (a *Agent) cleanUpLostAttempt(conn *shimConn, r *record, why error) (st shim.Status, reservedLine uint64, err error) {
	st = shim.Status{State: r.State, Reason: r.Reason, Main: r.Attempt.Main, PauseAudit: r.Attempt.PauseAudit}
	if isClosed(conn.firstStatus) {
		st, _ = conn.link.Status()
	}
	sameBoot := r.Attempt.Boot == a.registry.boot
	if st.Exit == nil {
		a.registry.options.Log.Warn("an agent is lost", "agent_id", a.id, "name", r.Name, "cause", why)
		if sameBoot {
			if err := a.killOrphans(st, r); err != nil {
				return st, 0, err
			}
		}
		st.Exit = &shim.Exit{At: time.Now().UTC()}
		if r.hasProcesses() {
			st.Exit.Runtime = r.estimateRuntime()
		}
	}
	if sameBoot {
		if err := a.flushLostLog(conn); err != nil {
			return st, 0, err
		}
	}
	last, err := logfile.LastLine(a.dir())
	if osfile.OutOfDescriptors(err) { // readers will be told of any other failure
		return st, 0, err
	}
	count, err := shim.ReadLineCount(a.dir())
	if osfile.OutOfDescriptors(err) {
		return st, 0, err
	}
	st.Line = max(st.Line, last, count.Last)
	lastKnown := max(st.Line, r.Line)
	switch {
	case err == nil && sameBoot:
		return st, 0, nil // the count is exact
	case r.Attempt.FromBackup:
		return st, lastKnown + linesAfterBackup, nil
	default:
		return st, max(count.Reserved, lastKnown+shim.ReservedLines), nil
	}
}

// killOrphans logs any failure, but returns only a lack of descriptors, after which it is worth trying again.
func (a *Agent) killOrphans(st shim.Status, r *record) error {
	err := proctree.KillOrphans(st.Main, r.identityEnv(), orphanTimeout)
	if err != nil {
		a.registry.options.Log.Error("cannot end a lost agent", "agent_id", a.id, "error", err)
	}
	if osfile.OutOfDescriptors(err) {
		return err
	}
	return nil
}

// flushLostLog does what the shim would have done before it exited, so that a power cut takes no
// line of a process that has ended. It returns only a failure that may pass.
func (a *Agent) flushLostLog(conn *shimConn) error {
	err := logfile.Flush(a.dir(), conn.logFlushFailed)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if osfile.OutOfDescriptors(err) {
		return err
	}
	a.registry.options.Log.Error("cannot flush the log of a lost agent", "agent_id", a.id, "error", err)
	if !errors.Is(err, syscall.EIO) {
		return nil // on a full disk, the agent must end before it can be removed
	}
	conn.logFlushFailed = true
	return err
}

// reserveLines keeps the next attempt from using the line numbers up to through.
// The commit that ends this attempt stores that. The caller holds mu.
func (a *Agent) reserveLines(through uint64) {
	next := new(*a.record)
	next.ReservedLine = through
	a.record = next
	a.registry.journal.Feed(a.id).ReserveLines(through)
}

// The variables by which an agent's processes are recognised once their shim has died.
const (
	idVariable = "ACPD_AGENT_ID"
	// restoreVariable tells the processes of a restored agent from those of the
	// original, which have the same id and may be on the same machine.
	restoreVariable = "ACPD_RESTORE_ID"
)

// identityEnv returns those variables. An empty value stands for one that the processes do not have.
func (r *record) identityEnv() map[string]string {
	return map[string]string{idVariable: r.ID, restoreVariable: r.RestoreID}
}
