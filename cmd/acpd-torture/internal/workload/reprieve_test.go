//go:build linux

package workload

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

func TestTheKillsStayPausedWhenASparedDaemonExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &killer{Workload: &Workload{starved: make(chan chan struct{}, 1)}, process: &host.Process{Gone: make(chan struct{})}}
		k.Patience = time.Minute
		answered := make(chan struct{})
		k.starved <- answered
		close(k.process.Gone)
		k.spareForStarvedCalls(t.Context())

		k.process = &host.Process{Gone: make(chan struct{})}
		began := time.Now()
		time.AfterFunc(time.Second, func() { close(answered) })
		k.spareForStarvedCalls(t.Context())
		if spared := time.Since(began); spared != time.Second {
			t.Errorf("the next daemon was spared for %v, and answered after a second", spared)
		}
	})
}
