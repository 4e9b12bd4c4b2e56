package osfile

import (
	"fmt"
	"os"
	"path"
)

// maxSocketPath is the longest path that fits a Unix socket's address.
const maxSocketPath = 107

// WithSocketPath calls use with an address for the Unix socket at name. A path
// too long for an address is reached through a descriptor of its directory,
// which stays open until use returns.
func WithSocketPath(name string, use func(address string) error) error {
	if len(name) <= maxSocketPath {
		return use(name)
	}
	dir, err := os.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), path.Base(name)))
}
