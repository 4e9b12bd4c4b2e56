//go:build linux

package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
)

// A sabotage replaces one string in the daemon's source, for one build.
type sabotage struct {
	file, sound, broken string
	// only names the parts that run, as the flag does. By default it is "core".
	only string
	// flags follow those that every sabotage is run with, and so override them.
	flags []string
	// The checker must report the kind, in words that match about.
	kind  check.Kind
	about string
}

func allSabotages() map[string]sabotage {
	all := map[string]sabotage{}
	for _, some := range []map[string]sabotage{coreSabotages, faultsSabotages, spendSabotages, unattendedSabotages, boundedSabotages, fleetSabotages} {
		maps.Copy(all, some)
	}
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// locate returns the path and the source of the sabotage's file.
func (s sabotage) locate(t *testing.T) (string, string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", s.file))
	must(t, err)
	source, err := os.ReadFile(path)
	must(t, err)
	if n := strings.Count(string(source), s.sound); n != 1 {
		t.Fatalf("%s has %q %d times, not once: move this sabotage to where that code is now", s.file, s.sound, n)
	}
	return path, string(source)
}

func TestEachSabotageHasItsPlaceInTheSource(t *testing.T) {
	for name, s := range allSabotages() {
		t.Run(name, func(t *testing.T) { s.locate(t) })
	}
}
