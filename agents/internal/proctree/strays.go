package proctree

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// KillStrays ends what is left of a tree whose root has died: the process main,
// every process whose environment has all the marks, and their descendants. A mark
// with an empty value matches only where that variable is empty or not set.
// It cannot find an orphan that has changed its environment.
func KillStrays(main Process, marks map[string]string, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		err := kill(findStrays(main, marks))
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func findStrays(main Process, marks map[string]string) []stat {
	strays := Tree{Root: main}.walk()
	entries, _ := os.ReadDir("/proc") // a best effort
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !hasMarks(pid, marks) {
			continue
		}
		// Asking again proves that the start time and the environment are of one process.
		if p, err := Find(pid); err == nil && hasMarks(pid, marks) {
			strays = append(strays, Tree{Root: p}.walk()...)
		}
	}
	self := os.Getpid()
	return slices.DeleteFunc(strays, func(s stat) bool { return s.dead() || s.PID == self })
}

func hasMarks(pid int, marks map[string]string) bool {
	environ, _ := os.ReadFile(procPath(pid, "environ")) // gone, or not ours to read
	entries := "\x00" + string(environ)
	for name, want := range marks {
		_, rest, _ := strings.Cut(entries, "\x00"+name+"=")
		if value, _, _ := strings.Cut(rest, "\x00"); value != want {
			return false
		}
	}
	return len(marks) > 0
}
