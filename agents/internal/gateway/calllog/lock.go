package calllog

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// lockForWriting marks the log in dir as having a writer, until the file is closed or the process dies.
func lockForWriting(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// This can wait only for the moment that HasWriter takes.
	if err := unix.Flock(int(file.Fd()), unix.LOCK_SH); err != nil {
		file.Close()
		return nil, os.NewSyscallError("flock", err)
	}
	return file, nil
}

// HasWriter reports whether a gateway may still have the log in dir open. One outlives
// a shim that is killed, for as long as it takes to record the calls in flight.
func HasWriter(dir string) bool {
	// Most agents have no log, and this can tell so even without a free descriptor.
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	file, err := os.Open(dir)
	if err != nil {
		return true
	}
	defer file.Close()
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return true
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // a child that is being forked may share the descriptor
	return false
}
