package logfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestACopyOutlastsRotationAndRemoval(t *testing.T) {
	const maxSize, width, lines = 128 << 10, 200, 500
	dir, copied := t.TempDir(), t.TempDir()
	w, err := OpenWriter(dir, maxSize, 0)
	check(t, err)
	defer w.Close()
	write := func(n int) {
		for range n {
			appendLines(t, w, 1, width, time.Now())
		}
	}
	write(lines)
	want := describe(t, dir, lines)

	segments := 0
	check(t, Copy(dir, func(name string, size int64, content io.Reader) error {
		switch segments++; segments {
		case 1:
			write(3 * lines) // which drops every segment that was there
		case 2:
			check(t, os.RemoveAll(dir))
		}
		data, err := io.ReadAll(io.LimitReader(content, size))
		check(t, err)
		return os.WriteFile(filepath.Join(copied, name), data, 0o600)
	}))
	if got := describe(t, copied, lines); got != want || segments < 3 {
		t.Errorf("the copy of %d segments reads as %d bytes, and the log did as %d", segments, len(got), len(want))
	}
}
