package proctree

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
)

// KillStrays ends what is left of a tree whose root has died: the process main,
// every process whose environment has all the marks, and their descendants. A mark
// with an empty value matches only where that variable is empty or not set.
// It cannot find an orphan that has changed its environment. It gives up at once
// when it is [osfile.Starved].
func KillStrays(main Process, marks map[string]string, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		err := kill(findStrays(main, marks, deadline))
		if err == nil || osfile.Starved(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// errElusive means that a process changed while it was being looked at.
var errElusive = errors.New("processes keep changing during the search")

// findStrays returns some of the strays, and none only if there are none.
//
// One listing of /proc cannot show that: a process that has exited since may have
// left a child that it lacks. So it is listed until it has nothing new to doubt.
func findStrays(main Process, marks map[string]string, deadline time.Time) ([]stat, error) {
	strays, starved := Tree{Root: main}.walk()
	settled := map[int]bool{os.Getpid(): true}
	for {
		entries, err := os.ReadDir("/proc")
		starved = cmp.Or(starved, starvation(err))
		doubt := false
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || settled[pid] {
				continue
			}
			found, err := markedTree(pid, marks)
			strays, starved = append(strays, found...), cmp.Or(starved, starvation(err))
			settled[pid], doubt = !errors.Is(err, errElusive), doubt || err != nil
		}
		strays = slices.DeleteFunc(strays, func(s stat) bool { return s.dead() || s.PID == os.Getpid() })
		if len(strays) > 0 || starved != nil || !doubt {
			return strays, starved
		} else if time.Now().After(deadline) {
			return nil, errElusive
		}
	}
}

// markedTree returns a process and its descendants, if it has the marks. It
// fails if it cannot tell, as when the process has gone.
func markedTree(pid int, marks map[string]string) ([]stat, error) {
	if marked, err := hasMarks(pid, marks); !marked {
		return nil, err
	}
	p, err := Find(pid)
	if err != nil {
		return nil, err
	}
	// Asking again proves that the start time and the environment are of one process.
	if marked, err := hasMarks(pid, marks); !marked {
		return nil, err
	}
	found, err := Tree{Root: p}.walk()
	if err == nil && (len(found) == 0 || found[0].dead()) {
		err = os.ErrProcessDone
	}
	return found, err
}

func hasMarks(pid int, marks map[string]string) (bool, error) {
	environ, err := readEnviron(pid)
	if err != nil {
		return false, err
	}
	entries := "\x00" + environ
	for name, want := range marks {
		_, rest, _ := strings.Cut(entries, "\x00"+name+"=")
		if value, _, _ := strings.Cut(rest, "\x00"); value != want {
			return false, nil
		}
	}
	return len(marks) > 0, nil
}

// readEnviron takes the environment in one read, since an execve between two would cut it short.
func readEnviron(pid int) (string, error) {
	file, err := os.Open(procPath(pid, "environ"))
	if err != nil {
		return "", err
	}
	defer file.Close()
	for buf := make([]byte, 4<<10); ; buf = make([]byte, 8*len(buf)) {
		switch n, err := unix.Pread(int(file.Fd()), buf, 0); {
		case err != nil:
			return "", err
		case n == 0:
			return "", whyNoEnvironment(pid)
		case n < len(buf):
			return string(buf[:n]), nil
		}
	}
}

// whyNoEnvironment returns nil if a process really has none. One also reads as
// empty in the middle of execve, which is just where a command is when the
// daemon hears that the shim which was starting it has died.
func whyNoEnvironment(pid int) error {
	s, err := readStat(procPath(pid, "stat"))
	switch {
	case err != nil:
		return err
	case s.memory == 0: // it is exiting, or is a thread of the kernel
		return os.ErrProcessDone
	case s.codeStart == 0 || s.environSize > 0:
		return errElusive
	}
	return nil
}
