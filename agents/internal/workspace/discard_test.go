package workspace

import (
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// A kill between two deletions would otherwise leave half a checkout, which the next snapshot takes for the agent's work.
func TestADiscardedCheckoutLosesItsNameBeforeAnyFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	watch, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	must(t, err)
	defer unix.Close(watch)
	_, err = unix.InotifyAddWatch(watch, f.Checkout(), unix.IN_MOVE_SELF|unix.IN_DELETE)
	must(t, err)

	must(t, f.DiscardCheckout())

	events := make([]byte, 4096)
	_, err = unix.Read(watch, events)
	must(t, err)
	var first unix.InotifyEvent
	_, err = binary.Decode(events, binary.NativeEndian, &first)
	must(t, err)
	equal(t, "the first event", first.Mask, unix.IN_MOVE_SELF)
	equal(t, "what is left", f.sh(f.Dir, "ls"), "cache\nsnapshots.git\ntmp")
}

func TestWhatAKilledDiscardLeftIsDeletedByTheNextCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	tree := f.work()
	killedHalfWay := func() {
		must(t, os.Rename(f.Checkout(), f.discarded()))
		f.sh(f.discarded(), "rm a.txt")
	}
	killedHalfWay()
	f.ensure(tree)
	equal(t, "the tree", f.snapshot().Tree, tree)
	equal(t, "what is left by Ensure", f.sh(f.Dir, "ls"), "cache\ncheckout\nsnapshots.git\ntmp")

	killedHalfWay()
	must(t, f.DiscardCheckout())
	equal(t, "what is left by DiscardCheckout", f.sh(f.Dir, "ls"), "cache\nsnapshots.git\ntmp")
}
