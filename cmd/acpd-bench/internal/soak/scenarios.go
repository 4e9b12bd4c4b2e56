//go:build linux

package soak

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

const printedLines = 100

// A scenario is a kind of agent, what its caller does with it, and how it must end.
type scenario struct {
	title string
	begin func(*acpd.Conn) (wire.AgentRef, error)
	then  func(*acpd.Conn, wire.AgentRef) error
	end   wire.State
}

var scenarios = []scenario{
	{"exits", start(acpd.Command("true")), nil, wire.StateCompleted},
	{"prints", start(acpd.Command("seq", strconv.Itoa(printedLines))), readLog, wire.StateCompleted},
	{"reports", start(acpd.Command("echo", `{"acpd": {"progress": 1, "tokens_used": 10}}`)), nil, wire.StateCompleted},
	{"fails", start(acpd.Command("sh", "-c", "echo ERROR no >&2; exit 3")), nil, wire.StateFailed},
	{"is stopped", start(acpd.Command(acpd.Idle...)), stop, wire.StateStopped},
	{"leaves a child", start(acpd.Command("sh", "-c", "sleep 60 & exit")), nil, wire.StateCompleted},
	{"fails again", start(restarted(acpd.Command("false"))), nil, wire.StateFailed},
	{"converses", visit, stop, wire.StateStopped},
}

func start(p wire.StartParams) func(*acpd.Conn) (wire.AgentRef, error) {
	return func(conn *acpd.Conn) (wire.AgentRef, error) { return acpd.Call[wire.AgentRef](conn, "start", p) }
}

func restarted(p wire.StartParams) wire.StartParams {
	p.Restart, p.MaxRestarts = wire.RestartOnFailure, new(1)
	return p
}

func (l scenario) live(ctx context.Context, d *acpd.Daemon) error {
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	conn, err := d.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	agent, err := l.begin(conn)
	if err == nil && l.then != nil {
		err = l.then(conn, agent)
	}
	if err != nil {
		return err
	}
	status, err := acpd.Call[wire.Status](conn, "wait", agent)
	if err == nil && status.State != l.end {
		return fmt.Errorf("it is %s, not %s", status.State, l.end)
	}
	return err
}

func stop(conn *acpd.Conn, agent wire.AgentRef) error {
	_, err := acpd.Call[wire.Empty](conn, "stop", agent)
	return err
}

func readLog(conn *acpd.Conn, agent wire.AgentRef) error {
	if err := conn.FollowLines(agent.AgentID, 0); err != nil {
		return err
	}
	lines := 0
	for ended := false; !ended; {
		frame, err := conn.Next()
		if err != nil {
			return err
		}
		lines += bytes.Count(frame, []byte(`"LogLine"`))
		ended = bytes.Contains(frame, []byte(`"End"`))
	}
	if lines != printedLines {
		return fmt.Errorf("%d of its %d lines came", lines, printedLines)
	}
	return nil
}
