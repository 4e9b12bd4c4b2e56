package rpc

import (
	"context"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/rpc/auth"
)

var (
	errRevoked   = wire.Errorf(wire.CodeUnauthenticated, "the token has expired or was revoked")
	errAnonymous = wire.Errorf(wire.CodeUnauthenticated, "a connection must authenticate within %v", AuthenticateTimeout)

	// jsonrpc2 logs what it was sent, which may be secret.
	discardLog = log.New(io.Discard, "", 0)
)

// A conn is a WebSocket or one POST: a caller, its calls and its subscriptions.
type conn struct {
	server *Server
	// ctx ends with the connection, and its cause says why.
	ctx     context.Context
	end     context.CancelCauseFunc
	traceID string
	// source and via go into audit records. onBehalfOf applies to every call.
	source, via, onBehalfOf string
	caller                  atomic.Pointer[auth.Principal]
	share                   *share // set before caller
	// lastReply is closed once a call that ends the connection's own token has been answered.
	lastReply atomic.Pointer[chan struct{}]
	adapter   adapter
	// sink returns where a subscription's events go. It is nil on a POST.
	sink  func(ctx context.Context, subscription string, batched bool) events.Sink
	lanes lanes
	work  sync.WaitGroup
	// download takes the archive of a backup. It is nil on every other route.
	download io.Writer

	mu      sync.Mutex
	streams map[string]*stream
}

func (s *Server) newConn(caller *auth.Principal, traceID string) *conn {
	c := &conn{server: s, traceID: traceID, source: wire.SourceRPC, streams: map[string]*stream{}}
	c.ctx, c.end = context.WithCancelCause(turns.WithPacer(s.closing, func(ctx context.Context, piece func()) { c.share.work(ctx, piece) }))
	c.adapter.inFlight = map[uint64]*slot{}
	if caller != nil {
		c.identify(caller)
	}
	return c
}

// identify ties the connection to a token, for as long as that is valid.
func (c *conn) identify(caller *auth.Principal) {
	c.share = c.server.shares.join(c.ctx, caller.Name)
	c.caller.Store(caller)
	unhook := context.AfterFunc(caller.Valid(), func() {
		if answered := c.lastReply.Load(); answered != nil {
			select {
			case <-*answered:
			case <-time.After(closeGrace):
			}
		}
		c.end(errRevoked)
	})
	context.AfterFunc(c.ctx, func() { unhook() })
}

func (c *conn) messageLimit() int64 {
	if c.caller.Load() == nil {
		return maxAnonymousMessage
	}
	return maxMessage
}

func errTooLarge(limit int64) *wire.Error {
	if limit == maxAnonymousMessage {
		return wire.Errorf(wire.CodeLimitExceeded, "a message may be at most %d KiB before authenticating", limit>>10)
	}
	return wire.Errorf(wire.CodeLimitExceeded, "a message may be at most %d MiB", limit>>20)
}

// serve answers messages until receive fails, which it must once ctx has ended.
func (c *conn) serve(receive func() ([]byte, error), answer func([]byte) error) {
	if c.caller.Load() == nil {
		defer time.AfterFunc(AuthenticateTimeout, func() {
			if c.caller.Load() == nil {
				c.end(errAnonymous)
			}
		}).Stop()
	}
	c.adapter.receive, c.adapter.answer = receive, answer
	rpc := jsonrpc2.NewConn(context.Background(), &c.adapter, c, jsonrpc2.OnSend(c.adapter.onSend), jsonrpc2.SetLogger(discardLog))
	<-rpc.DisconnectNotify()
	c.end(io.EOF)
	c.work.Wait()
}

// Handle implements [jsonrpc2.Handler]. It runs on the read loop.
func (c *conn) Handle(_ context.Context, rpc *jsonrpc2.Conn, req *jsonrpc2.Request) {
	call := &call{Server: c.server, ctx: c.ctx, conn: c, method: c.server.methods[req.Method], caller: c.caller.Load()}
	switch {
	case c.ctx.Err() != nil:
	case call.method == nil:
		c.reply(rpc, req.ID, c.server.methodNotFound(req.Method))
	case call.caller == nil:
		c.run(rpc, req, call) // so that a call sent right behind authenticate has its token
	default:
		c.work.Go(func() { c.run(rpc, req, call) })
	}
}

func (c *conn) run(rpc *jsonrpc2.Conn, req *jsonrpc2.Request, call *call) {
	call.queues = call.method.is(bulky)
	defer call.leaveLane()
	result, failure := c.server.dispatch(call, c.adapter.paramsOf(req.ID))
	var encoded []byte
	if failure == nil {
		var err error
		if encoded, err = call.encode(result); err != nil {
			c.end(err)
			return
		}
	}
	c.adapter.prepare(req.ID, encoded, call.afterReply)
	if failure == nil || c.ctx.Err() == nil { // else the transport says why the connection ended
		c.reply(rpc, req.ID, failure)
	}
}

// reply sends a failure, or else the result that the adapter has.
func (c *conn) reply(rpc *jsonrpc2.Conn, id jsonrpc2.ID, failure *wire.Error) {
	var err error
	if failure != nil {
		e := &jsonrpc2.Error{Code: int64(failure.Code), Message: failure.Message}
		e.SetError(failure.Data)
		err = rpc.ReplyWithError(c.ctx, id, e)
	} else {
		err = rpc.Reply(c.ctx, id, nil)
	}
	if err != nil {
		c.end(err)
	}
}
