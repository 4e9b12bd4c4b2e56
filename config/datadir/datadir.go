// Package datadir names the files of a data directory that both the daemon and
// its local clients use. It is the daemon's own, not a public API.
package datadir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The files that a client on the same machine looks for.
const (
	// OwnerToken holds the token of the principal "owner".
	OwnerToken = "owner.token"
	// Endpoint holds the URL that the daemon last listened on.
	Endpoint = "endpoint"
	// Socket serves the same routes as the TCP listener.
	Socket = "acpd.sock"
)

// Default returns the data directory to use when none is set.
func Default() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "acpd"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot choose a data directory (%w): pass --data-dir", err)
	}
	return filepath.Join(home, ".local", "state", "acpd"), nil
}

// ReadToken reads a file that holds a token, however an editor has saved it.
func ReadToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	return strings.Trim(string(data), "\ufeff \t\r\n"), err
}

// WriteFile replaces path with data, readable by its owner alone. After a crash
// or a power cut, path holds either all of the old content or all of the new.
func WriteFile(path string, data []byte) error {
	temp := path + ".tmp"
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync flushes a file, or a directory's entries, to disk.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
