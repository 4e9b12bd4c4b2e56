package agents

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acpd/acpd/agents/internal/gateway/calllog"
	"github.com/acpd/acpd/agents/internal/gateway/control"
	"github.com/acpd/acpd/agents/internal/shim"
)

// A shimConn is the daemon's link to the shim of one attempt, and what it remembers about that link.
type shimConn struct {
	link    *shim.Link
	attempt int
	calls   *calllog.Reader
	// firstStatus closes when the shim's first status has arrived.
	firstStatus chan struct{}
	// ended closes when the link has ended, and [shim.Link.Err] then says why.
	ended chan struct{}
	// changed wakes the agent's conversation after each status, and at the end.
	changed chan struct{}
	// conversationDone closes when the conversation has returned. It is nil for a plain agent.
	conversationDone chan struct{}
	adopted          bool     // an earlier daemon started the shim
	warnings         []string // from building the launch
	// logFlushFailed is about the log of a shim that has died. It is used only while the agent is busy.
	logFlushFailed bool

	// The rest is guarded by the agent's lock.
	allowance     *shim.Allowance // as last posted
	share         *control.Amount // as last posted
	releasedCalls uint64          // as last posted
	deadline      time.Time       // of the last stop posted
	redials       int             // of the link, when allowance and deadline were posted
	reportedAt    time.Time       // when the last ProgressUpdate was stored
	report        *shim.Report    // the conversation's, in place of the shim's
	unannounced   bool            // counts are stored that no ProgressUpdate has carried
	postponed     *shim.Status    // see postponeStatus
	// These are the last commands of their kinds.
	allowCommand, shareCommand, countCommand *postedCommand
}

func (conn *shimConn) awaitFirstStatus() {
	select {
	case <-conn.firstStatus:
	case <-conn.ended:
	}
}

// listenToShim begins to receive a shim's statuses. It takes no lock, so the log
// flows to subscribers whatever else is being done to the agent.
func (a *Agent) listenToShim(link *shim.Link, attempt int) *shimConn {
	reg := a.registry
	conn := &shimConn{
		link: link, attempt: attempt, calls: a.newCallReader(attempt),
		firstStatus: make(chan struct{}), ended: make(chan struct{}), changed: make(chan struct{}, 1),
	}
	feed := reg.journal.Feed(a.id)
	stopWatchingClose := context.AfterFunc(reg.closing, link.Close)
	reg.inBackground(func() {
		link.Receive(func(st shim.Status) {
			feed.Advance(st.Line)
			if !isClosed(conn.firstStatus) {
				close(conn.firstStatus)
			}
			wake(a.reconcileNeeded)
			wake(conn.changed)
		})
		stopWatchingClose()
		link.Close()
		if errors.Is(link.Err(), shim.ErrGone) {
			a.awaitGatewayExit(conn)
		}
		close(conn.ended)
		wake(conn.changed)
	})
	return conn
}

// watchShim starts the goroutine that keeps the record and the shim reconciled,
// and then records the end of the attempt.
func (a *Agent) watchShim(conn *shimConn) {
	a.registry.inBackground(func() {
		var alarm <-chan time.Time
		for {
			select {
			case <-a.reconcileNeeded:
			case <-alarm:
			case <-conn.ended:
				a.awaitConversation(conn)
				a.handleLinkEnd(conn)
				return
			}
			err := a.takeReportedCalls(conn)
			a.mu.Lock()
			due := a.reconcile()
			a.mu.Unlock()
			if err != nil {
				due = time.Now().Add(retryInterval)
			}
			alarm = nil
			if !due.IsZero() {
				alarm = time.After(time.Until(due))
			}
		}
	})
}

// handleLinkEnd deals with the end of the link to the shim.
func (a *Agent) handleLinkEnd(conn *shimConn) {
	err := conn.link.Err()
	switch {
	case a.registry.closing.Err() != nil:
		// The shim carries on, for the next daemon to adopt.
	case errors.Is(err, shim.ErrStartHung):
		a.mu.Lock()
		defer a.mu.Unlock()
		a.failStart(fmt.Sprintf("its command did not begin to run within %v: check the file systems that hold it and its working directory", shim.SpawnTimeout))
	case errors.Is(err, shim.ErrGone):
		a.recordExit(conn)
	default:
		// The processes may well be alive, so the record stands and calls fail.
		a.registry.options.Log.Error("cannot follow an agent's shim", "agent_id", a.id, "error", err)
	}
}
