// Package osfile writes files that survive a power cut, and reaches sockets with
// long paths. It is the daemon's own, not a public API.
//
// The shim uses it, so it takes paths with slashes and does without path/filepath.
package osfile

import (
	"errors"
	"os"
	"path"
	"syscall"
)

// WriteFile replaces a file with data, readable by its owner alone. After a crash
// or a power cut, it holds either all of the old content or all of the new.
func WriteFile(name string, data []byte) error {
	temp := name + ".tmp"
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
	if err := os.Rename(temp, name); err != nil {
		return err
	}
	return Sync(path.Dir(name))
}

// Sync flushes a file, or a directory's entries, to disk.
func Sync(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// OutOfDescriptors reports whether err is caused by a lack of file descriptors.
// Such an error does not mean that the process or the file is gone.
func OutOfDescriptors(err error) bool {
	// A child moves its descriptors to higher numbers before it executes. A number past the limit gives EBADF.
	if failure, ok := errors.AsType[*os.PathError](err); ok && failure.Op == "fork/exec" && errors.Is(err, syscall.EBADF) {
		return true
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
