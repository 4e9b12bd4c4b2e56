package proctree

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// KillStrays ends what is left of a tree whose root has died: the process main,
// every process whose environment has all the marks, and their descendants. A mark
// with an empty value matches only where that variable is empty or not set.
// It cannot find an orphan that has changed its environment. It gives up at once
// when it is [Starved].
func KillStrays(main Process, marks map[string]string, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		err := kill(findStrays(main, marks))
		if err == nil || Starved(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func findStrays(main Process, marks map[string]string) ([]stat, error) {
	strays, starved := Tree{Root: main}.walk()
	entries, err := os.ReadDir("/proc")
	starved = cmp.Or(starved, starvation(err))
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			found, err := markedTree(pid, marks)
			strays, starved = append(strays, found...), cmp.Or(starved, err)
		}
	}
	self := os.Getpid()
	return slices.DeleteFunc(strays, func(s stat) bool { return s.dead() || s.PID == self }), starved
}

// markedTree returns a process and its descendants, if it has the marks.
func markedTree(pid int, marks map[string]string) ([]stat, error) {
	if marked, err := hasMarks(pid, marks); !marked {
		return nil, err
	}
	p, err := Find(pid)
	if err != nil {
		return nil, starvation(err)
	}
	// Asking again proves that the start time and the environment are of one process.
	if marked, err := hasMarks(pid, marks); !marked {
		return nil, err
	}
	return Tree{Root: p}.walk()
}

func hasMarks(pid int, marks map[string]string) (bool, error) {
	environ, err := os.ReadFile(procPath(pid, "environ"))
	if err != nil {
		return false, starvation(err)
	}
	entries := "\x00" + string(environ)
	for name, want := range marks {
		_, rest, _ := strings.Cut(entries, "\x00"+name+"=")
		if value, _, _ := strings.Cut(rest, "\x00"); value != want {
			return false, nil
		}
	}
	return len(marks) > 0, nil
}
