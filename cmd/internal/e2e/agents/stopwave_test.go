package agents

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// Shims that are stopped together wait for each other's signals before they flush, but must not depend on them.
func TestAFrozenShimDoesNotKeepOtherStopsFromEnding(t *testing.T) {
	r := serve(t, "")
	frozen := r.sh(idle)
	shim := r.ShimOf(frozen)
	harness.Freeze(t, shim)
	frozenStop := later(func() (wire.Status, error) { return r.call("stop", frozen) })
	r.reaches(frozen, wire.StateStopping)

	var stops []func() (wire.Status, error)
	for i := range 4 {
		id := r.sh(fmt.Sprintf("trap 'exit %d' TERM; sleep 600 & wait", i))
		r.sleepers(id, 1)
		stops = append(stops, later(func() (wire.Status, error) { return r.call("stop", id) }))
	}
	for i, stop := range stops {
		expect.Equal(t, "the exit code", *r.ok(stop()).ExitCode, i)
	}
	expect.OK(t, syscall.Kill(shim, syscall.SIGCONT))
	_, _ = frozenStop() // on a slow machine it has timed out, and the shim obeys all the same
	r.ends(frozen, "stopped requested SIGTERM")
}
