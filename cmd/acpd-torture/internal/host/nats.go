//go:build linux

package host

import (
	"context"
	"errors"
	"net"
	"regexp"
)

// A NATS is a nats-server whose configuration has it pick a port on loopback, across all its restarts.
type NATS struct{ Daemon }

var natsBanner = regexp.MustCompile(`Listening for client connections on (127\.0\.0\.1:\d+)`)

// Launch starts a process, when the one before has gone.
func (n *NATS) Launch() (*Process, error) {
	return n.launch([]string{n.Binary, "--config", n.ConfigFile}, natsBanner)
}

// Dial connects to the server, and fails at once while none serves.
func (n *NATS) Dial(ctx context.Context) (net.Conn, error) {
	conn, err := n.dial(ctx, "tcp")
	if conn == nil && err == nil {
		return nil, errors.New("NATS is down")
	}
	return conn, err
}
