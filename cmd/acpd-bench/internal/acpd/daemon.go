//go:build linux

// Package acpd runs the daemon in a testbed, and calls it with a client that is
// cheaper than the public one, so that it is the daemon that is measured.
//
// It does not use the tests' harness.Daemon. That one polls the daemon's output to
// learn that it is ready, which would add to the time that a recovery is measured to take.
package acpd

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/wire"
)

// Idler is the program of an agent that does nothing.
const Idler = "sleep"

// Idle is its command, which ends by itself should the testbed be killed outright.
var Idle = []string{Idler, "3600"}

// A Daemon is "acpd serve" on one data directory, across restarts.
type Daemon struct {
	*testbed.Process
	// Conn is the owner's connection, on the Unix socket.
	Conn *Conn
	// Dir is the data directory, and Token the owner's.
	Dir, Token string

	testbed        *testbed.Testbed
	binary, config string
}

// Start starts a daemon with the given YAML as its configuration.
func Start(ctx context.Context, bed *testbed.Testbed, binary, configuration string) (d *Daemon, err error) {
	d = &Daemon{testbed: bed, binary: binary}
	d.Dir, err = os.MkdirTemp(bed.Path(), "acpd-")
	if err != nil {
		return nil, err
	}
	d.config, err = bed.Write(filepath.Base(d.Dir)+".yaml", configuration)
	if err != nil {
		return nil, err
	}
	if err := d.serve(ctx); err != nil {
		return nil, err
	}
	if !d.hasSmallShim() {
		warnOfLargeShims()
	}
	// It may answer on the Unix socket before it has written its address.
	return d, d.Await(ctx, func() error { _, err := d.TCP(); return err })
}

// hasSmallShim reports whether the daemon has accepted an acpd-shim, of which it then keeps a copy open.
func (d *Daemon) hasSmallShim() bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", d.PID())) // the pattern is valid
	return slices.ContainsFunc(descriptors, func(link string) bool {
		file, _ := os.Readlink(link) // it may have been closed
		return strings.HasPrefix(file, "/memfd:acpd-shim")
	})
}

var warnOfLargeShims = sync.OnceFunc(func() {
	fmt.Fprintln(os.Stderr, `This acpd has no matching acpd-shim beside it, so its shims are slower and larger than after "make build".`)
})

// Command returns an acpd command that finds this daemon.
func (d *Daemon) Command(args ...string) *exec.Cmd {
	env := []string{"ACPD_DATA_DIR=" + d.Dir, "ACPD_CONFIG=" + d.config, "ACPD_LISTEN=127.0.0.1:0"}
	return d.testbed.Command(env, append([]string{d.binary}, args...)...)
}

// serve returns when a new process has answered a call about its agents.
func (d *Daemon) serve(ctx context.Context) (err error) {
	d.Process, err = d.testbed.Start(d.Command("serve"))
	if err != nil {
		return err
	}
	err = d.Await(ctx, func() (err error) {
		d.Token, err = datadir.ReadToken(filepath.Join(d.Dir, datadir.OwnerToken))
		if err == nil {
			d.Conn, err = d.Dial(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = Call[wire.AgentList](d.Conn, "list", wire.Page{Limit: 1})
	return err
}

// Recover kills the daemon, and returns the time from the next one's exec to its
// first answer. It fails unless the agents are still the same live processes.
func (d *Daemon) Recover(ctx context.Context, agents []wire.Status) (time.Duration, error) {
	d.Kill()
	d.Conn.Close()
	began := time.Now()
	if err := d.serve(ctx); err != nil {
		return 0, err
	}
	took := time.Since(began)
	recovered, err := Batch[wire.Status](d.Conn, "inspect", Refs(agents))
	if err != nil {
		return 0, err
	}
	for i, a := range recovered {
		if a.State != wire.StateRunning || a.PID == nil || *a.PID != *agents[i].PID || !testbed.Runs(*a.PID, Idler) {
			return 0, fmt.Errorf("agent %s did not survive the daemon: it is %s", a.AgentID, a.State)
		}
	}
	return took, nil
}

// Dial connects to the Unix socket as the owner.
func (d *Daemon) Dial(ctx context.Context) (*Conn, error) { return d.DialAs(ctx, d.Token) }

// DialAs connects to the Unix socket with a token.
func (d *Daemon) DialAs(ctx context.Context, token string) (*Conn, error) {
	return dial(ctx, "unix", filepath.Join(d.Dir, datadir.Socket), token)
}

// TCP returns the daemon's address on loopback.
func (d *Daemon) TCP() (Address, error) {
	endpoint, err := os.ReadFile(filepath.Join(d.Dir, datadir.Endpoint))
	if err != nil {
		return "", err
	}
	u, err := url.Parse(strings.TrimSpace(string(endpoint)))
	if err != nil {
		return "", err
	}
	return Address(u.Host), nil
}

// An Address is a daemon's HOST:PORT.
type Address string

// Dial connects with a token, or without if that is empty.
func (a Address) Dial(ctx context.Context, token string) (*Conn, error) {
	return dial(ctx, "tcp", string(a), token)
}

func dial(ctx context.Context, network, address, token string) (*Conn, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	socket, err := testbed.DialSocket(ctx, network, address, "/rpc", header)
	if err != nil {
		return nil, err
	}
	return &Conn{socket}, nil
}
