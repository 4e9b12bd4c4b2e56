//go:build linux

package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// These are EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH, from linux/ext4.h.
	ext4Shutdown = 0x8004587d
	noLogFlush   = 2

	// noauto_da_alloc keeps ext4 from flushing for a program that has forgotten to.
	mountOptions = "noauto_da_alloc,noinit_itable"
	// releaseTimeout bounds the wait for the last user of a file system that has been shut down.
	releaseTimeout = time.Minute
)

// An image is an ext4 file system in a file that has no name. The file takes memory for what has been
// written to it. The kernel frees it, and its loop device, when this process and its mounts have gone.
type image struct {
	dir  string
	file *os.File
	loop *os.File // of the present mount
}

func newImage(dir string) (*image, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("power cuts need root, to mount an ext4 image: run as root, or pass -power-cuts 0")
	}
	fd, err := unix.MemfdCreate("acpd-torture-image", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	im := &image{dir: dir, file: os.NewFile(uintptr(fd), "image")}
	if err := im.file.Truncate(roomy); err != nil {
		return nil, err
	}
	format := exec.Command("mkfs.ext4", "-q", "-F", "-b", "4096", "-m", "0", "-J", "size=16", "-E", "lazy_itable_init=1,lazy_journal_init=1", "/proc/self/fd/3")
	format.ExtraFiles = []*os.File{im.file}
	if output, err := format.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("power cuts need mkfs.ext4, or pass -power-cuts 0: %w: %s", err, output)
	}
	return im, im.mount()
}

// mount uses a new loop device, so that nothing is left in a cache from the mount before.
func (im *image) mount() (err error) {
	im.loop, err = attachLoop(im.file)
	for errors.Is(err, unix.EBUSY) { // another process took the device first
		im.loop, err = attachLoop(im.file)
	}
	if err != nil {
		return fmt.Errorf("power cuts need a loop device, or pass -power-cuts 0: %w", err)
	}
	if err := unix.Mount(im.loop.Name(), im.dir, "ext4", unix.MS_NOATIME, mountOptions); err != nil {
		return fmt.Errorf("cannot mount the image: %w", err)
	}
	return nil
}

// attachLoop returns a loop device that detaches itself when it is neither open nor mounted.
func attachLoop(file *os.File) (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	loop, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	config := unix.LoopConfig{Fd: uint32(file.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	if err := unix.IoctlLoopConfigure(int(loop.Fd()), &config); err != nil {
		loop.Close()
		return nil, err
	}
	return loop, nil
}

// shutDown stops all writing to the image at once, whatever is still to be flushed.
func (im *image) shutDown() error {
	root, err := os.Open(im.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var dir, loop unix.Stat_t
	if err := errors.Join(unix.Fstat(int(root.Fd()), &dir), unix.Fstat(int(im.loop.Fd()), &loop)); err != nil {
		return err
	}
	if dir.Dev != loop.Rdev { // the call would shut down one of the machine's own file systems
		return fmt.Errorf("the image is not mounted on %s", im.dir)
	}
	return os.NewSyscallError("shutting the image down", unix.IoctlSetPointerInt(int(root.Fd()), ext4Shutdown, noLogFlush))
}

// unmount returns once the kernel has let go of the file system, which a dying sandbox may still have mounted.
func (im *image) unmount() error {
	defer im.loop.Close()
	if err := unix.Unmount(im.dir, unix.MNT_DETACH); err != nil {
		return os.NewSyscallError("umount", err)
	}
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		exclusive, err := os.OpenFile(im.loop.Name(), os.O_RDONLY|os.O_EXCL, 0)
		if err == nil {
			return exclusive.Close()
		}
		if !errors.Is(err, unix.EBUSY) || time.Since(began) > releaseTimeout {
			return fmt.Errorf("the image is still in use: %w", err)
		}
	}
}
