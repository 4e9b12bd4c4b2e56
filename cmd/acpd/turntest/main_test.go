package turntest

import (
	"flag"
	"os"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

func TestMain(m *testing.M) {
	fakeagent.RunIfAsked()
	// These tests mostly wait, so the default of one for each core is too few.
	// The command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(harness.Main(m))
}

func refused(t *testing.T, err error, code wire.Code, mentions ...string) {
	t.Helper()
	if wire.CodeOf(err) != code {
		t.Fatalf("got %v (%v), want %v", wire.CodeOf(err), err, code)
	}
	expect.Contains(t, err.Error(), mentions...)
}

// errorOf keeps only the error of a call.
func errorOf[T any](_ T, err error) error { return err }

// value returns what a field that may be null holds, or its zero value.
func value[T any](field *T) (v T) {
	if field != nil {
		v = *field
	}
	return v
}

func each[T, R any](items []T, pick func(T) R) (picked []R) {
	for _, item := range items {
		picked = append(picked, pick(item))
	}
	return picked
}
