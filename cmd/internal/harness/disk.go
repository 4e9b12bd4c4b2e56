package harness

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
)

// A SmallDisk is the path of a file system that a test may fill.
type SmallDisk string

// NewSmallDisk mounts a tmpfs in the namespace of a helper, and reaches it
// through that helper's root. It cannot outlive the test, however that ends.
func NewSmallDisk(tb testing.TB) SmallDisk {
	tb.Helper()
	dir := tb.TempDir()
	holder := exec.Command("sh", "-c", `mount -t tmpfs -o size=16m tmpfs "$0" 2>&1 && echo mounted && cat`, dir)
	holder.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		holder.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		holder.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		holder.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	input, err := holder.StdinPipe()
	expect.OK(tb, err)
	output, err := holder.StdoutPipe()
	expect.OK(tb, err)
	if err := holder.Start(); err != nil {
		tb.Skipf("a small disk needs root or user namespaces: %v", err)
	}
	tb.Cleanup(func() {
		input.Close()
		_ = holder.Wait() // a failure was reported below
	})
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "mounted\n" {
		tb.Skipf("a small disk needs leave to mount a tmpfs: %s", said)
	}
	return SmallDisk(fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir))
}

// Fill takes all the room that is left.
func (d SmallDisk) Fill(tb testing.TB) {
	tb.Helper()
	if err := os.WriteFile(filepath.Join(string(d), "filler"), make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		tb.Fatalf("filling the disk: %v", err)
	}
}

// Free gives it back.
func (d SmallDisk) Free(tb testing.TB) {
	tb.Helper()
	expect.OK(tb, os.Remove(filepath.Join(string(d), "filler")))
}
