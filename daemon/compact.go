package daemon

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/acpd/acpd/events/store"
)

// Compacted gives the size of the database, in bytes.
type Compacted struct {
	Before int64 `json:"bytes_before"`
	After  int64 `json:"bytes_after"`
}

// Compact shrinks the database in dir, unless a daemon is using it. Shims never
// open the database, so agents may be running.
func Compact(dir string) (sizes Compacted, err error) {
	path := filepath.Join(dir, databaseFile)
	if _, err := os.Stat(path); err != nil {
		return sizes, fmt.Errorf("cannot find a database to compact: %w", err)
	}
	lock, err := lockDir(dir)
	if err != nil {
		return sizes, err
	}
	defer lock.Close()
	sizes.Before, sizes.After, err = store.Compact(path)
	return sizes, err
}
