package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// ErrNoRoom means that a copy of the database would fill the disk.
var ErrNoRoom = errors.New("the disk has no room for a copy of the database")

// copyPrefix and a random number name a copy, for the moment in which it has a name.
const copyPrefix = ".copy-"

var copyName = regexp.MustCompile(`^` + regexp.QuoteMeta(copyPrefix) + `\d+$`)

// Copy returns the database as the transaction sees it, in a file that has no
// name and is gone once closed. The caller can then take as long as it likes
// to send it, where a transaction would have to be brief.
func (tx Tx) Copy() (content *os.File, size int64, err error) {
	// The copy goes beside the database, because the system's directory for temporary files may be in memory.
	dir := filepath.Dir(tx.bolt.DB().Path())
	if err := checkRoomForCopy(dir, tx.bolt); err != nil {
		return nil, 0, err
	}
	content, err = os.CreateTemp(dir, copyPrefix)
	if err != nil {
		return nil, 0, err
	}
	err = os.Remove(content.Name())
	if err == nil {
		size, err = tx.bolt.WriteTo(content)
	}
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		content.Close()
		return nil, 0, err
	}
	return content, size, nil
}

// removeLeftCopies deletes the copies whose daemons were killed before they could take their names away.
// Those are empty files, so nothing else is touched in a directory that has other uses too.
func removeLeftCopies(dir string) {
	entries, _ := os.ReadDir(dir) // here and below, a failure leaves only an empty file, for the next daemon
	for _, entry := range entries {
		if !copyName.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// checkRoomForCopy keeps a backup from making the daemon refuse changes.
func checkRoomForCopy(dir string, tx *bolt.Tx) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return err
	}
	if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < uint64(tx.Size())+minFreeBytes {
		return fmt.Errorf("%w, which takes %d bytes", ErrNoRoom, tx.Size())
	}
	return nil
}
