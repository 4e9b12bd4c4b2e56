package shim

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The shim does without os/signal, which would cost each one three threads.

// ignore ignores signals behind the runtime's back. Since that still takes them
// for handled, it restores their defaults in a child, where signal.Ignore would
// have the agent inherit the ignoring.
func ignore(signals ...unix.Signal) error {
	const sigIgn, sigsetSize = 1, 8
	action := struct{ handler, flags, restorer, mask uintptr }{handler: sigIgn}
	for _, sig := range signals {
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, sigsetSize, 0, 0)
		if errno != 0 {
			return errno
		}
	}
	return nil
}

// exits stands in for SIGCHLD. After a poke of wanted, seen is poked once a
// child has exited, or sooner.
type exits struct{ wanted, seen chan struct{} }

func newExits() exits { return exits{wanted: make(chan struct{}, 1), seen: make(chan struct{}, 1)} }

// watch never returns, and leaves the reaping to whoever it wakes.
func (e exits) watch() {
	for range e.wanted {
		_ = unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOWAIT|unix.WALL, nil) // the reaper meets the same error
		poke(e.seen)
	}
}
