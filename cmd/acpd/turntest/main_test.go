package turntest

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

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

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.1000s\nwant %.1000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

func refused(t *testing.T, err error, code wire.Code, mentions ...string) {
	t.Helper()
	if wire.CodeOf(err) != code {
		t.Fatalf("got %v (%v), want %v", wire.CodeOf(err), err, code)
	}
	contains(t, err.Error(), mentions...)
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
