package daemon_test

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/daemon"
	"github.com/acpd/acpd/rpc/client"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// It is not parallel, since it counts the goroutines of the whole process.
func TestShutdownLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dir := t.TempDir()
	serving, shutDown := context.WithCancel(ctx)
	defer shutDown()
	ready, finished := make(chan struct{}), make(chan error, 1)
	go func() {
		finished <- daemon.Run(serving, daemon.Options{
			Load: func() (*config.Config, error) {
				return &config.Config{
					Listen: "127.0.0.1:0", DataDir: dir, MaxAgents: 10, LogMaxSize: 1 << 20, Retention: time.Hour, StopAgentsOnExit: true,
				}, nil
			},
			Stderr: io.Discard,
			Stdout: writerFunc(func(text []byte) {
				if strings.Contains(string(text), "is listening") {
					close(ready)
				}
			}),
		})
	}()
	select {
	case <-ready:
	case err := <-finished:
		t.Fatalf("the daemon ended at once: %v", err)
	}

	// Leave it busy: an agent, a subscription, a token's timer and half a request.
	c, err := client.Dial(ctx, client.Options{DataDir: dir})
	check(err)
	defer c.Close()
	agent, err := c.Start(ctx, wire.StartParams{Spec: wire.Spec{Command: wire.Command{Shell: "echo up; exec sleep 60"}}})
	check(err)
	follow, err := c.Follow(ctx, wire.LogsParams{AgentID: agent.AgentID})
	check(err)
	_, err = follow.Next(ctx)
	check(err)
	_, err = c.CreateToken(ctx, wire.TokenCreateParams{Name: "brief", Role: wire.RoleGuest, ExpiresIn: new(wire.Duration(time.Hour))})
	check(err)
	socket := filepath.Join(dir, datadir.Socket)
	check(osfile.WithSocketPath(socket, func(address string) error {
		half, err := net.Dial("unix", address)
		if err == nil {
			t.Cleanup(func() { half.Close() })
			_, err = io.WriteString(half, "POST /rpc HTTP/1.1\r\nHost: acpd\r\nContent-Length: 100\r\n\r\n{")
		}
		return err
	}))

	shutDown()
	check(<-finished)
	if _, err := os.Stat(socket); err == nil {
		t.Error("the socket is still there")
	}
}
