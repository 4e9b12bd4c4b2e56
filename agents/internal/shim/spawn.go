package shim

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/osfile"
)

// environment keeps a shim small, and asleep while its agent is quiet: with the
// collector off until the limit is near, the runtime has no periodic work.
var environment = []string{
	"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=16MiB",
	// Nor need it watch its cgroup, name its mappings or sample its allocations.
	"GODEBUG=updatemaxprocs=0,decoratemappings=0,memprofilerate=0",
}

// ownBinary stays this release when an upgrade replaces the binary's file.
const ownBinary = "/proc/self/exe"

// descriptorPath returns the path by which a new process executes a file that it has inherited.
func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// forkSlot allows one fork at a time. Each holds one of the runtime's processors until its child has
// been scheduled, and several could hold them all. It guards no data, and only other forks wait for it.
var forkSlot = make(chan struct{}, 1)

// HideInherited keeps from every shim the descriptors that the daemon's own parent
// left open. A pipe or a lock among them would otherwise be held for as long as
// an agent runs, and be open to an agent of another account.
func HideInherited() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// Spawn starts a shim in dir, the agent's directory, and connects to it. The
// caller must be sure that no other shim is alive there. The executable is
// acpd-shim, or nil for this process's own binary.
func Spawn(executable *os.File, dir string, launch Launch) (*Link, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The launch is whole before the shim exists, so the shim can go on without us.
	encoded, _ := json.Marshal(launch) // plain data
	input, err := osfile.InMemory(encoded)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	crashLog, err := os.OpenFile(path.Join(dir, crashLogName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer crashLog.Close()
	if err := os.Remove(path.Join(dir, socketName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := openSocket(dir, func(fd int, address unix.Sockaddr) error {
		if err := unix.Bind(fd, address); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer unix.Close(listener)
	var daemonBinary, gatewayListener *os.File
	if launch.Gateway != nil {
		gatewayListener = launch.Gateway.Listener
		daemonBinary, err = os.Open(ownBinary)
		if errors.Is(err, fs.ErrPermission) { // it may be executed, but not read
			daemonBinary, err = os.OpenFile(ownBinary, unix.O_PATH, 0)
		}
		if err != nil {
			return nil, err
		}
		defer daemonBinary.Close()
	}
	link, err := Dial(dir)
	if err != nil {
		return nil, err
	}
	// The descriptor of a nil file is -1, which leaves its place empty.
	files := []uintptr{
		input.Fd(), crashLog.Fd(), crashLog.Fd(),
		listenerFD: uintptr(listener), executableFD: executable.Fd(),
		daemonBinaryFD: daemonBinary.Fd(), gatewayListenerFD: gatewayListener.Fd(),
	}
	program := ownBinary
	if executable != nil {
		program = descriptorPath(executableFD)
	}
	forkSlot <- struct{}{}
	// The child finds processName in argv[0], so init in main.go makes it a shim before main can run.
	link.child, err = syscall.ForkExec(program, []string{processName, path.Base(dir)}, &syscall.ProcAttr{
		Dir:   dir,
		Env:   environment,
		Files: files,
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	<-forkSlot
	if err != nil {
		link.Close()
		return nil, fmt.Errorf("cannot start a shim: %w", err)
	}
	return link, nil
}

// SpawnTimeout is how long a new shim has to start its command. That takes
// milliseconds, unless a file system hangs while the kernel loads the program.
const SpawnTimeout = 20 * time.Second

// ErrStartHung is the [ErrGone] of a shim that was killed for passing [SpawnTimeout].
var ErrStartHung = fmt.Errorf("%w: it did not start the command in time", ErrGone)

// awaitFirstByte waits for a new shim's first byte, or the end of its connection.
func (l *Link) awaitFirstByte(received *bufio.Reader) bool {
	defer l.conn.SetReadDeadline(time.Time{}) //nolint:errcheck // the next read meets the same error
	// The second wait is for a daemon that was itself suspended during the first.
	for _, wait := range []time.Duration{SpawnTimeout - time.Second, time.Second} {
		_ = l.conn.SetReadDeadline(time.Now().Add(wait))
		if _, err := received.Peek(1); !errors.Is(err, os.ErrDeadlineExceeded) {
			return true
		}
	}
	return false
}

// killChild ends a shim that this process started, and whatever that has forked.
func (l *Link) killChild() {
	_ = unix.Kill(l.child, unix.SIGSTOP) // so that it forks nothing more
	if shim, err := proctree.Find(l.child); err == nil {
		_ = proctree.Tree{Root: shim}.Kill() // a process that waits in the kernel dies when it wakes
	}
	_ = unix.Kill(l.child, unix.SIGKILL)
	l.waitForChild(0)
}

// openSocket returns a socket that attach has bound or connected to the shim's address.
func openSocket(dir string, attach func(fd int, address unix.Sockaddr) error) (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, os.NewSyscallError("socket", err)
	}
	socket := path.Join(dir, socketName)
	err = osfile.WithSocketPath(socket, func(address string) error { return attach(fd, &unix.SockaddrUnix{Name: address}) })
	if err != nil {
		unix.Close(fd)
		return 0, &fs.PathError{Op: "open", Path: socket, Err: err}
	}
	return fd, nil
}
