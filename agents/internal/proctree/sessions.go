package proctree

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
)

// Now returns the time on the clock of [Process.Start].
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel with pidfds has that clock
	return uint64(time.Duration(now.Nano()).Milliseconds() / msPerTick)
}

// EndSessionsSince ends the processes in every session of the tree that began
// at since or later, except that of main. It sends SIGTERM, and SIGKILL after
// grace, and gives up after as long again, or at once when it is [osfile.Starved].
func (t Tree) EndSessionsSince(since uint64, main Process, grace time.Duration) error {
	began := time.Now()
	for warned := false; ; time.Sleep(5 * time.Millisecond) {
		members, err := t.members()
		if err != nil {
			return err // a partial view could not tell which sessions are older
		}
		older := map[int]bool{main.PID: true}
		for _, p := range members {
			older[p.session] = older[p.session] || p.Start < since
		}
		members = slices.DeleteFunc(members, func(p stat) bool { return older[p.session] })
		switch waited := time.Since(began); {
		case len(members) == 0:
			return nil
		case waited > 2*grace:
			return kill(members, nil)
		case waited > grace:
			err = kill(members, nil)
		case !warned:
			warned = true
			err = signal(members, unix.SIGTERM)
		}
		if osfile.Starved(err) { // the last kill tells of any other failure
			return err
		}
	}
}
