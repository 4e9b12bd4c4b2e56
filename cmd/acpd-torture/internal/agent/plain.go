//go:build linux

package agent

import (
	"encoding/json"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

// A Plan is what a plain agent does in each attempt.
type Plan struct {
	// It prints Bursts of Lines each, on its two streams in turn, with a Rest after each.
	Bursts, Lines int
	Rest          time.Duration
	Children      int
	// Calls are made to a model after that, each in one attempt only.
	Calls []model.Order `json:",omitempty"`
	// Code is what it then exits with, unless it Lingers.
	Code    int
	Lingers bool
	// Stubborn ignores SIGTERM.
	Stubborn bool
}

// Plain carries out a plan, given as JSON. It returns only if it cannot.
func Plain(ledgers, encodedPlan string) error {
	var plan Plan
	if err := json.Unmarshal([]byte(encodedPlan), &plan); err != nil {
		return err
	}
	l, err := begin(ledgers, plan.Stubborn)
	if err != nil {
		return err
	}
	for range plan.Children {
		if err := l.fork(); err != nil {
			return err
		}
	}
	for burst := range plan.Bursts {
		l.print([]string{ledger.Stdout, ledger.Stderr}[burst%2], plan.Lines)
		time.Sleep(plan.Rest)
	}
	l.callModel(plan.Calls)
	if plan.Lingers {
		linger()
	}
	l.exit(plan.Code)
	return nil
}
