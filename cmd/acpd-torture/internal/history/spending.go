package history

import (
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

// Spending is what the part spending knows.
type Spending struct {
	Spenders []*Spender
	// Requests are the changes that were asked for, and any other call with a try that failed.
	Requests     []Request
	GatewayKills map[string][]Window // by agent id

	// Bills are the provider's ledger, and Ledgers the agents', by id.
	Bills   []model.Bill
	Ledgers map[string][]ledger.Entry
	// KeySeen are the replies and files of the daemon's in which the provider's key was found.
	KeySeen []string

	// What was stored. An agent that was removed has the status that it had just before.
	Agents                  []api.MeteredStatus
	Runs                    []api.MeteredRun
	Budgets                 []api.PrincipalBudget
	ByPrincipal, ByProvider []api.UsageRow
}

// A Spender is a principal with a budget, whose plain agent and whose turns call the provider.
type Spender struct {
	Name string
	// Orders holds each at the index of its number, and RunIDs the run of each that is a turn's.
	Orders []model.Order
	RunIDs map[int]string
	// PlainID is the agent with a budget of its own.
	PlainID string
	// Limits are the principal's, and PlainLimits that agent's. Both only rise.
	Limits, PlainLimits []Limit
	// Told holds, by agent id, the most that a status has said to be spent and stored.
	Told map[string]api.USD
}

// A Limit is that of a budget. It may be in force From the moment at which it was first sent.
type Limit struct {
	From   time.Time
	Amount api.USD
}
