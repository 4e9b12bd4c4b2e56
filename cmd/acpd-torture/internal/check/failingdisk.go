package check

import (
	"slices"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// failedFlushes checks that no process trusted a file whose flush had failed.
func (c *checker) failedFlushes() {
	for _, flush := range c.FailedFlushes {
		c.Checked["failed flushes"]++
		switch {
		case !flush.Ignored:
		case flush.Database:
			c.find(Lost, "a flush of the database failed at %s, and the daemon went on writing to it", clock(flush.Time))
		default:
			c.find(Lost, "a flush of %s failed at %s, and was repeated without writing the file again", flush.Path, clock(flush.Time))
		}
	}
}

// daemonExit checks that a fault explains why a daemon exited by itself.
func (c *checker) daemonExit(exit history.Exit) {
	said := func(text string) bool {
		return slices.ContainsFunc(exit.LastLines, func(line string) bool { return strings.Contains(line, text) })
	}
	diskFailed := exit.Code == 1 && during(c.FailedWrites, exit.Window)
	switch {
	case diskFailed && said("may or may not be stored"):
		c.Excused["daemons that exited when a flush failed"]++
	case diskFailed && !exit.Served && (said("input/output error") || said("no space left")):
		c.Excused["daemons that would not start on a failing disk"]++
	case !exit.Served && during(c.Shortages, exit.Window):
		c.Excused["daemons that would not start without descriptors"]++
	default:
		c.find(Crashed, "the daemon exited at %s after printing %q", clock(exit.To), exit.LastLine)
	}
}

// couldNotWrite reports whether the disk was full or failing at some time in a window.
func (c *checker) couldNotWrite(w history.Window) bool {
	return during(c.FullDisks, w) || during(c.FailedWrites, w)
}
