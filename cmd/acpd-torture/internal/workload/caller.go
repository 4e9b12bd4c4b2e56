//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// retryDelay paces a caller that has been refused or cut off.
const retryDelay = 25 * time.Millisecond

// A transport is a way to reach the daemon with one token.
type transport struct {
	name      Activity
	client    *api.Client
	webSocket bool
	// principal is the token's. It is empty for the owner.
	principal string
}

func transportsOver(tcp, unix *api.Client, principal string) []transport {
	return []transport{
		{byWebSocket, tcp, true, principal},
		{byUnixWebSocket, unix, true, principal},
		{byPost, tcp, false, principal},
		{byUnixPost, unix, false, principal},
	}
}

// transports returns the owner's four.
func (m *Workload) transports() []transport { return transportsOver(m.tcp, m.unix, "") }

// transportsWith returns the four of another principal's token.
func (m *Workload) transportsWith(principal, token string) []transport {
	return transportsOver(api.NewClient(token, m.daemon.Dialer("tcp")), api.NewClient(token, m.daemon.Dialer("unix")), principal)
}

// newPrincipal makes a token with a role, and returns its transports.
func (m *Workload) newPrincipal(ctx context.Context, name, role string) ([]transport, error) {
	c := m.newCaller("maker of "+name, m.transports()[0])
	defer c.hangUp()
	params := struct {
		Name    string `json:"name"`
		Role    string `json:"role"`
		Replace bool   `json:"replace"`
	}{Name: name, Role: role, Replace: true}
	var created struct{ Token string }
	if err := c.call(ctx, "token.create", params, &created); err != nil {
		return nil, fmt.Errorf("cannot make a token for %s: %w", name, err)
	}
	return m.transportsWith(name, created.Token), nil
}

// A caller makes one call at a time over one transport.
type caller struct {
	*Workload
	chooser
	name      string
	transport transport
	socket    *api.Socket
}

func (m *Workload) newCaller(name string, t transport) *caller {
	return &caller{Workload: m, chooser: m.chooserFor(name), name: name, transport: t}
}

func (c *caller) hangUp() {
	if c.socket != nil {
		c.socket.Close()
		c.socket = nil
	}
}

// send makes one try at a call, and records nothing.
func (c *caller) send(ctx context.Context, method string, p, result any) (err error) {
	if !c.transport.webSocket {
		err = c.transport.client.Call(ctx, method, p, result)
	} else {
		if c.socket == nil {
			c.socket, err = c.transport.client.Connect(ctx, "/rpc")
			if err != nil {
				return err
			}
		}
		err = c.socket.Call(ctx, method, p, result)
	}
	if err == nil {
		c.count(c.transport.name)
	} else if refusalIn(err) == nil {
		c.hangUp()
	}
	return err
}

// call sends a call that is safe to repeat until it has an answer that will stand.
func (c *caller) call(ctx context.Context, method string, p, result any) error {
	return c.retry(ctx, method+" "+string(api.Encode(p)), func(ctx context.Context) error {
		began := time.Now()
		return c.noteRefusal(method, began, c.send(ctx, method, p, result))
	})
}

// noteRefusal records err if it is a refusal, and returns it.
func (c *caller) noteRefusal(method string, began time.Time, err error) error {
	return c.noteRefusalOf(c.transport.principal, method, began, err)
}

func (m *Workload) noteRefusalOf(principal, method string, began time.Time, err error) error {
	if refusal := refusalIn(err); refusal != nil {
		m.noteCall(history.Call{Window: since(began), Principal: principal, Method: method, Refusal: refusal})
	}
	return err
}

func (m *Workload) noteCall(call history.Call) {
	m.record(func(h *history.History) { h.Calls = append(h.Calls, call) })
	if call.Refusal != nil && strings.Contains(call.Refusal.Message, "free some space") {
		m.count(refusedForRoom)
	}
}

// errNotYet has retry try again.
var errNotYet = errors.New("it has not come about")

// retry repeats a try until it succeeds, is refused for good, or has stalled.
func (m *Workload) retry(ctx context.Context, what string, try func(context.Context) error) error {
	patience, cancel := context.WithTimeout(ctx, m.Patience)
	defer cancel()
	for {
		err := try(patience)
		if refusal := refusalIn(err); err == nil || refusal != nil && refusal.Data.Reason != "unavailable" {
			return err
		}
		if !sleep(patience, retryDelay) {
			if ctx.Err() == nil {
				stall := fmt.Sprintf("%.200s, for %v until %s: %v", what, m.Patience, time.Now().UTC().Format(time.TimeOnly), err)
				m.record(func(h *history.History) { h.Stalls = append(h.Stalls, stall) })
			}
			return err
		} else if !errors.Is(err, errNotYet) {
			m.count(callRepeated)
		}
	}
}

func refusalIn(err error) *api.Refusal {
	refusal, _ := errors.AsType[*api.Refusal](err)
	return refusal
}
