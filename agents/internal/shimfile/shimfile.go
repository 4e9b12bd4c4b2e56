// Package shimfile loads acpd-shim, the small executable that is installed beside the
// daemon's binary. It is the daemon's own, not a public API.
//
// The daemon is linked with the SHA-256 of the acpd-shim that was built with it, and accepts
// only those bytes. A version would not do, because two builds of a dirty tree have the same one.
//
// The file itself is never executed. It is copied into memory and sealed, and it is that copy
// which is checked and run. So it does not matter who can write the file, or what becomes of it later.
package shimfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// checksum is set by the Makefile, with -ldflags -X. It is empty after a plain "go build".
var checksum string

const (
	fileName = "acpd-shim"
	// maxSize bounds the memory that a wrong file can take. A true one has a few MiB.
	maxSize = 32 << 20
)

// Load returns a sealed copy of the daemon's acpd-shim, and the path from which it came.
// Its error says why there is none that may be used.
func Load() (sealed *os.File, path string, err error) {
	if checksum == "" {
		return nil, "", errors.New("this acpd was built without an acpd-shim: \"make install\" builds both")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	path = filepath.Join(filepath.Dir(self), fileName)
	sealed, err = load(path, checksum)
	return sealed, path, err
}

func load(path, wantedChecksum string) (*os.File, error) {
	sealed, err := copyAndSeal(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, io.NewSectionReader(sealed, 0, maxSize))
	if err == nil && hex.EncodeToString(hash.Sum(nil)) != wantedChecksum {
		err = fmt.Errorf("%s is not the one that was built with this acpd", path)
	}
	if err == nil {
		err = tryToRun(sealed)
	}
	if err != nil {
		sealed.Close()
		return nil, err
	}
	return sealed, nil
}

func copyAndSeal(path string) (*os.File, error) {
	original, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // or a named pipe would block
	if err != nil {
		return nil, err
	}
	defer original.Close()
	if info, err := original.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	sealed, err := createInMemory()
	if err != nil {
		return nil, fmt.Errorf("cannot make an executable file in memory: %w", err)
	}
	_, err = io.Copy(sealed, io.LimitReader(original, maxSize))
	if err == nil {
		err = seal(sealed)
	}
	if err != nil {
		sealed.Close()
		return nil, fmt.Errorf("cannot copy %s into memory: %w", path, err)
	}
	return sealed, nil
}

func createInMemory() (*os.File, error) {
	const flags = unix.MFD_CLOEXEC | unix.MFD_ALLOW_SEALING
	fd, err := unix.MemfdCreate(fileName, flags|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.3 there is no such flag, and no need for it
		fd, err = unix.MemfdCreate(fileName, flags)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), fileName), nil
}

// seal fixes the file's content for good, and since Linux 6.3 its permission to be executed too.
func seal(file *os.File) error {
	const seals = unix.F_SEAL_WRITE | unix.F_SEAL_GROW | unix.F_SEAL_SHRINK | unix.F_SEAL_SEAL
	_, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, seals|unix.F_SEAL_EXEC)
	if errors.Is(err, unix.EINVAL) {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, seals)
	}
	return err
}

// tryToRun finds out now, and not at each start, if a security module forbids programs in memory.
// Without a shim's name the program only prints its usage.
func tryToRun(sealed *os.File) error {
	cmd := &exec.Cmd{Path: "/proc/self/fd/3", Env: []string{}, ExtraFiles: []*os.File{sealed}}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot run a copy of %s in memory: %w", fileName, err)
	}
	_ = cmd.Wait() // it has started, which is all that was in doubt
	return nil
}
