package spending

import (
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/config/wire"
)

func TestALostAgentEndsOnlyAfterItsGateway(t *testing.T) {
	f := serve(t, sleeper("p", ""))
	a := f.start("p")
	a.call()
	s, release := a.beginSlowCall()
	expect.OK(t, syscall.Kill(f.ShimOf(a.id), syscall.SIGKILL))
	a.awaitState(wire.StateFailed, wire.ReasonLost)
	release()
	if s.finish() == nil {
		t.Error("the gateway went on recording calls after the daemon had read its log for the last time")
	}
	expectOneEstimate(t, a, 2)
}
