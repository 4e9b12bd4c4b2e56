//go:build linux

// Package rig is the machinery around the daemon: its process, its disk, and
// the means to hurt them. It signals only descendants of this process.
package rig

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

// A Family is every descendant of this process. As their subreaper it loses
// sight of none, and it alone may wait for children.
type Family struct {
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

// NewFamily makes this process a subreaper. The family must be ended.
func NewFamily() (*Family, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot become a subreaper: %w", err)
	}
	f := &Family{deaths: make(chan os.Signal, 1), children: map[int]*child{}}
	signal.Notify(f.deaths, unix.SIGCHLD)
	f.reaper.Go(func() {
		for range f.deaths {
			f.reap()
		}
	})
	return f, nil
}

// reap waits for the children that have exited, and reports whether any are left.
func (f *Family) reap() (left bool) {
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
func (f *Family) spawn(argv, env []string, stdio [3]*os.File, sys syscall.SysProcAttr) (*child, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sys.Setsid = true
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Env: env, Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()}, Sys: &sys,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	f.children[pid] = &child{pid: pid, exited: make(chan struct{})}
	return f.children[pid], nil
}

// withPID calls use unless the child has been reaped, and keeps its pid from being given out meanwhile.
func (f *Family) withPID(c *child, use func(pid int)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c != nil && f.children[c.pid] == c {
		use(c.pid)
	}
}

// End kills every descendant. Each generation becomes our children as the one before dies.
func (f *Family) End() {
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

// Strays describes the live descendants, other than those that were spawned here.
func (f *Family) Strays() (strays []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pids := childrenOf(os.Getpid()); len(pids) > 0; pids = append(pids[1:], childrenOf(pids[0])...) {
		if argv := procList(pids[0], "cmdline"); f.children[pids[0]] == nil && len(argv) > 0 {
			strays = append(strays, fmt.Sprintf("process %d (%s)", pids[0], strings.Join(argv, " ")))
		}
	}
	return strays
}

// Carries reports whether a process is alive and has an entry in its environment.
func Carries(pid int, entry string) bool { return slices.Contains(procList(pid, "environ"), entry) }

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
