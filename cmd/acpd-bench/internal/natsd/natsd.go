//go:build linux

// Package natsd runs nats-server in a lab, on loopback.
package natsd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/lab"
)

// The server picks a free port, and says which in a file.
const listen = `
listen: "127.0.0.1:-1"
ports_file_dir: %q
`

// A Server is a running nats-server.
type Server struct {
	*lab.Process
	URLs
}

// URLs are where a server listens. NATS has at least one.
type URLs struct{ NATS, WebSocket []string }

// Find returns the program, given the directory in which the peers are unpacked.
func Find(dir string) string { return lab.Locate(filepath.Join(dir, "usr/sbin/nats-server")) }

// Start starts the lab's one server, with settings added to its configuration.
func Start(ctx context.Context, l *lab.Lab, program, settings string) (*Server, error) {
	config, err := l.Write("nats.conf", fmt.Sprintf(listen, l.Path())+settings)
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.Process, err = l.Start(l.Command(nil, program, "-c", config)); err != nil {
		return nil, err
	}
	return s, s.Await(ctx, func() error {
		data, err := os.ReadFile(l.Path(fmt.Sprintf("%s_%d.ports", filepath.Base(program), s.PID())))
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &s.URLs); err != nil {
			return err
		} else if len(s.NATS) == 0 {
			return errors.New("it has no listener")
		}
		return nil
	})
}
