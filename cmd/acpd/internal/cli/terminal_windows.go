package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// flushInput drops what has been typed and not yet read.
func flushInput(terminal *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd()))
}
