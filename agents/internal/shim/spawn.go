package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
)

// environment keeps a shim small, and asleep while its agent is quiet: with the
// collector off until the limit is near, the runtime has no periodic work.
var environment = []string{
	"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=16MiB",
	// Nor need it watch its cgroup, name its mappings or sample its allocations.
	"GODEBUG=updatemaxprocs=0,decoratemappings=0,memprofilerate=0",
}

// forking allows one fork at a time. Each holds one of the runtime's processors
// until its child has been given a turn, and several could hold them all.
var forking sync.Mutex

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
// caller must be sure that no other shim is alive there.
func Spawn(dir string, launch Launch) (*Link, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The launch is whole before the shim exists, so the shim can go on without us.
	input, err := memoryFile(launch)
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
	link, err := Dial(dir)
	if err != nil {
		return nil, err
	}
	forking.Lock()
	defer forking.Unlock()
	// An upgrade replaces the binary's file, but /proc/self/exe stays this release.
	link.child, err = syscall.ForkExec("/proc/self/exe", []string{processName, path.Base(dir)}, &syscall.ProcAttr{
		Dir:   dir,
		Env:   environment,
		Files: []uintptr{input.Fd(), crashLog.Fd(), crashLog.Fd(), listenerFD: uintptr(listener)},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		link.Close()
		return nil, fmt.Errorf("cannot start a shim: %w", err)
	}
	return link, nil
}

func memoryFile(launch Launch) (*os.File, error) {
	fd, err := unix.MemfdCreate("launch", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "launch")
	err = json.NewEncoder(file).Encode(launch)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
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

// The ways in which a run whose shim has gone can lack a record.
var (
	ErrNeverStarted = errors.New("the run was never started")
	ErrLost         = errors.New("its shim left no exit record")
)

// ReadRecord returns the final status of a run whose shim has gone.
func ReadRecord(dir string, run int) (Status, error) {
	data, err := os.ReadFile(path.Join(dir, recordName(run)))
	if errors.Is(err, fs.ErrNotExist) {
		return Status{}, ErrNeverStarted
	} else if err != nil {
		return Status{}, err
	}
	m, err := parseMessage(data)
	if errors.Is(err, ErrNewer) {
		return Status{}, err
	} else if err != nil || m.Status.Exit == nil {
		return Status{}, ErrLost
	}
	return m.Status, nil
}
