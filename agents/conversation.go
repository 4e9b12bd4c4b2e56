package agents

import (
	"context"
	"errors"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/config/wire"
)

// A ConversationFunc is given each attempt of an agent that speaks the Agent Client
// Protocol, when it starts and again by every later daemon. It is called under
// the agent's lock, so it must leave all use of the process to the function
// that it returns. The attempt's end is recorded once that has returned, which it
// must when the process has ended or ctx does.
//
// The daemon gives the registry turns.Service.Converse for this.
type ConversationFunc func(*Process) func(ctx context.Context)

// startConversation hands the current attempt to the ConversationFunc, if the
// agent speaks the Agent Client Protocol. The caller holds mu.
func (a *Agent) startConversation() {
	r := a.record
	if r.Spec.Protocol != wire.ProtocolACP {
		return
	}
	reg := a.registry
	conn := a.shim
	conn.conversationDone = make(chan struct{})
	gone := conn.adopted && isClosed(conn.ended) && errors.Is(conn.link.Err(), shim.ErrGone)
	converse := reg.options.Converse(&Process{
		AgentID: r.ID, Owner: r.Owner, Profile: r.Profile, Spec: r.Spec, Restarted: conn.attempt > 1, Gone: gone,
		agent: a, shim: conn, mayBeginAgain: gone && r.State == wire.StateStarting && !isClosed(conn.firstStatus),
	})
	reg.inBackground(func() {
		defer close(conn.conversationDone)
		converse(reg.closing)
	})
}

// awaitConversation waits until all that an ended attempt said has been stored. On a
// full disk that takes until there is room, so callers are shown the ending meanwhile.
func (a *Agent) awaitConversation(conn *shimConn) {
	if conn.conversationDone == nil {
		return
	}
	for {
		select {
		case <-conn.conversationDone:
			return
		case <-a.registry.closing.Done():
			return
		case <-time.After(retryInterval):
		}
		if a.registry.journal.Health() == nil {
			continue
		}
		st, err := shim.ReadExitRecord(a.dir(), conn.attempt)
		if err != nil {
			continue
		}
		a.mu.Lock()
		if !a.latest.Load().provisional {
			a.publish(revision{record: a.record.afterExit(*st.Exit), provisional: true})
		}
		a.mu.Unlock()
	}
}
