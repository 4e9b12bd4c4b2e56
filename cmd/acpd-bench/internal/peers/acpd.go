//go:build linux

package peers

import (
	"context"
	"io"
	"os/exec"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

type acpdServer struct {
	unframed
	*acpd.Daemon
	job    job
	agents []wire.Status
}

func findAcpd(ctx context.Context, binary string) (contender, error) {
	v, err := testbed.Version(ctx, nil, binary, "--version")
	return contender{nameAcpd, v, func(ctx context.Context, bed *testbed.Testbed, j job) (server, error) {
		d, err := acpd.Start(ctx, bed, binary, "")
		return &acpdServer{Daemon: d, job: j}, err
	}}, err
}

func (s *acpdServer) start(context.Context) (err error) {
	s.agents, err = s.Conn.StartMany(acpd.Command(s.job.argv...), s.job.copies)
	return err
}

func (s *acpdServer) stop() error {
	_, err := acpd.Batch[wire.Empty](s.Conn, "stop", acpd.Refs(s.agents))
	return err
}

func (s *acpdServer) children() (pids []int) {
	for _, a := range s.agents {
		if a.PID != nil {
			pids = append(pids, *a.PID)
		}
	}
	return pids
}

func (s *acpdServer) helpers() []int { return testbed.Children(s.PID()) }

func (s *acpdServer) inspect(calls int) error {
	request := acpd.Request("inspect", wire.AgentRef{AgentID: s.agents[0].AgentID})
	for range calls {
		if _, err := s.Conn.Scan(request, `"state":"running"`); err != nil {
			return err
		}
	}
	return nil
}

func (s *acpdServer) status() (*exec.Cmd, string) {
	return s.Command("inspect", s.agents[0].AgentID), "running"
}

func (s *acpdServer) awaitCapture(ctx context.Context, lines int) error {
	return s.Conn.AwaitLine(ctx, s.agents[0].AgentID, lines)
}

func (s *acpdServer) follow(ctx context.Context) (io.Reader, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	if s.job.eventPerLine {
		return conn, conn.FollowLines(s.agents[0].AgentID, 0)
	}
	return conn, conn.Follow(s.agents[0].AgentID, 0)
}

func (s *acpdServer) dial(ctx context.Context) (*acpd.Conn, error) {
	if !s.job.overTCP {
		return s.Dial(ctx)
	}
	address, err := s.TCP()
	if err != nil {
		return nil, err
	}
	return address.Dial(ctx, s.Token)
}
