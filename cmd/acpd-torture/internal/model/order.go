// Package model is a mock provider of models, and the client with which agents call it.
// The provider keeps its own ledger, with which the daemon's charges are compared.
package model

import (
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
)

// An API is one in which the provider is called. The daemon has a provider of the same name for each.
type API string

// The APIs.
const (
	Anthropic API = "anthropic"
	OpenAI    API = "openai"
)

// Name is that of the only model.
const Name = "mock"

// A Fate is what the provider does with a call.
type Fate string

// The fates.
const (
	Answer Fate = "answer"
	// Refuse answers with an error that quotes the key.
	Refuse Fate = "refuse"
	// BreakOff drops the connection in the middle of the reply.
	BreakOff Fate = "break off"
	// KillGateway has the caller's gateway killed in the middle of the reply.
	KillGateway Fate = "kill the gateway"
)

// An Order is a call that an agent is to make. The agent sends it on as its message, and the provider obeys it.
type Order struct {
	// Number is below MaxOrders, and no two of one principal's orders share it.
	Number int
	API    API
	Stream bool `json:",omitempty"`
	Fate   Fate
	// Takes is how long the reply takes.
	Takes time.Duration
	// Output is the number of tokens in it, which is at most the cap.
	Output int64
	// AgentID is filled in by the agent.
	AgentID string `json:",omitempty"`
}

// MaxOrders bounds the number of an order.
//
// A charge has no id, so its count of input tokens tells which call it is for. Both the
// provider's count and an estimate from the request's size leave the number when divided by this.
const MaxOrders = 200

// NumberOf returns the number of the order that has been charged some tokens.
func NumberOf(t api.Tokens) int { return int(t.Input % MaxOrders) }

// Cap returns the most output that the call asks for. One API's is above what an estimate assumes, and one below.
func (o Order) Cap() int64 {
	if o.API == OpenAI {
		return 1200
	}
	return 600
}

// RequestBytes returns the size of the call's body.
func (o Order) RequestBytes() int64 { return 4 * int64(MaxOrders+o.Number) }

// Usage returns what the provider counts for the call.
func (o Order) Usage() api.Tokens {
	usage := api.Tokens{Input: int64(2*MaxOrders + o.Number), CacheRead: o.Output % 97, Output: o.Output}
	if o.API == Anthropic {
		usage.CacheWrite = o.Output % 89
	}
	return usage
}

// Prices are those of Cost, in the form of the daemon's configuration.
const Prices = `{"input": 0.37, "output": 15.11, "cache_read": 0.03, "cache_write": 0.41}`

// Cost returns the price of some tokens.
func Cost(t api.Tokens) api.USD {
	const centPerMillion = api.Cent / 1_000_000
	return centPerMillion * api.USD(37*t.Input+1511*t.Output+3*t.CacheRead+41*t.CacheWrite)
}
