package client

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var (
	// ErrNoDaemon means that nothing answers at the daemon's address.
	ErrNoDaemon = errors.New("no daemon is running")
	// ErrInterrupted means that a change was sent and its outcome is unknown.
	ErrInterrupted = errors.New("the connection broke before the daemon answered, so the call may have taken effect")
	// ErrClosed means that the Client or the Stream was closed.
	ErrClosed = errors.New("the client is closed")
)

// Options say which daemon to call, and as whom. The zero value calls the
// daemon of the default data directory as its owner.
type Options struct {
	// URL is the daemon's address, such as "wss://build-1:7420/rpc". The schemes
	// http and https work too, and "/rpc" is added when it is missing.
	URL string
	// DataDir is the data directory of a daemon on this machine, used when there
	// is no URL. The default is the daemon's own default.
	DataDir string
	// Token is required with a URL. Otherwise it defaults to the owner's token
	// in DataDir.
	Token string
	// TLS configures wss connections. Nil trusts the system's authorities.
	TLS *tls.Config
	// ReconnectTimeout bounds each wait for a daemon that has gone away, including another node's. Zero
	// waits for as long as the call's context allows.
	ReconnectTimeout time.Duration
	// SilenceTimeout is how long a connection to a URL may stay silent, although it is pinged, before
	// it counts as broken. Zero means 30 seconds, and a negative value means for ever.
	SilenceTimeout time.Duration
	// OnOutage, if set, is told why a call or a stream has begun to wait for the daemon. It
	// runs on the waiting goroutine, so several may run at once.
	OnOutage func(error)
}

// Client is a connection to a daemon that reconnects by itself. It is safe for
// concurrent use, and a slow call does not delay another.
type Client struct {
	dialer *dialer

	// closed is done once Close is called.
	closed context.Context
	close  context.CancelFunc

	conn atomic.Pointer[conn]

	mu sync.Mutex
	// redialed is set while a call is replacing conn, and is closed when that call is done with it.
	redialed chan struct{}
	streams  map[*Stream]struct{}
}

// Dial connects to a daemon. It tries once, for as long as ctx allows; ctx has no effect on the Client
// afterwards. The caller must Close the Client.
func Dial(ctx context.Context, opts Options) (*Client, error) {
	d, err := newDialer(opts)
	if err != nil {
		return nil, err
	}
	socket, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &Client{dialer: d, streams: make(map[*Stream]struct{})}
	c.conn.Store(newConn(socket))
	c.closed, c.close = context.WithCancel(context.Background())
	return c, nil
}

// Close ends the Client's calls and streams with [ErrClosed]. It has no effect
// on agents.
func (c *Client) Close() error {
	c.close()

	c.mu.Lock()
	streams := slices.Collect(maps.Keys(c.streams))
	redialed := c.redialed
	c.mu.Unlock()
	for _, s := range streams {
		s.shutDown()
	}

	if redialed != nil {
		<-redialed
	}
	c.conn.Load().close()
	return nil
}

// connection returns the connection that calls share, replacing a broken one.
// One caller dials while the others wait. A deadline that is not zero bounds
// the wait.
func (c *Client) connection(ctx context.Context, deadline time.Time) (*conn, error) {
	if conn := c.conn.Load(); conn.broken.Err() == nil {
		return conn, nil
	}
	ctx, release := withClose(ctx, c.closed)
	defer release()
	ctx, cancel := c.dialer.limitWait(ctx, deadline)
	defer cancel()

	for {
		redialed, first := c.beginRedial()
		if first {
			return c.redial(ctx)
		}
		select {
		case <-redialed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// beginRedial notes that the caller replaces the connection, unless another does.
func (c *Client) beginRedial() (redialed <-chan struct{}, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	first = c.redialed == nil
	if first {
		c.redialed = make(chan struct{})
	}
	return c.redialed, first
}

func (c *Client) endRedial() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.redialed)
	c.redialed = nil
}

// redial replaces the connection, unless an earlier caller has. It ends what beginRedial began.
func (c *Client) redial(ctx context.Context) (*conn, error) {
	defer c.endRedial()
	if c.closed.Err() != nil {
		return nil, ErrClosed
	}
	conn := c.conn.Load()
	if conn.broken.Err() == nil {
		return conn, nil
	}
	conn.close()
	socket, err := c.dialer.redial(ctx)
	if err != nil {
		return nil, err
	}
	conn = newConn(socket)
	c.conn.Store(conn)
	return conn, nil
}

// withClose returns a context that also ends, with ErrClosed as its cause, when
// closed does.
func withClose(ctx, closed context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(closed, func() { cancel(ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
