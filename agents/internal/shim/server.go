package shim

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/wire"
)

// statusInterval is the least time between two statuses, so that an agent that
// prints at full speed does not keep the daemon busy with line counts.
const statusInterval = 500 * time.Microsecond

// serve talks to one daemon after another. Only one can hold the data
// directory, so a new connection takes the place of the one before.
func serve(statuses *statusStore, requests chan<- request) {
	_ = unix.SetNonblock(listenerFD, true)
	listener, _ := os.NewFile(listenerFD, socketName).SyscallConn()
	var current *os.File
	var serving sync.WaitGroup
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
			// daemon sent the status.
			raw, _ := current.SyscallConn()
			_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
			serving.Wait()
		}
		conn := os.NewFile(uintptr(fd), socketName)
		current = conn
		serving.Go(func() { serveConnection(conn, statuses, requests) })
	}
}

func serveConnection(conn *os.File, statuses *statusStore, requests chan<- request) {
	defer conn.Close()
	replies := make(chan message, 1)
	var sender sync.WaitGroup
	sender.Go(func() { sendStatuses(conn, statuses, replies) })
	defer sender.Wait()
	defer close(replies)

	done := make(chan *wire.Error)
	decoder := json.NewDecoder(conn)
	for {
		var c Command
		if decodeStruct(decoder, reflect.ValueOf(&c).Elem()) != nil {
			return
		}
		requests <- request{Command: c, done: done}
		replies <- message{Done: c.ID, Error: <-done}
	}
}

// sendStatuses sends the status at first, after each command and after each change, until replies closes.
func sendStatuses(conn *os.File, statuses *statusStore, replies <-chan message) {
	line := make([]byte, 0, 512)
	for m, open := (message{}), true; open; {
		m.Version = version
		m.Status = statuses.getForSending()
		if text, err := appendJSON(line, reflect.ValueOf(&m)); err == nil {
			_, _ = conn.Write(append(text, '\n')) // the reader notices a dead connection
		}
		sentAt := time.Now()
		select {
		case m, open = <-replies:
			continue
		case <-statuses.changed:
		}
		// The timer is set only now, so that a shim with nothing more to say is not woken for it.
		if pause := statusInterval - time.Since(sentAt); pause > 0 {
			select {
			case m, open = <-replies:
			case <-time.After(pause):
			}
		}
	}
}
