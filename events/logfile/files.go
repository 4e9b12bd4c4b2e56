package logfile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/acpd/acpd/config/osfile"
)

// A Segment is one file of a log.
type Segment struct {
	Path     string
	Size     int64
	Modified time.Time
}

// Segments returns the files of the log in dir, oldest first. All but the last
// may be deleted at any time, and readers then report their lines as missing.
func Segments(dir string) ([]Segment, error) {
	firsts, err := listSegments(dir)
	var segments []Segment
	for _, first := range firsts {
		name := segmentPath(dir, first)
		if info, err := os.Lstat(name); err == nil { // or its writer has just dropped it
			segments = append(segments, Segment{Path: name, Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return segments, err
}

// Flush puts on the disk the log in dir, whose writer died without doing so. After
// a flush that has failed, the next must rewrite the segments for it to mean anything.
func Flush(dir string, rewrite bool) error { return FlushAfter(dir, 0, rewrite) }

// FlushAfter is [Flush] for a log that is on the disk up to a line already. Its writer may be alive.
func FlushAfter(dir string, line uint64, rewrite bool) error {
	flush := osfile.Sync
	if rewrite {
		flush = rewriteAndSync
	}
	firsts, err := listSegments(dir)
	if err != nil || len(firsts) == 0 {
		return err
	}
	for i, first := range firsts {
		if i+1 < len(firsts) && firsts[i+1] <= line+1 {
			continue
		}
		if err := flush(segmentPath(dir, first)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if firsts[len(firsts)-1] <= line {
		return nil // no segment is new
	}
	return osfile.Sync(dir)
}

// Discard frees the room of every segment in dir. It empties the last instead
// of deleting it, since a writer that has it open would keep its room taken.
func Discard(dir string) error {
	segments, err := Segments(dir)
	for i, s := range segments {
		if i < len(segments)-1 {
			err = errors.Join(err, removeIfPresent(s.Path))
		} else {
			err = errors.Join(err, os.Truncate(s.Path, 0))
		}
	}
	return err
}
