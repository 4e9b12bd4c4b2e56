//go:build linux

package host

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A Daemon is "acpd serve" on one data directory, across all its restarts.
type Daemon struct {
	Descendants                 *Descendants
	Binary, DataDir, ConfigFile string
	// Log takes the output of every process.
	Log *os.File
	// DescriptorErrors counts the lines of that output that tell of a lack of descriptors.
	DescriptorErrors atomic.Int64
	// UnmarkedStops has as keys the ids of the agents for which it says that a stop could not be marked on the disk.
	UnmarkedStops sync.Map
	Starts        Starts

	// mu is held for reading through a dial, so that none goes to a port that is no longer the daemon's.
	mu      sync.RWMutex
	current *child
	address string // empty unless current is serving
}

// A Process is one start of the daemon.
type Process struct {
	// Ready is closed once it serves, and Gone once it has exited and its output is in the log.
	Ready, Gone chan struct{}
	// LastLine is its last line of output. It may be read once it has gone.
	LastLine string
	// LastLines are the last few, since other goroutines may log while one exits.
	LastLines []string
	child     *child
	endStart  func()
}

// Killed reports whether a process that has gone died of SIGKILL.
func (p *Process) Killed() bool { return p.child.status.Signal() == unix.SIGKILL }

// ExitCode returns that of a process that has gone, or -1 if it died of a signal.
func (p *Process) ExitCode() int { return p.child.status.ExitStatus() }

// Served reports whether the process has got as far as serving.
func (p *Process) Served() bool {
	select {
	case <-p.Ready:
		return true
	default:
		return false
	}
}

var unmarkedStop = regexp.MustCompile(`a stop may not outlive the daemon" agent_id=(\w+) .*no space left`)

var daemonBanner = regexp.MustCompile(` is listening on ws://(127\.0\.0\.1:\d+)/`)

// Launch starts a process, when the one before has gone.
func (d *Daemon) Launch() (*Process, error) {
	return d.launch([]string{d.Binary, "serve", "--config", d.ConfigFile, "--data-dir", d.DataDir, "--listen", "127.0.0.1:0"}, daemonBanner)
}

// launch starts a server that prints its address in a line that matches banner.
func (d *Daemon) launch(argv []string, banner *regexp.Regexp) (*Process, error) {
	endStart := d.Starts.begin()
	c, output, err := d.Descendants.spawnWithOutput(argv, []string{"PATH=" + os.Getenv("PATH")})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.current = c
	p := &Process{Ready: make(chan struct{}), Gone: make(chan struct{}), child: c, endStart: endStart}
	go d.listenTo(p, output, banner)
	return p, nil
}

func (d *Daemon) listenTo(p *Process, output *os.File, banner *regexp.Regexp) {
	defer close(p.Gone)
	defer p.endStart()
	defer output.Close()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		p.LastLine = lines.Text()
		p.LastLines = append(p.LastLines[max(len(p.LastLines)-8, 0):], p.LastLine)
		fmt.Fprintf(d.Log, "%s [%d] %s\n", time.Now().UTC().Format("15:04:05.000"), p.child.pid, p.LastLine)
		if strings.Contains(p.LastLine, "too many open files") {
			d.DescriptorErrors.Add(1)
		}
		if match := unmarkedStop.FindStringSubmatch(p.LastLine); match != nil {
			d.UnmarkedStops.Store(match[1], true)
		}
		if match := banner.FindStringSubmatch(p.LastLine); match != nil {
			d.mu.Lock()
			if d.current == p.child {
				d.address = match[1]
			}
			d.mu.Unlock()
			p.endStart()
			close(p.Ready)
		}
	}
	d.withdraw()
	<-p.child.exited
}

func (d *Daemon) withdraw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.current, d.address = nil, ""
}

// Kill is kill -9, and returns once the process has gone.
func (d *Daemon) Kill(p *Process) {
	d.BeginKill(p)
	<-p.Gone
}

// BeginKill is kill -9. From then on the process only finishes the system calls that it is in.
func (d *Daemon) BeginKill(p *Process) {
	d.withdraw()
	d.Signal(p, unix.SIGKILL)
}

// Signal sends a signal to a process, unless it has gone.
func (d *Daemon) Signal(p *Process, signal unix.Signal) {
	d.Descendants.withPID(p.child, func(pid int) { _ = unix.Kill(pid, signal) }) // it is there, and ours
}

// Dialer returns a function that waits until the daemon serves, and connects to it by "tcp" or "unix".
func (d *Daemon) Dialer(network string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if conn, err := d.dial(ctx, network); conn != nil || err != nil {
				return conn, err
			}
		}
		return nil, ctx.Err()
	}
}

// dial returns neither a connection nor an error while no daemon serves.
func (d *Daemon) dial(ctx context.Context, network string) (net.Conn, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	address := d.address
	if address == "" {
		return nil, nil
	} else if network == "unix" {
		// The socket's path can be too long for an address. osfile solves this too, but the checker imports none of the daemon.
		dir, err := os.Open(d.DataDir)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		address = fmt.Sprintf("/proc/self/fd/%d/acpd.sock", dir.Fd())
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (d *Daemon) withPID(use func(pid int)) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	d.Descendants.withPID(d.current, use)
}

// Descriptors returns how many the daemon has open, or 0 if none runs.
func (d *Daemon) Descriptors() (count int) {
	d.withPID(func(pid int) {
		entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // it may be dying
		count = len(entries)
	})
	return count
}

// LimitDescriptors sets the soft limit of the daemon, if one runs, to at most its hard limit.
func (d *Daemon) LimitDescriptors(soft uint64) (err error) {
	d.withPID(func(pid int) {
		var limit unix.Rlimit
		err = unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit)
		if err == nil {
			limit.Cur = min(soft, limit.Max)
			err = unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil)
		}
	})
	return os.NewSyscallError("prlimit", err)
}
