package agents

import (
	"context"

	"github.com/acpd/acpd/config/wire"
)

// A revision is an agent as readers see it. It never changes, and it leads to
// the revision that replaced it, so a reader can follow every later one in order.
type revision struct {
	*record
	// provisional marks an ending that is certain, but cannot be stored until there is room on the disk.
	provisional bool
	// stuck names a process that a stop cannot end.
	stuck string
	// busy is the agent's flag of that name.
	busy bool

	// replaced closes once next is set.
	replaced chan struct{}
	next     *revision
}

// publish makes rev what readers see. The caller holds mu.
func (a *Agent) publish(rev revision) {
	rev.busy = a.busy
	rev.replaced = make(chan struct{})
	if old := a.latest.Swap(&rev); old != nil {
		old.next = &rev
		close(old.replaced)
	}
}

// await returns the first revision, from this one on, that done accepts. It
// misses none, however soon that was replaced.
func (rev *revision) await(ctx context.Context, done func(*revision) bool) (*revision, error) {
	for !done(rev) {
		select {
		case <-rev.replaced:
			rev = rev.next
		case <-ctx.Done():
			return rev, ctx.Err()
		}
	}
	return rev, nil
}

// attemptEnded reports whether the attempt with that number has ended.
func (rev *revision) attemptEnded(number int) bool {
	return rev.Attempt.Number != number || rev.State.Final() || rev.State == wire.StateBackoff
}
