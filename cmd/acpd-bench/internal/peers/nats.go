//go:build linux

package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/lab"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
)

// With the default max_pending and write_deadline, a slow subscriber would be cut off.
const natsConfig = `
listen: "127.0.0.1:-1"
websocket { listen: "127.0.0.1:-1", no_tls: true, compression: false }
max_pending: 1GB
write_deadline: "2m"
ports_file_dir: %q
`

const natsConnect = `CONNECT {"verbose":false}` + "\r\n"

// nats is no supervisor, so the job runs beside it and prints straight to a
// connection, with a message for each line.
type nats struct {
	*lab.Process
	lab   *lab.Lab
	job   job
	ports struct{ NATS, WebSocket []string }
}

func findNATS(ctx context.Context, dir string) (contender, error) {
	program := locate(filepath.Join(dir, "usr/sbin/nats-server"))
	v, err := version(ctx, nil, program, "--version")
	return contender{nameNATS, v, func(ctx context.Context, l *lab.Lab, j job) (server, error) {
		return launchNATS(ctx, l, j, program)
	}}, err
}

func launchNATS(ctx context.Context, l *lab.Lab, j job, program string) (server, error) {
	config, err := l.Write("nats.conf", fmt.Sprintf(natsConfig, l.Path()))
	if err != nil {
		return nil, err
	}
	s := &nats{lab: l, job: j}
	if s.Process, err = l.Start(l.Command(nil, program, "-c", config)); err != nil {
		return nil, err
	}
	return s, s.Await(ctx, func() error {
		data, err := os.ReadFile(l.Path(fmt.Sprintf("%s_%d.ports", nameNATS, s.PID())))
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &s.ports); err != nil {
			return err
		} else if len(s.ports.NATS) == 0 || len(s.ports.WebSocket) == 0 {
			return errors.New("a listener is missing")
		}
		return nil
	})
}

func (s *nats) start(ctx context.Context) error {
	conn, err := lab.Dial(ctx, "tcp", strings.TrimPrefix(s.ports.NATS[0], "nats://"))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(conn, natsConnect); err != nil {
		return err
	}
	output, err := conn.(*net.TCPConn).File()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := s.lab.Command(nil, s.job.argv...)
	cmd.Stdout = output
	_, err = s.lab.Start(cmd)
	return err
}

func (*nats) frame(o workload.Output) workload.Output {
	o.Before, o.After = fmt.Sprintf("PUB l %d\r\n", workload.LineBytes), "\r\n"
	return o
}

func (s *nats) follow(ctx context.Context) (io.Reader, error) {
	socket, err := lab.DialSocket(ctx, "tcp", strings.TrimPrefix(s.ports.WebSocket[0], "ws://"), "/", nil)
	if err != nil {
		return nil, err
	}
	// The pong says that the subscription is in place.
	err = socket.Send([]byte(natsConnect + "SUB l 1\r\nPING\r\n"))
	for message := []byte(nil); err == nil && !bytes.Contains(message, []byte("PONG")); {
		message, err = socket.Next()
	}
	return socket, err
}
