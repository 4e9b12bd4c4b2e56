package spending

import (
	"os"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// startFromACopy starts an agent, whose gateway has served one call, from binaries that the test may change.
func startFromACopy(t *testing.T) (*fixture, *agent) {
	f := newFixture(t, sleeper("p", ""))
	f.Binary = harness.Install(t, "acpd", "acpd-shim")
	f.serve()
	a := f.start("p")
	a.call()
	a.awaitCost(callCost)
	return f, a
}

func TestAGatewayComesBackAfterTheBinariesAreDeleted(t *testing.T) {
	f, a := startFromACopy(t)
	first := a.gatewayPID()
	f.Kill()
	expect.OK(t, os.Remove(f.Binary))
	expect.OK(t, os.Remove(f.Binary+"-shim"))
	expect.OK(t, syscall.Kill(first, syscall.SIGKILL))
	harness.Eventually(t, "there is another gateway", func() bool {
		pid := a.gatewayPID()
		return pid != 0 && pid != first
	})
	a.call()
}

func TestABinaryThatWasOverwrittenIsNotRunAsAGateway(t *testing.T) {
	f, a := startFromACopy(t)
	shim, gateway := f.ShimOf(a.id), a.gatewayPID()
	f.Kill()
	harness.Freeze(t, shim)
	harness.Eventually(t, "the shim is frozen", func() bool {
		for _, p := range f.Processes() {
			if p.PID == shim {
				return p.State == 'T'
			}
		}
		return false
	})
	expect.OK(t, syscall.Kill(gateway, syscall.SIGKILL))
	harness.Eventually(t, "nothing executes the binary, so that it can be written", func() bool {
		return os.WriteFile(f.Binary, []byte("#!/bin/sh\nexit 1\n"), 0o755) == nil
	})
	expect.OK(t, syscall.Kill(shim, syscall.SIGCONT))
	f.Binary = harness.Binary(t)
	f.serve()
	var status wire.Status
	harness.Eventually(t, "the agent has ended", func() bool {
		status = a.status()
		return status.State.Final()
	})
	expect.Contains(t, status.Detail, "the daemon's binary was overwritten in place")
}
