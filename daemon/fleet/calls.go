package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/daemon/fleet/internal/exchange"
	"github.com/acpd/acpd/rpc"
	"github.com/acpd/acpd/rpc/auth"
)

// Open sends a request to a node's [Host].
func (f *Fleet) Open(ctx context.Context, node string, request []byte) (rpc.Exchange, error) {
	m := f.roster.get(node)
	if m == nil {
		return nil, wire.Unreachable(node, false, "the node %q has left the fleet", node)
	} else if absence := f.absence.Load(); absence != nil && isRefusal(*absence) {
		return nil, f.unavailable(false, *absence)
	}
	c := &call{fleet: f, node: node}
	var err error
	if c.Caller, err = exchange.Open(ctx, f.link.Conn, f.subject("node", m.Instance), request); err != nil {
		return nil, c.explain(err)
	}
	return c, nil
}

// A call is an exchange whose errors are fit for a caller.
type call struct {
	*exchange.Caller
	fleet *Fleet
	node  string
}

func (c *call) Receive(ctx context.Context) (message []byte, more bool, err error) {
	if message, more, err = c.Caller.Receive(ctx); err != nil {
		err = c.explain(err)
	}
	return message, more, err
}

func (c *call) explain(err error) error {
	inDoubt := !errors.Is(err, exchange.ErrNotDelivered)
	switch f := c.fleet; {
	case !f.link.IsConnected():
		return wire.Unreachable(c.node, inDoubt, "the node %q cannot reach %q without NATS (%v)", f.options.Node, c.node, f.link.problem())
	case errors.Is(err, nats.ErrNoResponders):
		return wire.Unreachable(c.node, inDoubt, "the node %q is offline", c.node)
	}
	return wire.Unreachable(c.node, inDoubt, "the node %q does not answer", c.node)
}

// news is a change that a bucket has already. Every node would hear of it
// there, but perhaps only after a caller who knows of it has called.
type news struct {
	Member    *member      `json:"member,omitempty"`
	Forgotten string       `json:"forgotten,omitempty"`
	Token     *auth.Record `json:"token,omitempty"`
}

// announce returns once every other node has taken in some news, or is silent.
func (f *Fleet) announce(ctx context.Context, n news) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	request, _ := json.Marshal(n) // plain data
	var telling sync.WaitGroup
	for _, m := range f.roster.all() {
		if m.Instance == f.instance {
			continue
		}
		telling.Go(func() {
			if c, err := exchange.Open(ctx, f.link.Conn, f.subject("news", m.Instance), request); err == nil {
				_, _, _ = c.Receive(ctx)
				c.Close()
			}
		})
	}
	telling.Wait()
}

func (f *Fleet) hear(_ context.Context, request []byte, _ func(iter.Seq[[]byte]) error) []byte {
	var n news
	switch err := json.Unmarshal(request, &n); {
	case err != nil:
	case n.Member != nil && n.Member.Name != f.options.Node:
		f.roster.put(keyFor(n.Member.Name), n.Member)
	case n.Forgotten != "" && n.Forgotten != f.options.Node:
		f.roster.put(keyFor(n.Forgotten), nil)
	// A revocation is announced even if it was not stored, and may then be of a token that the fleet never had.
	case n.Token != nil && (n.Token.Hash != "" || f.options.Keyring.Follows(*n.Token)):
		_ = f.adopt(*n.Token) // it fails only as the daemon exits
	}
	return nil
}
