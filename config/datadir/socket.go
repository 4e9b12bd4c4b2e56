package datadir

import (
	"fmt"
	"os"
	"path/filepath"
)

// maxSocketPath is the longest path that fits a Unix socket's address.
const maxSocketPath = 107

// WithSocketPath calls use with an address for the Unix socket at path. A path
// too long for an address is reached through a descriptor of its directory,
// which stays open until use returns.
func WithSocketPath(path string, use func(address string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
