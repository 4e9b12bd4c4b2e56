// Package control holds what a shim and its gateway say to each other. It is the
// daemon's own, not a public API.
//
// Both write one JSON value to a line on a socket pair. The shim sends a [Start], and then
// an [Order] after each change. The gateway sends its whole [State] after each change.
// Both are of the same build, so these messages need no version.
//
// The shim imports this package, so it must stay as light as package shim.
package control

import (
	"encoding/json"

	"github.com/acpd/acpd/config/wire"
)

const (
	// ProcessName makes the binary a gateway, and keeps it out of the way of "pkill acpd".
	ProcessName = "agent-gateway"
	// ListenerFD is the gateway's listening socket. Its standard input is the socket to the shim.
	ListenerFD = 3
)

// An Amount is some tokens and some money. Neither is negative.
type Amount struct {
	Tokens int64    `json:"tokens"`
	Cost   wire.USD `json:"cost_usd"`
}

// Unlimited is more than can be spent. A sum that would pass it stays there.
var Unlimited = Amount{Tokens: int64(wire.MaxUSD), Cost: wire.MaxUSD}

// AmountOf returns what a call counts for in a budget.
func AmountOf(call wire.ModelCall) Amount {
	amount := Amount{Tokens: call.Total()}
	if call.CostUSD != nil {
		amount.Cost = *call.CostUSD
	}
	return amount
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(more Amount) Amount {
	return Amount{Tokens: a.Tokens + min(more.Tokens, Unlimited.Tokens-a.Tokens), Cost: a.Cost.Plus(more.Cost)}
}

// Max returns the higher tokens and the higher cost of two amounts.
func (a Amount) Max(other Amount) Amount {
	return Amount{Tokens: max(a.Tokens, other.Tokens), Cost: max(a.Cost, other.Cost)}
}

// Reaches names the part of a limit that an amount has reached, or returns "".
func (a Amount) Reaches(limit Amount) wire.Reason {
	switch {
	case a.Cost >= limit.Cost && limit.Cost != Unlimited.Cost:
		return wire.ReasonMaxCost
	case a.Tokens >= limit.Tokens && limit.Tokens != Unlimited.Tokens:
		return wire.ReasonMaxTokens
	}
	return ""
}

// A Start is the first message to a gateway.
type Start struct {
	Attempt int `json:"attempt"`
	// Options are those of package gateway. They may hold keys, and so are never stored.
	Options json.RawMessage `json:"options"`
	Order   Order           `json:"order"`
}

// An Order says what a gateway may do. Each replaces the one before.
type Order struct {
	// Number counts the orders.
	Number uint64 `json:"number"`
	// Share is how much the attempt may have spent in all before its calls are held.
	Share Amount `json:"share"`
	// Hold keeps every call from being sent, because the agent is paused.
	Hold bool `json:"hold,omitempty"`
	// Cancels counts the runs that were cut short. Each ends the requests that are held just then.
	Cancels uint64 `json:"cancels,omitempty"`
	// Released is the last line of the call log that the daemon no longer needs.
	Released uint64 `json:"released,omitempty"`
}

// A State is where a gateway stands.
type State struct {
	// Order is the number of the order that it obeys.
	Order uint64 `json:"order"`
	// Line is the last line of the call log.
	Line uint64 `json:"line"`
	// Spent is the sum of the calls that have ended.
	Spent Amount `json:"spent"`
	// Committed is Spent and the reservations of the calls in flight, but for the
	// largest. Even with no share, spending ends at most one call above it.
	Committed Amount `json:"committed"`
	InFlight  int    `json:"in_flight"`
	// Held counts the requests that wait.
	Held int `json:"held"`
}
