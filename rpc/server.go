// Package rpc is the method table, and JSON-RPC 2.0 over WebSocket and POST. It
// is the daemon's own, not a public API.
//
// Every call, on every transport, goes through [Server.dispatch]: it checks the
// method's permission, decodes its params, finds its agent within the caller's
// scope, runs its handler, and audits a refusal. A handler cannot forget any of
// these, because it never does them. In a fleet, dispatch first asks [call.route]
// whose call it is, and another node's goes through the same steps there.
package rpc

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/rpc/auth"
)

// The limits of a connection.
const (
	maxMessage = 4 << 20
	// maxAnonymousMessage keeps callers without a token from filling the daemon's memory.
	maxAnonymousMessage = 64 << 10
	maxBatch            = 1000
	maxInFlight         = 4096
	maxInFlightBytes    = 64 << 20
	maxSubscriptions    = 256
	// maxGathered bounds the replies that wait for the rest of their batches.
	maxGathered = 64 << 20
	// maxBulky bounds the large replies that are being built or sent at the same time.
	maxBulky = 4

	// KeepAliveInterval is the longest that a stream or a WebSocket stays silent.
	KeepAliveInterval = 15 * time.Second
	// AuthenticateTimeout is how long a connection may stay anonymous.
	AuthenticateTimeout = 10 * time.Second
)

// Options are what a server serves.
type Options struct {
	Registry *agents.Registry
	Turns    *turns.Service
	Journal  *events.Journal
	Audit    *audit.Trail
	Keyring  *auth.Keyring
	// Node is this daemon's name in its Fleet, which is nil if it is in none.
	Node    string
	Fleet   Fleet
	Version string
	Log     *slog.Logger
	// Observe, if it is set, is told of each call of a method in the table.
	Observe func(method string, took time.Duration, failure *wire.Error)
}

// A Server answers calls. It is the [http.Handler] of /rpc.
type Server struct {
	Options
	methods map[string]*Method
	// document is built on first use, since most daemons are never asked for it.
	document func() (wire.OpenRPC, error)
	shares   shares

	locations locations
	arrivals  arrivals

	closing context.Context
	close   context.CancelCauseFunc
	// serving is held for reading by each connection. net/http forgets a
	// connection once it is a WebSocket, so Close cannot leave them to it.
	serving sync.RWMutex
}

// NewServer returns a server of every method.
func NewServer(options Options) *Server {
	s := &Server{Options: options, methods: map[string]*Method{}, shares: shares{byName: map[string]*share{}}}
	s.arrivals.byNode = map[string]int{}
	s.closing, s.close = context.WithCancelCause(context.Background())
	for _, m := range Methods() {
		s.methods[m.Name] = m
	}
	s.document = sync.OnceValues(func() (wire.OpenRPC, error) { return describe(Methods(), s.Version) })
	return s
}

// Close ends every connection, and waits for their calls.
func (s *Server) Close() {
	s.close(events.ErrClosed)
	s.serving.Lock()
	defer s.serving.Unlock()
}
