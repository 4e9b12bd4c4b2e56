//go:build linux

package soak

import (
	"context"
	"fmt"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/config/wire"
)

const (
	turnsInSession = 2
	// sessionInterval is the least time between the resident's sessions.
	sessionInterval = 250 * time.Millisecond
)

// profiles has two agents with gateways. A visitor serves one session, and the resident serves
// all of its own in one process, whose shim and gateway must therefore last the whole soak.
func profiles(dir string) string {
	agent := fakeagent.Agent{Dir: dir, Resume: true, Close: true}
	return "profiles:\n" + agent.Profile("visitor", gateway.Metered, "process: session") + agent.Profile("resident", gateway.Metered)
}

// converse has a new session with a profile, and returns the agent that served it.
func converse(conn *acpd.Conn, profile string) (agent wire.AgentRef, err error) {
	var run wire.Run
	for range turnsInSession {
		run, err = gateway.Turn(conn, profile, run.SessionID)
		if err != nil {
			return agent, err
		}
	}
	return wire.AgentRef{AgentID: run.AgentID}, nil
}

func visit(conn *acpd.Conn) (wire.AgentRef, error) { return converse(conn, "visitor") }

// A resident is the agent that converses from the start of a soak to its end.
type resident struct {
	wire.AgentRef
	processes gateway.Processes
}

func startResident(d *acpd.Daemon) (r resident, err error) {
	r.AgentRef, err = converse(d.Conn, "resident")
	if err != nil {
		return r, err
	}
	// No other agent has a gateway yet.
	r.processes, err = gateway.Find(d)
	return r, err
}

// keepBusy has one session after another with the resident.
func (r resident) keepBusy(ctx context.Context, d *acpd.Daemon, length time.Duration) error {
	conn, err := d.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	pace := time.Tick(sessionInterval)
	for began := time.Now(); time.Since(began) < length; <-pace {
		agent, err := converse(conn, "resident")
		if err != nil {
			return err
		} else if agent != r.AgentRef {
			return fmt.Errorf("agent %s has taken its place", agent.AgentID)
		}
	}
	return nil
}
