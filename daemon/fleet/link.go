package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// A server that leaves this many pings unanswered is given up for another.
	pingInterval, missedPings = 2 * time.Second, 2
	reconnectWait             = 250 * time.Millisecond
	maxLogged                 = 5
)

// A link is the connection to NATS, which mends itself.
type link struct {
	*nats.Conn
	log *slog.Logger

	mu   sync.Mutex
	rose chan struct{} // closed and replaced when the link comes up
	// standing is ended by fall, and replaced, when it goes down.
	standing context.Context
	fall     context.CancelFunc
	last     error
	logged   []string
}

func dial(o Options) (l *link, err error) {
	l = &link{log: o.Log, rose: make(chan struct{}), last: errors.New("no server has let it in")}
	l.standing, l.fall = context.WithCancel(context.Background())
	options := []nats.Option{
		nats.Name("acpd " + o.Node), nats.Timeout(storeTimeout), nats.FlusherTimeout(storeTimeout),
		nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(missedPings),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectWait), nats.ReconnectJitter(reconnectWait, reconnectWait),
		// A call that was kept for later could take effect long after its caller was told that it had not.
		nats.ReconnectBufSize(-1),
		nats.ConnectHandler(l.up), nats.ReconnectHandler(l.up), nats.DisconnectErrHandler(l.down),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { l.note(err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { l.note(err) }),
		nats.NoCallbacksAfterClientClose(),
		// Connect's own argument is split at commas, and a password may have one.
		func(settings *nats.Options) error {
			settings.Servers = o.URLs
			return nil
		},
	}
	if o.Credentials != "" {
		options = append(options, nats.UserCredentials(o.Credentials))
	}
	if o.CA != "" {
		options = append(options, nats.RootCAs(o.CA))
	}
	if o.TLS.Cert != "" {
		options = append(options, nats.ClientCert(o.TLS.Cert, o.TLS.Key))
	}
	if l.Conn, err = nats.Connect("", options...); err != nil {
		return nil, fmt.Errorf("cannot use the fleet's settings: %w", err)
	}
	return l, nil
}

// note keeps the latest error, and logs the first few kinds of each outage.
func (l *link) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		return
	} else if l.last = err; len(l.logged) < maxLogged && !slices.Contains(l.logged, err.Error()) {
		l.logged = append(l.logged, err.Error())
		l.log.Warn("cannot use NATS", "error", err)
	}
}

func (l *link) up(*nats.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.rose)
	l.rose, l.logged = make(chan struct{}), nil
}

func (l *link) down(_ *nats.Conn, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = cmp.Or(cause, l.last)
	l.fall()
	l.standing, l.fall = context.WithCancel(context.Background())
}

// problem says why the link is down.
func (l *link) problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fmt.Errorf("not connected: %w", l.last)
}

// await waits until the link is up or ctx ends. Its context ends when the link next goes down.
func (l *link) await(ctx context.Context) (connected context.Context, release func()) {
	for {
		l.mu.Lock()
		rose, standing := l.rose, l.standing
		l.mu.Unlock()
		if l.IsConnected() || ctx.Err() != nil {
			connected, cancel := context.WithCancel(ctx)
			unhook := context.AfterFunc(standing, cancel)
			return connected, func() {
				unhook()
				cancel()
			}
		}
		select {
		case <-rose:
		case <-ctx.Done():
		}
	}
}
