package shim

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/wire"
)

// statusInterval is the least time between two statuses, so that an agent that
// prints at full speed does not keep the daemon busy with line counts.
const statusInterval = 500 * time.Microsecond

// serve talks to one daemon after another. Only one can hold the data
// directory, so a new connection means that the one before is dead.
func serve(board *board, requests chan<- request) {
	_ = unix.SetNonblock(listenerFD, true)
	listener, _ := os.NewFile(listenerFD, socketName).SyscallConn()
	var current *os.File
	var session sync.WaitGroup
	for {
		var fd int
		var err error
		_ = listener.Read(func(listener uintptr) bool {
			fd, _, err = unix.Accept4(int(listener), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			return !errors.Is(err, unix.EAGAIN)
		})
		if err != nil {
			time.Sleep(retryInterval)
			continue
		}
		if current != nil {
			// Its last command is still carried out, and only then is the new
			// daemon told where things stand.
			raw, _ := current.SyscallConn()
			_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
			session.Wait()
		}
		conn := os.NewFile(uintptr(fd), socketName)
		current = conn
		session.Go(func() { converse(conn, board, requests) })
	}
}

func converse(conn *os.File, board *board, requests chan<- request) {
	defer conn.Close()
	replies := make(chan message, 1)
	var sender sync.WaitGroup
	sender.Go(func() { sendStatuses(conn, board, replies) })
	defer sender.Wait()
	defer close(replies)

	done := make(chan *wire.Error)
	for decoder := json.NewDecoder(conn); ; {
		var c Command
		if decoder.Decode(&c) != nil {
			return
		}
		requests <- request{Command: c, done: done}
		replies <- message{Done: c.ID, Error: <-done}
	}
}

func sendStatuses(conn *os.File, board *board, replies <-chan message) {
	encoder := json.NewEncoder(conn)
	for m, open := (message{}), true; open; {
		m.Version, m.Status = version, board.take()
		_ = encoder.Encode(&m) // the reader notices a dead connection
		pause := time.After(statusInterval)
		select {
		case m, open = <-replies:
			continue
		case <-pause:
		}
		select {
		case m, open = <-replies:
		case <-board.changed:
		}
	}
}
