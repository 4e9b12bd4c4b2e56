// Package store is the bbolt database: its version, its buckets, and the checks
// that keep a damaged or newer file untouched. It is the daemon's own, not a
// public API.
//
// It has no locks or goroutines of its own. bbolt allows one writer at a time, and any number of
// readers beside it.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
)

const (
	// A database has the first format until it holds something that a release which knows only
	// that one would misread. So an upgrade can be undone until a newer feature has been used.
	firstFormat = 1
	// ControlFormat may hold agents with providers, presets, limits in dollars, sandboxes and rules, which the first would ignore.
	ControlFormat = 2
	// BlockFormat may hold chunks in blocks, which the earlier ones would take for damage.
	BlockFormat  = 3
	newestFormat = BlockFormat

	versionKey = "version"

	// A mapping that must grow waits for every reader. This much address space,
	// which is not memory, puts that off.
	initialMapSize = 1 << 30
	// A daemon that was just killed may still hold the lock.
	lockTimeout = 2 * time.Second
	// With less room than this the disk counts as full, although bbolt might
	// still find free pages in its file. That way all changes get the same answer.
	minFreeBytes    = 256 << 10
	releaseInterval = 100 * time.Millisecond
)

// A DB is an open database.
type DB struct {
	bolt *bolt.DB
	// file is the same file, for the calls that bbolt does not make.
	file     *os.File
	pageSize int
	// reservedTo is the offset up to which the file has room allocated.
	reservedTo atomic.Int64
	// releasedAt is when the mapped pages were last released, in Unix nanoseconds.
	releasedAt atomic.Int64
}

// Open opens the database at path, creating it if there is none.
func Open(path string) (*DB, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("cannot create the database %s: %w", path, err)
		}
	} else if err != nil {
		return nil, err
	} else if err := verify(path, info.Size()); err != nil {
		return nil, fmt.Errorf("cannot use the database %s, which is left untouched: %w", path, err)
	}
	var db *bolt.DB
	err = recoverDamage(func() (err error) {
		db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: lockTimeout, InitialMmapSize: initialMapSize, FreelistType: bolt.FreelistMapType,
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", path, err)
	}
	db.AllocSize = 1 << 20 // or the large mapping would grow the file by 16 MiB at a time
	opened := &DB{bolt: db}
	if err := opened.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot flush the database %s: %w", path, err), opened.Close())
	}
	removeLeftCopies(filepath.Dir(path))
	return opened, nil
}

// create makes the file under another name, so that an empty or unversioned
// file at path is always damage and never a first start that was interrupted.
func create(path string) error {
	temp := path + ".tmp"
	if err := os.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	db, err := bolt.Open(temp, 0o600, &bolt.Options{Timeout: lockTimeout})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error { return Tx{tx}.Put(meta, []byte(versionKey), firstFormat) })
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return osfile.Sync(filepath.Dir(path))
}

func verify(path string, size int64) error {
	const remedy = "restore it from a backup, or move the data directory aside to start afresh"
	if size == 0 {
		return errors.New("it is empty, so it was truncated; " + remedy)
	}
	var found int
	err := recoverDamage(func() error {
		db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error {
			if tx.Size() > size {
				return fmt.Errorf("it has %d of its %d bytes", size, tx.Size())
			}
			_, err := Tx{tx}.Get(meta, []byte(versionKey), &found)
			return err
		})
	})
	switch {
	case errors.Is(err, fs.ErrPermission):
		return err
	case err != nil:
		return fmt.Errorf("it is truncated or damaged (%w); %s", err, remedy)
	case found > newestFormat:
		return fmt.Errorf("a newer release of acpd wrote it (format %d; this one reads up to %d): upgrade acpd", found, newestFormat)
	case found == 0:
		return errors.New("it is not an acpd database")
	}
	return nil
}

// Format returns the format that a release must know to use the database.
func (tx Tx) Format() (format int, err error) {
	_, err = tx.Get(meta, []byte(versionKey), &format)
	return format, err
}

// RequireFormat makes the releases that do not know a format refuse the database.
func (tx Tx) RequireFormat(format int) error {
	if current, err := tx.Format(); err != nil || current >= format {
		return err
	}
	return tx.Put(meta, []byte(versionKey), format)
}

// recoverDamage calls use, and turns the panic or fault that a damaged page causes into an error.
func recoverDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged page: %v", cause)
		}
	}()
	return use()
}

// View runs read in a transaction, which sees no later change. It must be brief, and never wait on a client:
// pages cannot be reused while it runs.
func (db *DB) View(read func(Tx) error) error {
	return recoverDamage(func() error { return db.bolt.View(db.withPageRelease(read)) })
}

// withPageRelease wraps a transaction so that, now and then, it hands the mapped pages back to the
// page cache when it is done. Each page that is ever touched would otherwise count as the daemon's
// memory, which would seem to grow with the file.
func (db *DB) withPageRelease(use func(Tx) error) func(*bolt.Tx) error {
	return func(tx *bolt.Tx) error {
		err := use(Tx{tx})
		now := time.Now().UnixNano()
		last := db.releasedAt.Load()
		if time.Duration(now-last).Abs() > releaseInterval && db.releasedAt.CompareAndSwap(last, now) {
			// The mapping cannot move during a transaction. It is shared and read-only, so nothing is lost.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, db.bolt.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
		}
		return err
	}
}

// CheckRoom returns an error while the disk is full.
func (db *DB) CheckRoom() error {
	var disk unix.Statfs_t
	if err := unix.Statfs(db.bolt.Path(), &disk); err != nil {
		return fmt.Errorf("the database cannot be found: %w", err)
	}
	if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
		return errors.New("the disk is full")
	}
	return nil
}

// Close closes the database once its transactions have ended.
func (db *DB) Close() error { return errors.Join(db.bolt.Close(), db.file.Close()) }
