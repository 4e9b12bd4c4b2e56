package harness

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
)

// A Process is a live process, as /proc showed it.
type Process struct {
	PID, Parent int
	// State is 'T' for a process that a signal has stopped.
	State byte
	Argv  []string
	// AgentID is its ACPD_AGENT_ID, or for a shim the agent that it serves.
	AgentID string
	Shim    bool
}

// Processes returns the shims and agent processes of this data directory. It
// shares no code with the daemon, whose work it is used to check.
func (d *Daemon) Processes() []Process {
	entries, _ := os.ReadDir("/proc")
	var found []Process
	for _, entry := range entries {
		p, ok := readProcess(entry.Name())
		if !ok || p.AgentID == "" {
			continue
		}
		if _, err := os.Stat(filepath.Join(d.DataDir, "agents", p.AgentID)); err == nil {
			found = append(found, p)
		}
	}
	return found
}

// ProcessesOf returns the processes of one agent, without its shim.
func (d *Daemon) ProcessesOf(agentID string) []Process {
	return slices.DeleteFunc(d.Processes(), func(p Process) bool { return p.AgentID != agentID || p.Shim })
}

// ShimOf returns the pid of an agent's shim, or 0.
func (d *Daemon) ShimOf(agentID string) int {
	for _, p := range d.Processes() {
		if p.Shim && p.AgentID == agentID {
			return p.PID
		}
	}
	return 0
}

// KillAgents kills every shim and then every agent process, as a power cut would.
func (d *Daemon) KillAgents() {
	d.tb.Helper()
	Eventually(d.tb, "the agents are gone", func() bool {
		left := d.Processes()
		for _, shims := range []bool{true, false} {
			for _, p := range left {
				if p.Shim == shims {
					_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have gone
				}
			}
		}
		return len(left) == 0
	})
}

// Freeze sends SIGSTOP to a process, and waits until each of its threads has stopped. On a busy
// machine, one could otherwise still answer a call.
func Freeze(tb testing.TB, pid int) {
	tb.Helper()
	expect.OK(tb, syscall.Kill(pid, syscall.SIGSTOP))
	Eventually(tb, "the process is frozen", func() bool {
		threads, err := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
		expect.OK(tb, err)
		return !slices.ContainsFunc(threads, func(thread os.DirEntry) bool {
			p, ok := readProcess(thread.Name())
			return ok && p.State != 'T'
		})
	})
}

func readProcess(name string) (p Process, ok bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return p, false
	}
	read := func(file string) []byte {
		data, _ := os.ReadFile("/proc/" + name + "/" + file) // it may have gone
		return data
	}
	stat := read("stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 2 || fields[0] == "Z" {
		return p, false
	}
	p = Process{PID: pid, State: fields[0][0], Argv: strings.Split(strings.TrimSuffix(string(read("cmdline")), "\x00"), "\x00")}
	p.Parent, _ = strconv.Atoi(fields[1])
	p.Shim = len(p.Argv) == 2 && p.Argv[0] == "agent-shim"
	if p.Shim {
		p.AgentID = p.Argv[1]
	}
	for variable := range strings.SplitSeq(string(read("environ")), "\x00") {
		if id, ok := strings.CutPrefix(variable, "ACPD_AGENT_ID="); ok {
			p.AgentID = id
		}
	}
	return p, true
}
