//go:build linux

package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// RunApart runs a program with mounts and process ids of its own, so that its disks and its
// descendants vanish with it, even if it is killed. It gets SIGTERM when ctx or this process
// ends. It must begin with [MountProc].
func RunApart(ctx context.Context, program string, args ...string) error {
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot make namespaces for the run, which needs root or user namespaces: %w", err)
	}
	return cmd.Wait()
}

// MountProc has /proc show the process ids of a program that [RunApart] has started.
func MountProc() error {
	if os.Getpid() != 1 {
		return errors.New("this process has no namespaces of its own")
	}
	return mountProc("/proc")
}

func mountProc(dir string) error {
	if err := unix.Mount("proc", dir, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("cannot mount proc on %s: %w", dir, err)
	}
	return nil
}

// forkWithoutCapabilities keeps from a child the capability with which an ordinary account mounts the disk.
func forkWithoutCapabilities(argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	runtime.LockOSThread() // each thread has its own
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return 0, err
	}
	return syscall.ForkExec(argv[0], argv, attr)
}
