package e2e

import (
	"flag"
	"os"
	"testing"

	"github.com/acpd/acpd/cmd/internal/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so the default of one for each core is too few.
	// The command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	os.Exit(harness.Main(m))
}
