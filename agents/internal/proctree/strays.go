package proctree

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"
)

// KillStrays ends what is left of a tree whose root has died: the process main,
// every process whose environment holds the entry marker, and their descendants.
// It cannot find an orphan that has changed its environment.
func KillStrays(main Process, marker string, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		err := kill(findStrays(main, marker))
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func findStrays(main Process, marker string) []stat {
	strays := Tree{Root: main}.walk()
	entries, _ := os.ReadDir("/proc") // a best effort
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !hasEnv(pid, marker) {
			continue
		}
		// Asking again proves that the start time and the environment are of one process.
		if p, err := Find(pid); err == nil && hasEnv(pid, marker) {
			strays = append(strays, Tree{Root: p}.walk()...)
		}
	}
	self := os.Getpid()
	return slices.DeleteFunc(strays, func(s stat) bool { return s.dead() || s.PID == self })
}

func hasEnv(pid int, entry string) bool {
	environ, _ := os.ReadFile(procPath(pid, "environ")) // gone, or not ours to read
	for candidate := range bytes.SplitSeq(environ, []byte{0}) {
		if string(candidate) == entry {
			return true
		}
	}
	return false
}
