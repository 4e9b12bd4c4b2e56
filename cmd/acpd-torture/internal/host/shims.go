//go:build linux

package host

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Shim is a shim of the daemon's, or of one before it.
type Shim struct {
	AgentID string
	pid     int
}

// Shims returns those that are alive. Each is a child of the daemon, or an orphan and so ours.
func (f *Descendants) Shims() (shims []Shim) {
	pids := childrenOf(os.Getpid())
	f.mu.Lock()
	for pid := range f.children {
		pids = append(pids, childrenOf(pid)...)
	}
	f.mu.Unlock()
	for _, pid := range pids {
		if shim, ok := shimAt(pid); ok {
			shims = append(shims, shim)
		}
	}
	return shims
}

// AgentsWithShims returns the ids of the agents whose shims are alive. It reads all of /proc,
// since a list of children can miss one while another exits. It is for a process of [RunApart].
func AgentsWithShims() (ids []string, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, notAProcess := strconv.Atoi(entry.Name())
		if notAProcess != nil {
			continue
		}
		if shim, ok := shimAt(pid); ok {
			ids = append(ids, shim.AgentID)
		}
	}
	return ids, err
}

func shimAt(pid int) (Shim, bool) {
	argv := procList(pid, "cmdline")
	if len(argv) != 2 || argv[0] != "agent-shim" {
		return Shim{}, false
	}
	return Shim{AgentID: argv[1], pid: pid}, true
}

// KillShim reports whether the shim was still there to be killed.
func (f *Descendants) KillShim(s Shim) bool {
	fd, err := unix.PidfdOpen(s.pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	// The pidfd refers to one process even if its pid is used again, so this second check stays true.
	return slices.Contains(f.Shims(), s) && unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) == nil
}
