package shim

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/wire"
)

// commandTimeout is well above the longest that a healthy shim takes, a freeze.
const commandTimeout = freezeTimeout + 7*time.Second

// ErrGone means that no shim is alive at the other end.
var ErrGone = errors.New("its shim has gone")

// A Link is the daemon's connection to a shim.
type Link struct {
	conn  *os.File
	child int // the shim's pid if this process must wait for it, else 0
	sent  uint64

	mu      sync.Mutex
	latest  message
	ended   bool
	arrived chan struct{} // closed and replaced by each reply, and at the end
}

// Dial connects to the shim in dir, or returns [ErrGone].
func Dial(dir string) (*Link, error) {
	fd, err := openSocket(dir, unix.Connect)
	if errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrGone
	} else if err != nil {
		return nil, err
	}
	return &Link{conn: os.NewFile(uintptr(fd), socketName), arrived: make(chan struct{})}, nil
}

// Gone returns a link to no shim, on which every command fails with [ErrGone].
func Gone() *Link { return &Link{ended: true} }

// Receive passes each status to notify, which must not block. It returns
// [ErrGone] when the shim has exited, and another error when the link was closed
// or the shim cannot be understood. [Link.Do] needs it to be running.
func (l *Link) Receive(notify func(Status)) error {
	defer l.set(func() { l.ended = true })
	lines := bufio.NewScanner(l.conn)
	lines.Buffer(make([]byte, 512), bufio.MaxScanTokenSize)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		return bufio.ScanLines(data, false) // a shim may die in mid-line
	})
	for lines.Scan() {
		m, err := parseMessage(lines.Bytes())
		if err != nil {
			return err
		}
		l.set(func() { l.latest = m })
		notify(m.Status)
	}
	if err := lines.Err(); err != nil && !errors.Is(err, unix.ECONNRESET) {
		return err
	}
	for l.child != 0 {
		if _, err := unix.Wait4(l.child, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	return ErrGone
}

func (l *Link) set(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	done := l.latest.Done
	change()
	if l.ended || l.latest.Done != done {
		close(l.arrived)
		l.arrived = make(chan struct{})
	}
}

// Status returns the latest status, if the shim has sent one.
func (l *Link) Status() (Status, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest.Status, l.latest.Version != 0
}

// Do has the shim carry out a command, whose effect [Link.Status] then shows.
// Its error is [ErrGone] or a *[wire.Error]. Calls must not overlap.
func (l *Link) Do(c Command) error {
	l.sent++
	c.ID = l.sent
	deadline := time.Now().Add(commandTimeout)
	_ = l.conn.SetWriteDeadline(deadline)
	_ = json.NewEncoder(l.conn).Encode(c) // a failure shows below, as an end or a silence
	for timeout := time.After(time.Until(deadline)); ; {
		l.mu.Lock()
		m, ended, arrived := l.latest, l.ended, l.arrived
		l.mu.Unlock()
		switch {
		case m.Done == c.ID && m.Error != nil:
			return m.Error
		case m.Done == c.ID:
			return nil
		case ended:
			return ErrGone
		}
		select {
		case <-arrived:
		case <-timeout:
			return wire.Errorf(wire.CodeUnavailable, "its shim (process %d) has not answered for %v, and will obey if it wakes", m.Status.Shim.PID, commandTimeout)
		}
	}
}

// Close lets go of the shim, which carries on.
func (l *Link) Close() { l.conn.Close() }
