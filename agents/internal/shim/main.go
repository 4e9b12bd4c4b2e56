package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// retryInterval paces the retries of a write to a full disk.
const retryInterval = 200 * time.Millisecond

// init turns the process into a shim, and never returns, if [Spawn] has started it.
func init() {
	if len(os.Args) == 0 || os.Args[0] != processName {
		return
	}
	// During init this goroutine is tied to its thread, so waking it always costs a
	// switch of threads. It gets the one job that blocks a thread anyway: waiting for exits.
	exits := newExitWatcher()
	go func() {
		if err := shimMain(exits); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}()
	exits.watch()
}

// shimMain is all that a shim does. Its working directory is the one that holds the agent's
// log, its standard input is the launch, and listenerFD is its socket.
func shimMain(exits exitWatcher) error {
	var launch Launch
	if err := decodeStruct(json.NewDecoder(os.Stdin), reflect.ValueOf(&launch).Elem()); err != nil {
		return fmt.Errorf("read the launch: %w", err)
	}
	os.Stdin.Close()
	for fd := listenerFD; fd <= gatewayListenerFD; fd++ {
		unix.CloseOnExec(fd) // one that was not inherited is free, or our own
	}
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	// A shim must end only when its agent has, so these signals do not end it.
	if err := ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT); err != nil {
		return fmt.Errorf("ignore signals: %w", err)
	}
	self, err := proctree.Find(os.Getpid())
	if err != nil {
		return err
	}

	statuses := newStatusStore(Status{Shim: self, State: wire.StateRunning, Line: launch.LastLine})
	s := newSupervisor(launch, statuses, exits, proctree.OfShim(self))
	output, err := startAttempt(launch, s, statuses)
	if errors.Is(err, errClaimed) {
		return err
	}
	if err != nil {
		statuses.update(func(st *Status) { st.Exit = &Exit{StartError: err.Error(), At: time.Now().UTC()} })
	}
	go serve(statuses, s.requests) // until the process ends
	if err == nil {
		s.supervise()
	}
	// The tree has gone, but commands are answered until the process ends.
	go func() {
		for r := range s.requests {
			r.done <- s.execute(r.Command)
		}
	}()
	if err == nil {
		output.drain()
	}
	statuses.retryWrite(func() error {
		final := statuses.get()
		final.WriteError = ""
		record, err := appendJSON(nil, reflect.ValueOf(message{Version: version, Status: final}))
		if err != nil {
			return err
		}
		return writeExitRecord(launch.Attempt, record)
	})
	return nil
}

var errClaimed = errors.New("another shim has claimed this attempt")

// startAttempt claims the attempt, by creating its empty exit record, and starts its command.
func startAttempt(launch Launch, s *supervisor, statuses *statusStore) (*capture, error) {
	claim, err := os.OpenFile(exitRecordName(launch.Attempt), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, errClaimed
	} else if err != nil {
		return nil, err
	}
	claim.Close()
	_ = unix.Unlink(exitRecordName(launch.Attempt - 1)) // the daemon stored it before it began this attempt

	log, err := logfile.OpenWriter(".", launch.LogMaxSize, launch.LastLine)
	if err != nil {
		return nil, fmt.Errorf("cannot open the log: %w", err)
	}
	if launch.Converse {
		s.spool, err = openSpool(launch.Attempt, statuses)
		if err != nil {
			return nil, fmt.Errorf("cannot open the spool: %w", err)
		}
	}
	startedAt := time.Now().UTC()
	child, err := startChild(launch)
	if err != nil {
		return nil, err
	}
	listener := gatewayListenerFD
	if child.sandbox != nil {
		s.sandbox = watchSandbox(child.sandbox, s.reported)
		if !launch.Sandbox.ShareNetwork {
			listener = child.sandbox.Listener
		}
	}
	if launch.Gateway != nil {
		s.gateway = newGateway(launch, listener, statuses, s.reported) // the supervisor starts it
	}
	statuses.update(func(st *Status) {
		st.Main = child.Process
		st.StartedAt = startedAt
		st.Line = log.Last()
	})
	if launch.Converse {
		s.input = startInput(child.stdin)
	} else {
		if launch.KeepStdinOpen {
			s.openStdin = child.stdin
		}
		go func() {
			_, _ = child.stdin.WriteString(launch.Input) // an agent need not read it
			if !launch.KeepStdinOpen {
				child.stdin.Close()
			}
		}()
	}
	return startCapture(child, log, s.spool, statuses, s.reported), nil
}
