//go:build linux

package workload

import (
	"context"
	"time"
)

// On a busy machine, a call that runs many programs can need longer than any daemon is let live.
// That is no fault of the daemon's, so the kills pause for such a call well before it counts as stalled.

// longCall is call, for one that starts from the beginning in each daemon and takes long.
func (c *caller) longCall(ctx context.Context, method string, p, result any) error {
	done := make(chan struct{})
	defer close(done)
	timer := time.AfterFunc(c.Patience/6, func() {
		select {
		case c.starved <- done:
		case <-done:
		}
	})
	defer timer.Stop()
	return c.call(ctx, method, p, result)
}

// spareForStarvedCalls lets the daemon live until it has answered each long call that is overdue.
// If another fault ends the daemon first, the next one is spared for the same call.
func (k *killer) spareForStarvedCalls(ctx context.Context) {
	for {
		if k.sparedFor == nil {
			select {
			case k.sparedFor = <-k.starved:
			default:
				return
			}
		}
		k.wait(ctx, k.sparedFor, k.Patience)
		select {
		case <-k.sparedFor:
			k.sparedFor = nil
		default:
			return
		}
	}
}
