//go:build linux

package host

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// WriteKind says which system call a Write is.
type WriteKind int

// The kinds of Write.
const (
	// WriteAt is pwrite or pwritev, with which the database and the logs are written.
	WriteAt WriteKind = iota
	Fsync
	Fdatasync
)

// A Write is a write or a flush that a process is about to make.
type Write struct {
	Kind WriteKind
	PID  int
	Path string
	// Offset is that of a WriteAt.
	Offset int64
}

// A WriteJudge decides which writes fail. Its methods are called from one goroutine.
type WriteJudge interface {
	// Watching reports whether the next write is to be judged. It spares looking up what each write is.
	Watching() bool
	// Judge returns the error that a write gets in place of being made, or 0.
	Judge(Write) unix.Errno
	// Failed says that the process was told of that error.
	Failed(Write, unix.Errno)
}

// A WriteFilter puts the writes and flushes of the processes that it starts, and of their descendants, before a judge.
type WriteFilter struct {
	// starts are run on the one thread that has the filter, which children inherit.
	starts  chan func()
	judging sync.WaitGroup
}

// NewWriteFilter returns a filter that must be closed.
func NewWriteFilter(judge WriteJudge) (*WriteFilter, error) {
	f := &WriteFilter{starts: make(chan func())}
	installed := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		if unix.Gettid() == os.Getpid() {
			// Go never ends the first thread. While it is held here, the filter goes to another.
			defer runtime.UnlockOSThread()
			other, err := NewWriteFilter(judge)
			f = other
			installed <- err
			return
		}
		calls, err := holdCalls(unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_FSYNC, unix.SYS_FDATASYNC)
		if err != nil {
			installed <- err
			return
		}
		f.judging.Go(func() { judgeWrites(calls, judge) })
		installed <- nil
		for start := range f.starts {
			start()
		}
	}()
	err := <-installed
	return f, err
}

// Close must follow the end of every process that has the filter.
func (f *WriteFilter) Close() {
	close(f.starts)
	f.judging.Wait()
}

// Launch is [Daemon.Launch] for a process that has the filter.
func (f *WriteFilter) Launch(d *Daemon) (p *Process, err error) {
	done := make(chan struct{})
	f.starts <- func() {
		defer close(done)
		p, err = d.Launch()
	}
	<-done
	return p, err
}

func judgeWrites(calls listener, judge WriteJudge) {
	defer unix.Close(int(calls))
	for call, ok := calls.receive(); ok; call, ok = calls.receive() {
		if !judge.Watching() {
			calls.answer(call, 0)
			continue
		}
		write := describeWrite(call)
		errno := judge.Judge(write)
		if calls.answer(call, errno) && errno != 0 {
			judge.Failed(write, errno)
		}
	}
}

var processOfThread = regexp.MustCompile(`(?m)^Tgid:\s+(\d+)$`)

// describeWrite leaves the path empty if the caller has died.
func describeWrite(call heldCall) (w Write) {
	switch call.number {
	case unix.SYS_FSYNC:
		w.Kind = Fsync
	case unix.SYS_FDATASYNC:
		w.Kind = Fdatasync
	default:
		w.Kind, w.Offset = WriteAt, int64(call.args[3])
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", call.thread))
	if match := processOfThread.FindSubmatch(status); match != nil {
		w.PID, _ = strconv.Atoi(string(match[1])) // the pattern has checked it
		w.Path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", call.thread, call.args[0]))
	}
	return w
}

// Alive reports whether there is a process with an id.
func Alive(pid int) bool { return unix.Kill(pid, 0) == nil }
