//go:build linux

package rig

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// RoleDisk is the first argument with which this binary runs [HoldDisk].
const RoleDisk = "disk"

const (
	// roomy is only a bound: a tmpfs takes memory for what it holds.
	roomy = 4 << 30
	// fillerSize is the room that a disk is shrunk to before it is filled.
	fillerSize = 4 << 20
	done       = "done\n"
)

// A Disk is a tmpfs in the mount namespace of a helper, with which it vanishes.
type Disk struct {
	Path    string
	sizes   *os.File
	replies *bufio.Reader
}

// HoldDisk is that helper. It mounts a tmpfs on dir, and gives it each size that it reads.
func HoldDisk(dir, _ string) error {
	for flags := uintptr(0); ; flags = unix.MS_REMOUNT {
		var size int64
		if _, err := fmt.Scanln(&size); errors.Is(err, io.EOF) {
			return nil
		}
		if err := cmp.Or(unix.Mount("tmpfs", dir, "tmpfs", flags, fmt.Sprint("size=", size)), os.Chdir(dir)); err != nil {
			return err
		}
		fmt.Print(done)
	}
}

// NewDisk mounts a disk, whose helper is self, over the directory dir.
func NewDisk(f *Family, self, dir string) (*Disk, error) {
	input, sizes, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	replies, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	sys := syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		sys.Cloneflags = syscall.CLONE_NEWUSER
		sys.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		sys.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	holder, err := f.spawn([]string{self, RoleDisk, dir, ""}, nil, [3]*os.File{input, output, output}, sys)
	output.Close()
	d := &Disk{sizes: sizes, replies: bufio.NewReader(replies)}
	if err == nil {
		d.Path, err = fmt.Sprintf("/proc/%d/cwd", holder.pid), d.resize(roomy)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot mount a tmpfs for the disk that fills, which needs root or user namespaces: %w", err)
	}
	return d, nil
}

func (d *Disk) resize(size uint64) error {
	if _, err := fmt.Fprintln(d.sizes, size); err != nil {
		return err
	}
	if reply, err := d.replies.ReadString('\n'); reply != done {
		return cmp.Or(err, errors.New(strings.TrimSpace(reply)))
	}
	return nil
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
