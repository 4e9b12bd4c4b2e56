package history

import (
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
)

// A Fleet is the checker's whole input for the scene fleet.
type Fleet struct {
	// Callers has what belongs to no one node: the Calls, Turns, followers, Ledgers, Stalls and Strays.
	// The refusals of its Calls are among the Tries.
	Callers History
	Nodes   []*FleetNode

	// Outages are what was done to the fleet. SlowTimes are those in which the machine itself stood still.
	Outages   []Outage
	SlowTimes []Window

	// Tries are those that had a key or did not succeed.
	Tries        []FleetTry
	TokenChanges []FleetTokenChange
	Subscribers  []*FleetSubscriber
}

// A FleetNode is what one node had in the end.
type FleetNode struct {
	Name string
	// Stored has its Events, Agents, Logs, Runs and Exits.
	Stored History
	// Due is the last of its events that subscribers were given the time to receive.
	Due uint64
	// Tokens are the names of those that it accepts.
	Tokens []string
}

// An Outage is a fault of one node. It lasts until the whole fleet was seen to be in touch again.
type Outage struct {
	Window
	Node string
	// Killed says that the node was killed. Otherwise it was cut off from NATS, or NATS was killed.
	Killed bool
}

// The methods of a FleetTry that are not those of a call.
const (
	HookDelivery      = "delivery"
	FleetSubscription = "fleet subscription"
)

// ScheduledTurn is the turn in every prompt of the fleet's scheduled job.
const ScheduledTurn = "tick"

// A FleetTry is one try at a call through one node.
type FleetTry struct {
	Window
	Method string
	// Via is the node that was called. Node is the one that the call named or that has its target,
	// or "auto", or empty.
	Via, Node string
	// Key is the retry key of new work, and AgentID the target of a stop.
	Key     string `json:",omitempty"`
	AgentID string `json:",omitempty"`
	// Made is the id of the agent or the run that new work was acknowledged with.
	Made    string       `json:",omitempty"`
	Refusal *api.Refusal `json:",omitempty"`
	// Broken is how the connection failed, if it did.
	Broken string `json:",omitempty"`
}

// A FleetTokenChange is the making or the revocation of a token, from its last try until the answer.
type FleetTokenChange struct {
	Window
	Name, Via string
	Revoked   bool
	// Late are the nodes that had not heard of it when they were first asked, after the answer.
	Late []string
}

// A FleetSubscriber is all that one cursor in the fleet's events was sent, by whichever nodes.
type FleetSubscriber struct {
	Name     string
	Receipts []FleetReceipt
}

// A FleetReceipt is an event that arrived. Its Receipt has the seq in its node's own journal.
type FleetReceipt struct {
	Receipt
	Node     string
	FleetSeq uint64
}
