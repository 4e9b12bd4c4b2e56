// Package expect holds the assertions that the tests of the binary share. It is
// the daemon's own, not a public API.
package expect

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// OK ends the test if err is not nil.
func OK(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

// Contains fails the test for each part that text lacks.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}
