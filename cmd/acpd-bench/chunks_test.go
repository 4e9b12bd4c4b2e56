//go:build linux

package main

import (
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/chunks"
	"github.com/acpd/acpd/cmd/internal/expect"
)

func TestChunksMeasuresEveryRow(t *testing.T) {
	var out strings.Builder
	suite := chunks.Suite{Options: options(t, &out), Sizes: chunks.Sizes{Long: 1100, Slow: 3}}
	suite.Release = suite.Acpd
	expect.OK(t, suite.Run(t.Context()))
	if table := out.String(); strings.Contains(table, "| – |") || !strings.Contains(table, "10 times") {
		t.Errorf("a figure is missing:\n%s", table)
	}
}
