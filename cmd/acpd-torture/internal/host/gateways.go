//go:build linux

package host

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// KillGateway kills the gateway of an agent, and reports whether it had one. It returns once the process has died.
func (f *Descendants) KillGateway(agentID string) bool {
	pid := f.gatewayOf(agentID)
	if pid == 0 {
		return false
	}
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	// The pidfd refers to one process even if its pid is used again, so this second check stays true.
	if f.gatewayOf(agentID) != pid || unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) != nil {
		return false
	}
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		if !errors.Is(err, unix.EINTR) {
			return true
		}
	}
}

// gatewayOf looks among the children of the agent's shim, and returns 0 if none is a gateway.
func (f *Descendants) gatewayOf(agentID string) int {
	for _, s := range f.Shims() {
		if s.AgentID != agentID {
			continue
		}
		for _, pid := range childrenOf(s.pid) {
			if slices.Equal(procList(pid, "cmdline"), []string{"agent-gateway", agentID}) {
				return pid
			}
		}
	}
	return 0
}

// Serves reports whether a daemon serves at this moment. Gateways work whether or not one does.
func (d *Daemon) Serves() bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.address != ""
}
