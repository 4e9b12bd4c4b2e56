package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc"
)

const (
	// maxConnections applies to each listener apart, so that a flood from the
	// network leaves the Unix socket open to the operator.
	maxConnections = 10000
	// A peer that takes nothing for stallTimeout is disconnected. Progress is
	// checked every stallProbe.
	stallTimeout = 2 * time.Minute
	stallProbe   = 5 * time.Second
)

// A guardedListener counts its connections, and keeps a write from waiting for ever.
type guardedListener struct {
	net.Listener
	open atomic.Int64
}

func guard(l net.Listener) net.Listener { return &guardedListener{Listener: l} }

func (l *guardedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// One too many is still accepted, so that it can be told why it is refused.
	return &guardedConn{Conn: conn, excess: l.open.Add(1) > maxConnections, release: sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

type guardedConn struct {
	net.Conn
	excess  bool
	release func()
	// deadline is the one that the connection's user has set for writes. TLS
	// sets one to keep its goodbye to a stalled peer short.
	deadline atomic.Pointer[time.Time]
}

func (c *guardedConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *guardedConn) SetWriteDeadline(t time.Time) error {
	c.deadline.Store(&t)
	return c.Conn.SetWriteDeadline(t)
}

func (c *guardedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// CloseWrite lets net/http end a reply cleanly while the request is still arriving.
func (c *guardedConn) CloseWrite() error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}

// Write waits for as long as the peer makes any progress. A deadline for the
// whole write would cut off a reader that is merely slow.
func (c *guardedConn) Write(p []byte) (written int, err error) {
	for progressed := time.Now(); ; {
		until, last := time.Now().Add(stallProbe), false
		if own := c.deadline.Load(); own != nil && !own.IsZero() && !own.After(until) {
			until, last = *own, true
		}
		if err := c.Conn.SetWriteDeadline(until); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(p[written:])
		if written += n; last || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		} else if n > 0 {
			progressed = time.Now()
		} else if time.Since(progressed) >= stallTimeout {
			c.Close()
			return written, err
		}
	}
}

type excessKey struct{}

func withAdmission(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, excessKey{}, conn.(*guardedConn).excess)
}

// refuseExcess refuses the connections past the limit, but for those of modest
// callers, whom one that holds all the others must not lock out.
func refuseExcess(next http.Handler, modest func(*http.Request) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.Context().Value(excessKey{}).(bool) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Connection", "close") // an upgrade replaces it
		if modest(r) {
			next.ServeHTTP(w, r)
			return
		}
		rpc.WriteError(w, http.StatusServiceUnavailable,
			wire.Errorf(wire.CodeLimitExceeded, "the limit of %d connections is reached: close some, or make more calls on each", maxConnections))
	})
}
