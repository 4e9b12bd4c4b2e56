package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/acpd/acpd/config/osfile"
)

func (w Workspace) discarded() string { return filepath.Join(w.Dir, "discarded") }

// DiscardCheckout deletes the checkout, if there is one, and leaves its snapshots. It works on a full disk.
//
// The checkout loses its name first, so a kill leaves none or a whole one.
func (w Workspace) DiscardCheckout() error {
	if err := Remove(w.discarded()); err != nil {
		return err
	}
	err := os.Rename(w.Checkout(), w.discarded())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case osfile.DiskFull(err):
		return Remove(w.Checkout()) // this file system has no room even for a name, so nothing else can make any
	case err != nil:
		return err
	}
	_ = osfile.Sync(w.Dir) // a full disk may refuse this, and the room must be made all the same
	return Remove(w.discarded())
}
