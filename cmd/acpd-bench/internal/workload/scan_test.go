//go:build linux

package workload

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

func TestCountNoticesWhatIsWrong(t *testing.T) {
	const lines = 2000
	var printed bytes.Buffer
	if err := (Output{Lines: lines}).print(&printed); err != nil || printed.Len() != lines*LineBytes {
		t.Fatalf("printed %d bytes: %v", printed.Len(), err)
	}
	text := printed.Bytes()
	for name, c := range map[string]struct {
		r    io.Reader
		want error
	}{
		"whole":           {bytes.NewReader(text), nil},
		"byte by byte":    {iotest.OneByteReader(bytes.NewReader(text)), nil},
		"a line lost":     {bytes.NewReader(text[LineBytes:]), ErrDisorder},
		"a line repeated": {bytes.NewReader(slices.Concat(text[:LineBytes], text)), ErrDisorder},
		"the end lost":    {bytes.NewReader(text[:len(text)-LineBytes]), io.EOF},
	} {
		if _, err := Count(c.r, 0, lines); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
