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
	// roomy is only a bound: a disk takes memory for what it holds.
	roomy = 4 << 30
	// fillerSize is the room that a tmpfs is shrunk to before it is filled.
	fillerSize = 4 << 20
	fillerName = "filler"
	blockSize  = 4 << 10
)

// A Disk is a tmpfs, or an ext4 image if its power is to be cut.
type Disk struct {
	Path  string
	image *image // nil for a tmpfs
	// turn lets one fault at a time change the disk.
	turn chan struct{}
}

// NewDisk mounts a tmpfs on a new directory. It is for a process of [RunApart].
func NewDisk(dir string) (*Disk, error) {
	if err := cmp.Or(os.Mkdir(dir, 0o700), unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", roomy))); err != nil {
		return nil, fmt.Errorf("cannot mount a tmpfs for the disk that fills: %w", err)
	}
	return &Disk{Path: dir, turn: make(chan struct{}, 1)}, nil
}

// NewImageDisk is [NewDisk] for a disk whose power can be cut. It waits for a child, and so must come before [NewDescendants].
func NewImageDisk(dir string) (*Disk, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	im, err := newImage(dir)
	return &Disk{Path: dir, image: im, turn: make(chan struct{}, 1)}, err
}

// Remove discards the disk and its directory.
func (d *Disk) Remove() error {
	return cmp.Or(unix.Unmount(d.Path, unix.MNT_DETACH), os.Remove(d.Path))
}

func (d *Disk) takeTurn() (done func()) {
	d.turn <- struct{}{}
	return func() { <-d.turn }
}

// CutPower drops all that has not been flushed to an image. It calls endUsers when the
// disk has died, and then mounts it again.
func (d *Disk) CutPower(endUsers func()) error {
	defer d.takeTurn()()
	err := d.image.shutDown()
	endUsers()
	if err != nil {
		return err
	}
	if err := d.image.unmount(); err != nil {
		return err
	}
	return d.image.mount()
}

func (d *Disk) resize(size uint64) error {
	return unix.Mount("tmpfs", d.Path, "tmpfs", unix.MS_REMOUNT, fmt.Sprint("size=", size))
}

func (d *Disk) filler() string { return filepath.Join(d.Path, fillerName) }

// Fill takes all the room but for some bytes. It outlasts a power cut.
func (d *Disk) Fill(spare int64) error {
	defer d.takeTurn()()
	if d.image == nil { // its filler takes memory, where that of an image is only set aside
		var usage unix.Statfs_t
		if err := unix.Statfs(d.Path, &usage); err != nil {
			return err
		}
		if err := d.resize((usage.Blocks-usage.Bfree)*uint64(usage.Bsize) + fillerSize); err != nil {
			return fmt.Errorf("cannot shrink the disk: %w", err)
		}
	}
	filler, err := os.Create(d.filler())
	if err != nil {
		return err
	}
	defer filler.Close()
	var size int64
	for step := d.firstStep(); step >= blockSize; {
		switch err := unix.Fallocate(int(filler.Fd()), 0, size, step); {
		case err == nil:
			size += step
		case errors.Is(err, unix.ENOSPC):
			step /= 2
		case !errors.Is(err, unix.EINTR):
			return os.NewSyscallError("fallocate", err)
		}
	}
	return cmp.Or(filler.Truncate(max(size-spare, 0)), filler.Sync())
}

// firstStep returns how much the filler grows by until that no longer fits.
func (d *Disk) firstStep() int64 {
	if d.image == nil {
		return fillerSize
	}
	return roomy / 16
}

// Clear undoes Fill.
func (d *Disk) Clear() error {
	defer d.takeTurn()()
	if err := os.Remove(d.filler()); err != nil {
		return err
	}
	if d.image == nil {
		return d.resize(roomy)
	}
	root, err := os.Open(d.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Sync() // or a power cut would bring the filler back
}

// Save copies the disk's regular files to dir.
func (d *Disk) Save(dir string) error {
	return fs.WalkDir(os.DirFS(d.Path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || name == fillerName {
			return err
		}
		data, err := os.ReadFile(filepath.Join(d.Path, name))
		target := filepath.Join(dir, name)
		return cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, data, 0o600))
	})
}
