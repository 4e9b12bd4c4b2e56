//go:build linux

package fleet

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

const (
	pulseInterval = 250 * time.Millisecond
	// longestPulse is far more than a sound machine needs. A call makes several flushes, and
	// a node counts as silent after two seconds.
	longestPulse = pulseInterval + 500*time.Millisecond
)

// watchMachine records the times in which this process could not sleep, wake and flush one byte
// promptly. A node that the machine holds up is as silent as one that is cut off.
func (f *fleet) watchMachine(ctx context.Context) {
	pulse, err := os.Create(filepath.Join(f.Dir, "pulse"))
	if err != nil {
		f.abort(err)
		return
	}
	defer pulse.Close()
	for began := time.Now(); scene.Sleep(ctx, pulseInterval); began = time.Now() {
		_, err := pulse.WriteAt([]byte{1}, 0)
		if err := cmp.Or(err, pulse.Sync()); err != nil {
			f.abort(err)
		}
		if time.Since(began) > longestPulse {
			f.record(func(h *history.Fleet) { h.SlowTimes = append(h.SlowTimes, since(began)) })
		}
	}
}
