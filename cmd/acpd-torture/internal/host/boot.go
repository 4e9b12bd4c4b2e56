//go:build linux

package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	bootIDPath = "/proc/sys/kernel/random/boot_id"
	// Each read of this file gives a new id in the same form.
	randomIDPath = "/proc/sys/kernel/random/uuid"
)

// A Boot stands in for the kernel's boot id, for this process and its descendants.
type Boot struct{ file string }

// NewBoot covers the kernel's boot id with a file in dir. It is for a process of [RunApart].
func NewBoot(dir string) (*Boot, error) {
	b := &Boot{file: filepath.Join(dir, "boot_id")}
	// Linux lets a sandbox mount its own /proc only if there is one with nothing covered.
	uncovered := filepath.Join(dir, "proc")
	if err := cmp.Or(os.Mkdir(uncovered, 0o700), mountProc(uncovered), b.Renew()); err != nil {
		return nil, err
	}
	if err := unix.Mount(b.file, bootIDPath, "", unix.MS_BIND, ""); err != nil {
		return nil, fmt.Errorf("cannot replace the boot id: %w", err)
	}
	return b, nil
}

// Renew begins another boot.
func (b *Boot) Renew() error {
	id, err := os.ReadFile(randomIDPath)
	if err != nil {
		return err
	}
	return os.WriteFile(b.file, id, 0o600)
}
