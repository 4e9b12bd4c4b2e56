package shim

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/acpd/acpd/config/osfile"
)

func exitRecordName(attempt int) string { return "run-" + strconv.Itoa(attempt) }

// writeExitRecord fills the file that claimed the attempt, which costs half as much as
// renaming another over it. Nobody reads it until the shim has gone.
func writeExitRecord(attempt int, record []byte) error {
	file, err := os.OpenFile(exitRecordName(attempt), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(record); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return osfile.Sync(".")
}

// The ways in which an attempt whose shim has gone can lack an exit record.
var (
	// ErrNeverStarted means that the file with which a shim claims its attempt is not there. A power
	// cut or a restore can take that from an attempt that did start, so the text says no more.
	ErrNeverStarted = errors.New("its exit record is missing")
	ErrLost         = errors.New("its shim left no exit record")
)

// ReadExitRecord returns the final status of an attempt whose shim has gone.
func ReadExitRecord(dir string, attempt int) (Status, error) {
	data, err := os.ReadFile(path.Join(dir, exitRecordName(attempt)))
	if errors.Is(err, fs.ErrNotExist) {
		return Status{}, ErrNeverStarted
	} else if err != nil {
		return Status{}, err
	}
	m, err := parseMessage(data)
	if errors.Is(err, ErrNewer) {
		return Status{}, err
	} else if err != nil || m.Status.Exit == nil {
		return Status{}, ErrLost
	}
	return m.Status, nil
}
