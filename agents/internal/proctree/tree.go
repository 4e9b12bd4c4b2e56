package proctree

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
)

const (
	// msPerTick is fixed by the kernel's interface (USER_HZ is 100).
	msPerTick = 10
	// A thread that waits inside the kernel stops before it runs any code of its
	// own. It counts as frozen after this long, because one that waits for a
	// frozen child of vfork would never get there.
	kernelWaitGrace = 200 * time.Millisecond
)

// A Tree is the descendants of a process, without that process. The root must
// be a subreaper, or orphans leave the tree.
type Tree struct{ Root Process }

// walk returns the root and then its descendants, parents before children. It
// may miss a process that is forked or orphaned while it runs. With an error, which
// is always [osfile.Starved], it may miss any.
func (t Tree) walk() (found []stat, starved error) {
	root, err := readStat(procPath(t.Root.PID, "stat"))
	if err != nil || root.Process != t.Root {
		return nil, starvation(err)
	}
	found = []stat{root}
	seen := map[int]bool{root.PID: true}
	for i := 0; i < len(found); i++ {
		threads, err := found[i].threadDirs()
		starved = cmp.Or(starved, err)
		for _, thread := range threads {
			children, err := readFile(thread + "/children")
			starved = cmp.Or(starved, starvation(err))
			for field := range strings.FieldsSeq(children) {
				pid, _ := strconv.Atoi(field)
				child, err := readStat(procPath(pid, "stat"))
				starved = cmp.Or(starved, starvation(err))
				// The parent tells a child from a stranger who has its pid by now.
				if err == nil && seen[child.parent] && !seen[pid] {
					seen[pid] = true
					found = append(found, child)
				}
			}
		}
	}
	return found, starved
}

func (t Tree) members() ([]stat, error) {
	found, err := t.walk()
	return slices.DeleteFunc(found, func(s stat) bool { return s.Process == t.Root || s.dead() }), err
}

// signal signals every process that it can, and names the first that it cannot.
func signal(processes []stat, sig unix.Signal) (first error) {
	for _, p := range processes {
		if err := p.Signal(sig); err != nil && first == nil {
			first = fmt.Errorf("cannot signal %v: %w", p, err)
		}
	}
	return first
}

// Freeze stops every process, and returns once two passes in a row have found
// none running. After an error, the tree runs as before.
func (t Tree) Freeze(timeout time.Duration) error {
	began := time.Now()
	for quiet, pause := 0, 50*time.Microsecond; quiet < 2; {
		waited := time.Since(began)
		members, err := t.members()
		running := slices.DeleteFunc(members, func(s stat) bool { return frozen(s, waited > kernelWaitGrace) })
		if len(running) == 0 && err == nil {
			quiet++
			continue
		}
		err = cmp.Or(err, signal(running, unix.SIGSTOP))
		if err == nil && waited > timeout {
			err = fmt.Errorf("%v did not freeze within %v", running[0], timeout)
		}
		if err != nil {
			_ = t.Thaw() // it can only fail for the same process
			return err
		}
		time.Sleep(pause)
		quiet, pause = 0, min(2*pause, 20*time.Millisecond)
	}
	return nil
}

func frozen(p stat, acceptKernelWait bool) bool {
	dirs, starved := p.threadDirs()
	for _, dir := range dirs {
		thread, err := readStat(dir + "/stat")
		if osfile.Starved(err) {
			return false
		} else if err != nil || strings.IndexByte("TtZX", thread.state) >= 0 {
			continue
		}
		if thread.state != 'D' || !acceptKernelWait || p.Signal(unix.SIGSTOP) != nil {
			return false
		}
	}
	return starved == nil
}

// Thaw lets every process go on. Children go first, so that no parent wakes to
// find a child stopped.
func (t Tree) Thaw() error {
	members, err := t.members()
	slices.Reverse(members)
	return cmp.Or(err, signal(members, unix.SIGCONT))
}

// Terminate sends SIGTERM once to every process, frozen or not. It stops them
// for that moment, so that none can fork a child that misses the signal, and
// none of the children that their signal handlers start receives it.
func (t Tree) Terminate() {
	const maxPasses = 20 // a process that we may not signal can fork for ever
	var held []stat
	seen := map[Process]bool{}
	for range maxPasses {
		members, _ := t.members() // Kill ends those that are missed
		fresh := slices.DeleteFunc(members, func(s stat) bool { return seen[s.Process] })
		if len(fresh) == 0 {
			break
		}
		for _, p := range fresh {
			seen[p.Process] = true
		}
		_ = signal(fresh, unix.SIGSTOP) // Kill names those that cannot be signalled
		held = append(held, fresh...)
	}
	slices.Reverse(held)
	_ = signal(held, unix.SIGTERM)
	_ = signal(held, unix.SIGCONT)
}

// Kill sends SIGKILL to every process. Its error names one that was still
// there, so the caller repeats it until there is none.
func (t Tree) Kill() error { return kill(t.members()) }

// kill takes the outcome of a search, which is never the last if it was starved.
func kill(processes []stat, starved error) error {
	if err := cmp.Or(starved, signal(processes, unix.SIGKILL)); err != nil || len(processes) == 0 {
		return err
	}
	return fmt.Errorf("%v has not ended after SIGKILL", processes[0])
}

// Usage is what a tree consumes.
type Usage struct {
	// CPUTimeMS includes the processes that have exited.
	CPUTimeMS int64
	// MemoryKB is the sum of the resident sets.
	MemoryKB int64
}

// Usage measures the tree.
func (t Tree) Usage() Usage {
	var ticks, pages uint64
	found, _ := t.walk() // a measurement may fall short
	for _, p := range found {
		ticks += p.childCPU
		if p.Process != t.Root {
			ticks += p.ownCPU
			pages += p.rssPages
		}
	}
	return Usage{CPUTimeMS: int64(ticks) * msPerTick, MemoryKB: int64(pages) * int64(os.Getpagesize()) / 1024}
}
