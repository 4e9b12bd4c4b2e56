//go:build linux

package main

import (
	"io"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/mix"
)

func TestARunPassesOnlyWithEveryIngredientAndNoFinding(t *testing.T) {
	done := map[mix.Ingredient]int{}
	for _, ingredient := range mix.Ingredients {
		done[ingredient] = 1
	}
	if err := report(io.Discard, done, check.Report{}); err != nil {
		t.Errorf("a sound run: %v", err)
	}
	if report(io.Discard, done, check.Report{Findings: []check.Finding{{Kind: check.Lost}}}) == nil {
		t.Error("a run with a finding passed")
	}
	missing := mix.Ingredients[2]
	delete(done, missing)
	if err := report(io.Discard, done, check.Report{}); err == nil || !strings.Contains(err.Error(), string(missing)) {
		t.Errorf("a run without %s: %v", missing, err)
	}
}
