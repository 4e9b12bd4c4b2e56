package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// retryInterval paces the attempts to write to a full disk.
const retryInterval = 200 * time.Millisecond

func init() {
	if len(os.Args) == 0 || os.Args[0] != processName {
		return
	}
	// During init this goroutine is tied to its thread, so that each of its wakings
	// is a switch of threads. It gets the one job that needs a thread anyway.
	exits := newExits()
	go func() {
		if err := run(exits); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}()
	exits.watch()
}

// run is the life of a shim. Its working directory is the agent's, its standard
// input is the launch, and listenerFD is its socket.
func run(exits exits) error {
	var launch Launch
	if err := json.NewDecoder(os.Stdin).Decode(&launch); err != nil {
		return fmt.Errorf("read the launch: %w", err)
	}
	os.Stdin.Close()
	unix.CloseOnExec(listenerFD)
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	// A shim ends when its agent has.
	if err := ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT); err != nil {
		return fmt.Errorf("ignore signals: %w", err)
	}
	self, err := proctree.Find(os.Getpid())
	if err != nil {
		return err
	}

	board := newBoard(Status{Shim: self, State: wire.StateRunning, Line: launch.LastLine})
	s := newSupervisor(launch, board, exits, proctree.Tree{Root: self})
	output, err := begin(launch, s, board)
	if errors.Is(err, errClaimed) {
		return err
	} else if err != nil {
		board.update(func(st *Status) { st.Exit = &Exit{StartError: err.Error(), At: time.Now().UTC()} })
	}
	go serve(board, s.requests) // until the process ends
	if err == nil {
		s.supervise()
	}
	go func() { // likewise
		for r := range s.requests {
			r.done <- s.obey(r.Command)
		}
	}()
	if err == nil {
		output.drain()
	}
	board.retry(func() error {
		final := board.status()
		final.Stalled = ""
		record, err := json.Marshal(message{Version: version, Status: final})
		if err != nil {
			return err
		}
		return writeRecord(launch.Run, record)
	})
	return nil
}

// writeRecord fills the file that claimed the run, which costs half as much as
// renaming another over it. Nobody reads it until the shim has gone.
func writeRecord(run int, record []byte) error {
	file, err := os.OpenFile(recordName(run), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(record); err != nil {
		return err
	} else if err := file.Sync(); err != nil {
		return err
	}
	return osfile.Sync(".")
}

var errClaimed = errors.New("another shim has claimed this run")

// begin claims the run and starts its command.
func begin(launch Launch, s *supervisor, board *board) (*capture, error) {
	claim, err := os.OpenFile(recordName(launch.Run), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, errClaimed
	} else if err != nil {
		return nil, err
	}
	claim.Close()
	_ = unix.Unlink(recordName(launch.Run - 1)) // the daemon stored it before it began this run

	log, err := logfile.OpenWriter(".", launch.LogMaxSize, launch.LastLine)
	if err != nil {
		return nil, fmt.Errorf("cannot open the log: %w", err)
	}
	if launch.Converse {
		if s.spool, err = openSpool(board); err != nil {
			return nil, fmt.Errorf("cannot open the spool: %w", err)
		}
	}
	startedAt := time.Now().UTC()
	child, err := startChild(launch)
	if err != nil {
		return nil, err
	}
	board.update(func(st *Status) { st.Main, st.StartedAt, st.Line = child.Process, startedAt, log.Last() })
	if launch.Converse {
		s.input = startInput(child.stdin)
	} else {
		go func() {
			_, _ = child.stdin.WriteString(launch.Input) // an agent need not read it
			child.stdin.Close()
		}()
	}
	return startCapture(child, log, s.spool, board, s.reported), nil
}
