//go:build linux

package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// roomy is only a bound: a tmpfs takes memory for what it holds.
	roomy = 4 << 30
	// fillerSize is the room that a disk is shrunk to before it is filled.
	fillerSize = 4 << 20
)

// A Disk is a tmpfs.
type Disk struct{ Path string }

// NewDisk mounts a disk on a new directory. It is for a process of [RunApart].
func NewDisk(dir string) (*Disk, error) {
	if err := cmp.Or(os.Mkdir(dir, 0o700), unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", roomy))); err != nil {
		return nil, fmt.Errorf("cannot mount a tmpfs for the disk that fills: %w", err)
	}
	return &Disk{Path: dir}, nil
}

// Remove discards the disk and its directory.
func (d *Disk) Remove() error {
	return cmp.Or(unix.Unmount(d.Path, unix.MNT_DETACH), os.Remove(d.Path))
}

func (d *Disk) resize(size uint64) error {
	return unix.Mount("tmpfs", d.Path, "tmpfs", unix.MS_REMOUNT, fmt.Sprint("size=", size))
}

func (d *Disk) filler() string { return filepath.Join(d.Path, "filler") }

// Fill takes all the room but for some bytes.
func (d *Disk) Fill(spare int64) error {
	var usage unix.Statfs_t
	if err := unix.Statfs(d.Path, &usage); err != nil {
		return err
	}
	if err := d.resize((usage.Blocks-usage.Bfree)*uint64(usage.Bsize) + fillerSize); err != nil {
		return fmt.Errorf("cannot shrink the disk: %w", err)
	}
	filler, err := os.Create(d.filler())
	if err != nil {
		return err
	}
	defer filler.Close()
	size, err := filler.Write(make([]byte, 4*fillerSize))
	if !errors.Is(err, unix.ENOSPC) {
		return cmp.Or(err, errors.New("the disk does not fill"))
	}
	return filler.Truncate(max(int64(size)-spare, 0))
}

// Clear undoes Fill.
func (d *Disk) Clear() error { return cmp.Or(os.Remove(d.filler()), d.resize(roomy)) }

// Save copies the disk's regular files to dir.
func (d *Disk) Save(dir string) error {
	return fs.WalkDir(os.DirFS(d.Path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(d.Path, name))
		target := filepath.Join(dir, name)
		return cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, data, 0o600))
	})
}
