package osfile

import (
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestABadDescriptorIsAShortageOnlyInAChildThatIsStarting(t *testing.T) {
	for op, want := range map[string]bool{"fork/exec": true, "read": false} {
		err := fmt.Errorf("git: %w", &os.PathError{Op: op, Path: "/usr/bin/git", Err: syscall.EBADF})
		if OutOfDescriptors(err) != want {
			t.Errorf("%v: want %v", err, want)
		}
	}
}
