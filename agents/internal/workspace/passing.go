package workspace

import (
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/acpd/acpd/config/gitrepo"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
)

// passingWords are how git and bubblewrap tell of a passing fault. Git gives no cause for some failed writes.
var passingWords = []string{
	"No space left on device", "Disk quota exceeded", "Out of diskspace", "Too many open files", "Input/output error",
	"unable to write", "Unable to write", "couldn't write",
}

// isPassing reports whether an error comes of a full or failing disk, or a lack of
// descriptors. Such an error says nothing of a checkout, its files or its source.
func isPassing(err error) bool {
	if exit, ok := errors.AsType[*gitrepo.ExitError](err); ok {
		return slices.ContainsFunc(passingWords, func(words string) bool { return strings.Contains(exit.Stderr, words) })
	}
	return osfile.DiskFull(err) || osfile.OutOfDescriptors(err) || errors.Is(err, syscall.EIO)
}

// unavailable gives the caller an error that is passing.
func unavailable(err error) error {
	if osfile.OutOfDescriptors(err) {
		return wire.Errorf(wire.CodeUnavailable, "%v: raise the daemon's limit on open files, or try again", err)
	}
	return wire.Errorf(wire.CodeUnavailable, "%v: if the disk is full, free some space and try again", err)
}
