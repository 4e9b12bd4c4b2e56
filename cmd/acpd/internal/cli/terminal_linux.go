package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// flushInput drops what has been typed and not yet read.
func flushInput(terminal *os.File) error {
	return unix.IoctlSetInt(int(terminal.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}
