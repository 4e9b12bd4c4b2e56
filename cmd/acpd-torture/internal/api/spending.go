package api

import (
	"encoding/json"
	"math"
	"strconv"
)

// USD is an amount in the daemon's smallest unit, the twelfth decimal place of a dollar.
type USD int64

// The amounts that others are made of.
const (
	Cent   USD = 1e10
	Dollar USD = 1e12
)

// usdOf is exact for amounts below some thousands of dollars.
func usdOf(dollars float64) USD { return USD(math.Round(dollars * float64(Dollar))) }

func (u USD) decimal() string { return strconv.FormatFloat(float64(u)/float64(Dollar), 'f', -1, 64) }

func (u USD) String() string { return "$" + u.decimal() }

// MarshalJSON writes a number of dollars.
func (u USD) MarshalJSON() ([]byte, error) { return []byte(u.decimal()), nil }

// UnmarshalJSON reads a number of dollars, and takes null for none.
func (u *USD) UnmarshalJSON(text []byte) error {
	var dollars float64
	err := json.Unmarshal(text, &dollars)
	*u = usdOf(dollars)
	return err
}

// Tokens are the four counts of one call or of many.
type Tokens struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Output     int64 `json:"output_tokens"`
}

// Total returns their sum.
func (t Tokens) Total() int64 { return t.Input + t.CacheRead + t.CacheWrite + t.Output }

// Spent is what an agent, a run or a budget has used.
type Spent struct {
	TokensUsed int64 `json:"tokens_used"`
	Cost       USD   `json:"cost_usd"`
}

// Usage is the sums in a row of a usage report.
type Usage struct {
	Tokens
	Spent
	Calls          int `json:"calls"`
	EstimatedCalls int `json:"estimated_calls"`
}

// Usage returns what a call adds to a usage report.
func (m *Metered) Usage() Usage {
	u := Usage{Calls: 1, Tokens: Tokens{Input: m.InputTokens, CacheRead: m.CacheReadTokens, CacheWrite: m.CacheWriteTokens, Output: m.OutputTokens}}
	u.TokensUsed = u.Total()
	if m.CostUSD != nil {
		u.Cost = usdOf(*m.CostUSD)
	}
	if m.Estimated {
		u.EstimatedCalls = 1
	}
	return u
}

// Plus returns the sum of two.
func (u Usage) Plus(more Usage) Usage {
	u.Input += more.Input
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
	u.Output += more.Output
	u.TokensUsed += more.TokensUsed
	u.Cost += more.Cost
	u.Calls += more.Calls
	u.EstimatedCalls += more.EstimatedCalls
	return u
}

// A UsageRow is a row of a usage report by principal or by provider.
type UsageRow struct {
	Principal string `json:"principal,omitempty"`
	Provider  string `json:"provider,omitempty"`
	Usage
}

// UsageParams are those of usage.report.
type UsageParams struct {
	By []string `json:"by"`
}

// A MeteredStatus describes an agent that has providers.
type MeteredStatus struct {
	Status
	Reason  string `json:"reason"`
	Metrics Spent  `json:"metrics"`
	// An agent with a limit has a Budget until it finishes, and then a RestartBudget.
	Budget        *Spent `json:"budget,omitempty"`
	RestartBudget *Spent `json:"restart_budget,omitempty"`
}

// A MeteredRun is a run of such an agent.
type MeteredRun struct {
	RunID string `json:"run_id"`
	State State  `json:"state"`
	Spent
}

// A PrincipalBudget is the params of budget.set, and an item of budget.list.
type PrincipalBudget struct {
	Principal string `json:"principal"`
	Limit     USD    `json:"max_cost_usd"`
	Cost      USD    `json:"cost_usd,omitempty"`
}

// CostLimit is a spec's limits.
type CostLimit struct {
	Limit USD `json:"max_cost_usd"`
}

// MeteredParams are those of a start or a resume of an agent that has providers.
type MeteredParams struct {
	Params
	Owner     string    `json:"owner,omitempty"`
	Providers []string  `json:"providers,omitempty"`
	Limits    CostLimit `json:"limits,omitzero"`
}
