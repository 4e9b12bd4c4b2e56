//go:build linux

// Package host controls what the daemon runs on: its process, its disk and its limits.
// It signals only descendants of this process.
package host

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Descendants tracks every descendant of this process. This process is their subreaper,
// so orphans become its children. No other code may wait for a child.
type Descendants struct {
	deaths chan os.Signal
	reaper sync.WaitGroup

	mu       sync.Mutex
	children map[int]*child
}

type child struct {
	pid    int
	exited chan struct{}
	status unix.WaitStatus // set before exited is closed
}

// NewDescendants makes this process a subreaper. The caller must call End.
func NewDescendants() (*Descendants, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot become a subreaper: %w", err)
	}
	f := &Descendants{deaths: make(chan os.Signal, 1), children: map[int]*child{}}
	signal.Notify(f.deaths, unix.SIGCHLD)
	f.reaper.Go(func() {
		for range f.deaths {
			f.reap()
		}
	})
	return f, nil
}

// reap waits for the children that have exited, and reports whether any are left.
func (f *Descendants) reap() (left bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
		if c := f.children[pid]; c != nil {
			c.status = status
			close(c.exited)
			delete(f.children, pid)
		}
	}
}

// spawn starts a child in a session of its own, where Ctrl-C does not reach it.
func (f *Descendants) spawn(argv, env []string, stdio [3]*os.File) (*child, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	pid, err := forkWithoutCapabilities(argv, &syscall.ProcAttr{
		Env: env, Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	f.children[pid] = &child{pid: pid, exited: make(chan struct{})}
	return f.children[pid], nil
}

// withPID calls use unless the child has been reaped, and keeps its pid from being given out meanwhile.
func (f *Descendants) withPID(c *child, use func(pid int)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c != nil && f.children[c.pid] == c {
		use(c.pid)
	}
}

// End kills every descendant. Each generation becomes our children as the one before dies.
func (f *Descendants) End() {
	signal.Stop(f.deaths)
	close(f.deaths)
	f.reaper.Wait()
	for f.reap() {
		for _, pid := range childrenOf(os.Getpid()) {
			_ = unix.Kill(pid, unix.SIGKILL) // nobody else reaps it, so it is there and ours
		}
		time.Sleep(time.Millisecond)
	}
}

// EndOrphans kills what daemons that have gone have left running, parents before their children.
func (f *Descendants) EndOrphans() {
	for f.killOrphans() {
		time.Sleep(time.Millisecond)
	}
}

// killOrphans kills the children that were not spawned here, and reports whether there were any.
func (f *Descendants) killOrphans() (found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, pid := range childrenOf(os.Getpid()) {
		if f.children[pid] == nil {
			_ = unix.Kill(pid, unix.SIGKILL) // it cannot be reaped meanwhile, so it is there and ours
			found = true
		}
	}
	return found
}

// Strays describes the live descendants, other than those that were spawned here.
func (f *Descendants) Strays() (strays []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, pid := range allDescendants() {
		if argv := procList(pid, "cmdline"); f.children[pid] == nil && len(argv) > 0 {
			strays = append(strays, fmt.Sprintf("process %d (%s)", pid, strings.Join(argv, " ")))
		}
	}
	return strays
}

// Carrying returns the live descendants that have an entry in their environment.
func Carrying(entry string) []int {
	return slices.DeleteFunc(allDescendants(), func(pid int) bool { return !slices.Contains(procList(pid, "environ"), entry) })
}

func allDescendants() []int {
	pids := childrenOf(os.Getpid())
	for i := 0; i < len(pids); i++ {
		pids = append(pids, childrenOf(pids[i])...)
	}
	return pids
}

func childrenOf(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent)) // the pattern is sound
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// procList reads a list of strings from /proc. That of a dead process is empty.
func procList(pid int, name string) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if len(data) == 0 {
		return nil
	}
	return strings.Split(string(bytes.TrimSuffix(data, []byte{0})), "\x00")
}
