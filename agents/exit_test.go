package agents

import (
	"syscall"
	"testing"

	"github.com/acpd/acpd/config/wire"
)

func TestARestartThatOnlyStopsIsNotAuditedAsDone(t *testing.T) {
	r := &record{State: wire.StateStopped, PendingAudit: &wire.AuditRecord{Method: "restart", Outcome: wire.OutcomeOK}}
	r.failRestart(syscall.ENOSPC)
	if got := r.takeFinishedAudit().Outcome; got != "unavailable" {
		t.Errorf("the outcome is %q", got)
	}
}
