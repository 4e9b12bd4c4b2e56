// Package fleet joins a daemon to others through NATS with JetStream. It is the
// daemon's own, not a public API.
//
// A node is the only authority for its agents, and needs none of this to run
// them. What a fleet named F keeps in NATS:
//
//	acpd.F.node.INSTANCE   requests for one daemon process
//	bucket acpd_F_nodes    which process has each node's name
//	bucket acpd_F_tokens   the hash and rights of each token
//	bucket acpd_F_pins     which node has each idempotency key
//	stream acpd_F_events   a copy of each node's journal, on acpd.F.events.ID
//
// No name that a user chose is in a subject, but the fleet's. There are no
// heartbeats: a node is online if it answers.
//
// Each connection to a server begins a session, which claims the node's name,
// catches up on tokens and ships the journal. After any failure the next
// session does all of that again, so there is no second path for recovery.
package fleet

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/ulid/v2"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/daemon/fleet/internal/exchange"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/rpc/auth"
)

const (
	// format is that of all that is stored in NATS. A node refuses a newer one.
	format = 1
	// storeTimeout bounds each call of JetStream's.
	storeTimeout = 2 * time.Second
	// joinPatience is how long a daemon's start waits for a NATS that it can reach.
	joinPatience = 5 * time.Second
	// Sessions that fail are begun again after a pause between these.
	minPause, maxPause = 100 * time.Millisecond, 2 * time.Second
)

// Options are a node's settings, and the parts of its daemon that it shares.
type Options struct {
	config.Fleet
	Node string
	// Retention is for the stream and the pins, if this node is the one to make them.
	Retention time.Duration
	Journal   *events.Journal
	Keyring   *auth.Keyring
	Log       *slog.Logger
}

// A Host is the daemon that other nodes call.
type Host interface {
	Describe() wire.Node
	Answer(ctx context.Context, request []byte, send func(iter.Seq[[]byte]) error) []byte
}

// A Fleet is one node's place in a fleet.
type Fleet struct {
	options Options
	// instance tells this process from every other, of whatever name.
	instance string
	host     Host

	link   *link
	js     jetstream.JetStream
	stores atomic.Pointer[stores] // nil until first opened
	// absence says why the node is not in the fleet now, or is nil.
	absence atomic.Pointer[error]

	roster  roster
	self    identity
	lastSeq atomic.Uint64
	rival   rival // only for sessions
	// These are poked when tokens or pins are waiting to be stored.
	unshared, unpinned chan struct{}

	servers []*exchange.Server
	close   context.CancelFunc
	running sync.WaitGroup
}

// New returns a node that has yet to [Fleet.Join].
func New(options Options) *Fleet {
	f := &Fleet{options: options, instance: ulid.Make().String(), close: func() {}}
	f.unshared, f.unpinned = make(chan struct{}, 1), make(chan struct{}, 1)
	options.Keyring.ShareWith(f)
	return f
}

// Name returns the fleet's name.
func (f *Fleet) Name() string { return f.options.Name }

func (f *Fleet) subject(kind, id string) string {
	return "acpd." + f.options.Name + "." + kind + "." + id
}

// Join makes the node one of the fleet for as long as it is open. It fails if a
// live node has its name, but not for want of NATS, which it keeps trying.
func (f *Fleet) Join(host Host) (err error) {
	f.host = host
	if err := f.self.load(f.options.Journal); err != nil {
		return err
	}
	if f.link, err = dial(f.options); err != nil {
		return err
	}
	if f.js, err = jetstream.New(f.link.Conn, jetstream.WithDefaultTimeout(storeTimeout)); err != nil {
		return err
	}
	for kind, handler := range map[string]exchange.Handler{"node": host.Answer, "news": f.hear} {
		server, err := exchange.Serve(f.link.Conn, f.subject(kind, f.instance), handler)
		if err != nil {
			return err
		}
		f.servers = append(f.servers, server)
	}
	f.absence.Store(new(errors.New("it has not been reached yet")))
	var ctx context.Context
	ctx, f.close = context.WithCancel(context.Background())
	settled := make(chan error, 1)
	f.running.Go(func() { f.attend(ctx, settled) })
	if !f.link.IsConnected() {
		return nil
	}
	select {
	case err = <-settled:
	case <-time.After(joinPatience):
	}
	return err
}

// attend runs one session after another. settled gets the first that succeeds or is refused.
func (f *Fleet) attend(ctx context.Context, settled chan<- error) {
	settle := func(err error) {
		select {
		case settled <- err:
		default:
		}
	}
	for pause, said, welcomed := minPause, "", false; ctx.Err() == nil; pause = min(2*pause, maxPause) {
		connected, release := f.link.await(ctx)
		began := time.Now()
		err := f.session(connected, func() {
			if f.absence.Store(nil); !welcomed {
				welcomed = true
				f.options.Log.Info("joined the fleet", "fleet", f.Name(), "node", f.options.Node)
			}
			settle(nil)
		})
		switch {
		case connected.Err() != nil:
			err, pause, f.rival.silentSince = f.link.problem(), minPause, time.Time{}
		case errors.As(err, new(deferral)):
			settle(nil)
		case isRefusal(err):
			settle(err)
		}
		release()
		if f.absence.Store(&err); time.Since(began) > 2*maxPause {
			pause, said = minPause, ""
		}
		// A failure that comes again and again is logged once.
		if ctx.Err() == nil && err.Error() != said {
			said, welcomed = err.Error(), false
			f.options.Log.Warn("this node is out of its fleet, and keeps trying to join", "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// session joins, and then keeps up with the fleet until something fails.
func (f *Fleet) session(ctx context.Context, joined func()) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s, err := f.openStores(ctx)
	if err != nil {
		return err
	}
	followMembers, err := f.claim(ctx, s)
	if err != nil {
		return err
	}
	followTokens, err := f.syncTokens(ctx, s)
	if err != nil {
		return err
	}
	joined()
	ship, pin := func() error { return f.ship(ctx, s) }, func() error { return f.keepPinning(ctx) }
	for _, task := range []func() error{followMembers, followTokens, ship, pin} {
		tasks.Go(func() { fail(task()) })
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// Joined reports whether the node is in its fleet now.
func (f *Fleet) Joined() bool { return f.absence.Load() == nil }

// unavailable describes a failure to use NATS.
func (f *Fleet) unavailable(inDoubt bool, cause error) error {
	if known, ok := errors.AsType[*wire.Error](cause); ok {
		return known
	} else if errors.Is(cause, nats.ErrReconnectBufExceeded) {
		inDoubt, cause = false, f.link.problem()
	}
	return wire.Unreachable("", inDoubt, "the node %q cannot use NATS (%v)", f.options.Node, cause)
}

// Close leaves the fleet, which goes on listing the node as offline.
func (f *Fleet) Close() {
	f.close()
	f.running.Wait()
	for _, s := range f.servers {
		s.Close()
	}
	if f.link != nil {
		f.link.Close() // sends the last replies first
	}
}
