//go:build linux

package main

import (
	"io"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

func TestARunPassesOnlyWithEveryIngredientAndNoFinding(t *testing.T) {
	sound := scene.Outcome{Required: []scene.Activity{"kills"}, Done: map[scene.Activity]int{"kills": 1}}
	beside := func(other scene.Outcome) error { return report(io.Discard, merge([]scene.Outcome{sound, other})) }
	if err := beside(sound); err != nil {
		t.Errorf("a sound run: %v", err)
	}
	if beside(scene.Outcome{Verdict: check.Report{Findings: []check.Finding{{Kind: check.Lost}}}}) == nil {
		t.Error("a run with a finding passed")
	}
	if err := beside(scene.Outcome{Required: sound.Required}); err == nil || !strings.Contains(err.Error(), "kills") {
		t.Errorf("a run with a scene without kills: %v", err)
	}
}
