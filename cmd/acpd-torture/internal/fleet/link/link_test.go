//go:build linux

package link

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newLink returns a link to a listener, and a function that makes a connection through it.
func newLink(t *testing.T) (l *Link, connect func() (client, server net.Conn)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	l, err = New(func(context.Context) (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) })
	must(t, err)
	t.Cleanup(l.Close)
	return l, func() (client, server net.Conn) {
		client, err := net.Dial("tcp", l.Address)
		must(t, err)
		t.Cleanup(func() { client.Close() })
		server, err = listener.Accept()
		must(t, err)
		t.Cleanup(func() { server.Close() })
		return client, server
	}
}

func send(t *testing.T, from net.Conn) {
	t.Helper()
	_, err := from.Write([]byte{1})
	must(t, err)
}

// receive reads one byte.
func receive(at net.Conn, within time.Duration) error {
	if err := at.SetReadDeadline(time.Now().Add(within)); err != nil {
		return err
	}
	_, err := at.Read(make([]byte, 1))
	return err
}

func expect(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAStallHoldsOneDirectionUntilItIsMended(t *testing.T) {
	l, connect := newLink(t)
	client, server := connect()
	l.Stall(ToServer)
	send(t, client)
	send(t, server)
	expect(t, "the other direction", receive(client, time.Minute), nil)
	client.Close()
	expect(t, "the stalled direction", receive(server, 50*time.Millisecond), os.ErrDeadlineExceeded)
	must(t, l.Mend())
	expect(t, "the byte that was held", receive(server, time.Minute), nil)
	expect(t, "the end that was held", receive(server, time.Minute), io.EOF)
}

func TestARefusalResetsAndRefusesUntilItIsMended(t *testing.T) {
	l, connect := newLink(t)
	client, _ := connect()
	l.Refuse()
	expect(t, "the open connection", receive(client, time.Minute), syscall.ECONNRESET)
	_, err := net.Dial("tcp", l.Address)
	expect(t, "a new connection", err, syscall.ECONNREFUSED)
	must(t, l.Mend())
	client, server := connect()
	send(t, client)
	expect(t, "a later connection", receive(server, time.Minute), nil)
}
