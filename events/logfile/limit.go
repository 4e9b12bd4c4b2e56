package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"time"
)

const (
	// limitName is a file in which the daemon says how large the log may be for
	// the moment. It exists only under max_disk.
	limitName = "log-limit"
	// A writer that has reached its limit gives the daemon this long to make room.
	limitTimeout  = 2 * time.Second
	limitInterval = 2 * time.Millisecond
)

// ErrAtLimit says that a write is to be tried again, since the daemon may yet make room for it.
var ErrAtLimit = errors.New("the log is at its limit")

// SetLimit tells the writer of the log in dir to stay within size bytes.
func SetLimit(dir string, size int64) error {
	file, err := os.OpenFile(path.Join(dir, limitName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// One write of a fixed width replaces the last, and needs no room on the disk.
	_, err = fmt.Fprintf(file, "%019d", size)
	return errors.Join(err, file.Close())
}

// ClearLimit undoes [SetLimit].
func ClearLimit(dir string) error { return removeIfPresent(path.Join(dir, limitName)) }

func removeIfPresent(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readLimit reads the limit, and forgets the segments that the daemon has dropped.
func (w *Writer) readLimit() {
	text, err := os.ReadFile(path.Join(w.dir, limitName))
	if errors.Is(err, fs.ErrNotExist) {
		w.limit = w.maxSize
	} else if limit, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		w.limit = min(limit, w.maxSize)
	}
	for len(w.segments) > 1 {
		if _, err := os.Stat(segmentPath(w.dir, w.segments[0].first)); !errors.Is(err, fs.ErrNotExist) {
			return
		}
		w.size -= w.segments[0].size
		w.segments = w.segments[1:]
	}
}

// mustAwaitLimit reports whether size more bytes must wait for the daemon to raise its limit. The wait ends after
// limitTimeout, since the daemon may not be running, and there is no other until the daemon has made room.
func (w *Writer) mustAwaitLimit(size int64) bool {
	fits := func() bool { return w.size+size <= w.limit || w.limit == w.maxSize }
	if !fits() {
		w.readLimit()
		if w.limitDeadline.IsZero() {
			w.limitDeadline = time.Now().Add(limitTimeout)
		}
		w.limitTimedOut = !fits() && (w.limitTimedOut || time.Now().After(w.limitDeadline))
	}
	mustWait := !fits() && !w.limitTimedOut
	if !mustWait {
		w.limitDeadline = time.Time{}
	}
	return mustWait
}

// AwaitingLimit calls write until it returns anything but [ErrAtLimit].
func AwaitingLimit(write func() error) error {
	for {
		if err := write(); !errors.Is(err, ErrAtLimit) {
			return err
		}
		time.Sleep(limitInterval)
	}
}
