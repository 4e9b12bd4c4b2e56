//go:build linux

// Package link is a TCP proxy on loopback that can be cut in the ways that a network is.
package link

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"

	"golang.org/x/sys/unix"
)

// A Direction is one or both of the ways that bytes go.
type Direction int

// The directions.
const (
	ToServer Direction = 1 << iota
	ToClient
	BothWays = ToServer | ToClient
)

// A Link carries connections from its Address to one server. Its methods are for one goroutine at a time.
type Link struct {
	Address string

	dialServer func(context.Context) (net.Conn, error)
	// reservation is a socket that is bound to the address and never listens. It keeps
	// the port from other programs while connections are refused.
	reservation int
	listener    net.Listener // nil while connections are refused
	accepting   sync.WaitGroup
	carrying    sync.WaitGroup

	mu          sync.Mutex
	changed     *sync.Cond
	stalled     Direction
	connections map[*connection]bool
	accepted    int
}

// A connection is the two sockets that a client's bytes pass through.
type connection struct{ client, server *net.TCPConn }

// New returns a link to the server that dialServer connects to by TCP. It must be closed.
func New(dialServer func(context.Context) (net.Conn, error)) (*Link, error) {
	l := &Link{dialServer: dialServer, connections: map[*connection]bool{}}
	l.changed = sync.NewCond(&l.mu)
	if err := l.reserveAddress(); err != nil {
		return nil, fmt.Errorf("cannot reserve a port for a link: %w", err)
	}
	if err := l.Mend(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Link) reserveAddress() (err error) {
	l.reservation, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	shareErr := unix.SetsockoptInt(l.reservation, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	bindErr := unix.Bind(l.reservation, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	bound, err := unix.Getsockname(l.reservation)
	if err := cmp.Or(shareErr, bindErr, err); err != nil {
		unix.Close(l.reservation)
		return err
	}
	l.Address = fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
	return nil
}

// Close ends every connection, and gives up the address.
func (l *Link) Close() {
	l.Refuse()
	l.carrying.Wait()
	unix.Close(l.reservation)
}

// Reset ends every open connection with a TCP reset, and drops the bytes that a stall has held.
func (l *Link) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.connections {
		for _, socket := range []*net.TCPConn{c.client, c.server} {
			_ = socket.SetLinger(0) // it fails only on a socket that has ended already
			socket.Close()
		}
	}
	clear(l.connections)
	l.changed.Broadcast()
}

// Refuse resets every open connection, and has the kernel refuse new ones.
func (l *Link) Refuse() {
	if l.listener != nil {
		l.listener.Close()
		l.listener = nil
	}
	l.accepting.Wait()
	l.Reset()
}

// Stall holds back all that goes in a direction, even the end of a connection, and tells neither side.
func (l *Link) Stall(d Direction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stalled = d
	l.changed.Broadcast()
}

// Mend ends a refusal or a stall. The bytes that were held arrive late, even if their sender has given up.
func (l *Link) Mend() error {
	l.Stall(0)
	if l.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", l.Address)
	if err != nil {
		return err
	}
	l.listener = listener
	l.accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.connect(client.(*net.TCPConn))
		}
	})
	return nil
}

// Accepted returns how many connections the link has carried.
func (l *Link) Accepted() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accepted
}

func (l *Link) connect(client *net.TCPConn) {
	server, err := l.dialServer(context.Background())
	if err != nil {
		client.Close()
		return
	}
	c := &connection{client: client, server: server.(*net.TCPConn)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connections[c] = true
	l.accepted++
	l.carrying.Go(func() { l.carry(c) })
}

func (l *Link) carry(c *connection) {
	var copying sync.WaitGroup
	copying.Go(func() { l.copy(c, c.server, c.client, ToServer) })
	copying.Go(func() { l.copy(c, c.client, c.server, ToClient) })
	copying.Wait()
	c.client.Close()
	c.server.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.connections, c)
}

// copy passes on one direction of a connection, and then its end.
func (l *Link) copy(c *connection, to, from *net.TCPConn, d Direction) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.awaitPassage(c, d)
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			_ = to.CloseWrite() // that side may have gone too
			return
		}
	}
}

// awaitPassage waits while a direction is stalled, unless the connection is reset.
func (l *Link) awaitPassage(c *connection, d Direction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.stalled&d != 0 && l.connections[c] {
		l.changed.Wait()
	}
}
