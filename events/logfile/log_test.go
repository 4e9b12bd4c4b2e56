package logfile

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type fataler interface{ Fatal(...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func text(number uint64, width int) string { return fmt.Sprintf("%0*d", width, number) }

// numberedLines returns the n lines that follow the line after.
func numberedLines(after uint64, n, width int) Chunk {
	var block []byte
	for i := range uint64(n) {
		block = append(block, text(after+1+i, width)+"\n"...)
	}
	return Chunk{Text: block}
}

// appendLines appends one block of n numbered lines.
func appendLines(t fataler, w *Writer, n, width int, at time.Time) {
	check(t, w.Append(Stdout, numberedLines(w.Last(), n, width), at))
}

// describe renders what a cursor reads, as in "1 2 [3-5] 6".
func describe(t fataler, dir string, through uint64) string {
	var parts []string
	check(t, NewCursor(dir, 0).Read(through, func(l *Line) bool {
		if l.Missing > 0 {
			parts = append(parts, fmt.Sprintf("[%d-%d]", l.Number, l.Number+l.Missing-1))
		} else {
			parts = append(parts, string(l.Text))
		}
		return true
	}))
	return strings.Join(parts, " ")
}

// While a log is written, rotated and reopened, a cursor that reads in fits and
// starts gets each number once: with its own text, or as missing if it is gone.
func TestCursorAccountsForEveryLine(t *testing.T) {
	const maxSize, width = 128 << 10, 200
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		check(t, err)
		defer os.RemoveAll(dir)
		w, err := OpenWriter(dir, maxSize, 0)
		check(t, err)
		defer func() { w.Close() }()
		var seconds []int64 // of each line
		c, now := NewCursor(dir, 0), int64(1)
		oldest := func() uint64 {
			firsts, err := listSegments(dir)
			check(t, err)
			return append(firsts, 1)[0]
		}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				n := rapid.SampledFrom([]int{1, 2, 50, 300}).Draw(t, "lines")
				now += rapid.Int64Range(0, 1).Draw(t, "seconds")
				appendLines(t, w, n, width, time.Unix(now, 0))
				seconds = append(seconds, slices.Repeat([]int64{now}, n)...)
			},
			"append several blocks": func(t *rapid.T) {
				var chunks []Chunk
				for _, n := range rapid.SliceOfN(rapid.IntRange(1, 30), 1, 2*maxBlocksInWrite).Draw(t, "blocks") {
					chunks = append(chunks, numberedLines(uint64(len(seconds)), n, width))
					seconds = append(seconds, slices.Repeat([]int64{now}, n)...)
				}
				for len(chunks) > 0 {
					stored, err := w.AppendSome(Stdout, chunks, time.Unix(now, 0))
					check(t, err)
					chunks = chunks[stored:]
				}
			},
			"reopen": func(t *rapid.T) {
				w.Close()
				w, err = OpenWriter(dir, maxSize, 0)
				check(t, err)
			},
			"read": func(t *rapid.T) {
				through := rapid.Uint64Range(c.After(), w.Last()).Draw(t, "through")
				budget, next, kept := rapid.IntRange(1, 500).Draw(t, "budget"), c.After()+1, oldest()
				check(t, c.Read(through, func(l *Line) bool {
					switch {
					case l.Number != next:
						t.Fatalf("got line %d, want %d", l.Number, next)
					case l.Missing > 0 && l.Number+l.Missing > kept:
						t.Fatalf("%d lines from %d are missing, but %d is kept", l.Missing, l.Number, kept)
					case l.Missing == 0 && (string(l.Text) != text(next, width) || l.Time != seconds[next-1]*1e9):
						t.Fatalf("line %d is %q at %d", next, l.Text, l.Time)
					}
					next += max(l.Missing, 1)
					budget--
					return budget > 0
				}))
				if c.After() != next-1 || next-1 > through || budget > 0 && next-1 < through {
					t.Fatalf("read to %d and stands at %d, asked for %d", next-1, c.After(), through)
				}
			},
			"seek": func(t *rapid.T) {
				at := rapid.Int64Range(1, now+1).Draw(t, "at")
				earlier, _ := slices.BinarySearch(seconds, at)
				want := uint64(earlier)
				if want+1 < oldest() {
					want = 0
				}
				if got, err := LastBefore(dir, time.Unix(at, 0)); got != want || err != nil {
					t.Fatalf("LastBefore = %d, %v; want %d", got, err, want)
				}
			},
			"": func(t *rapid.T) {
				entries, err := os.ReadDir(dir)
				check(t, err)
				var size int64
				for _, entry := range entries {
					info, err := entry.Info()
					check(t, err)
					size += info.Size()
				}
				if last, _ := LastLine(dir); size > maxSize || last != uint64(len(seconds)) {
					t.Fatalf("the log has %d bytes and ends at %d, want line %d", size, last, len(seconds))
				}
			},
		})
	})
}

// threeBlocks returns a segment with the lines 1 to 6, two to a block.
func threeBlocks(tb testing.TB) (dir string, content []byte) {
	dir = tb.TempDir()
	w, err := OpenWriter(dir, 1<<20, 0)
	check(tb, err)
	defer w.Close()
	for range 3 {
		appendLines(tb, w, 2, 1, time.Now())
	}
	content, err = os.ReadFile(segmentPath(dir, 1))
	check(tb, err)
	return dir, content
}

const smallBlock = blockHeaderSize + len("1\n2\n")

func TestTornTailCostsOnlyItsBlock(t *testing.T) {
	_, whole := threeBlocks(t)
	for size := range len(whole) {
		dir := t.TempDir()
		check(t, os.WriteFile(segmentPath(dir, 1), whole[:size], 0o600))
		w, err := OpenWriter(dir, 1<<20, 6)
		check(t, err)
		appendLines(t, w, 1, 1, time.Now())
		w.Close()
		intact := max(size-segmentHeaderSize, 0) / smallBlock
		want := []string{"[1-6] 7", "1 2 [3-6] 7", "1 2 3 4 [5-6] 7"}[intact]
		if got := describe(t, dir, 7); got != want {
			t.Errorf("cut to %d bytes: read %q, want %q", size, got, want)
		}
	}
}

func TestDamagedBlockIsMissing(t *testing.T) {
	dir, content := threeBlocks(t)
	content[segmentHeaderSize+smallBlock+blockHeaderSize] ^= 1
	check(t, os.WriteFile(segmentPath(dir, 1), content, 0o600))
	if got, want := describe(t, dir, 6), "1 2 [3-4] 5 6"; got != want {
		t.Errorf("read %q, want %q", got, want)
	}
}

func TestNewerSegmentIsRefusedUntouched(t *testing.T) {
	dir, content := threeBlocks(t)
	content[len(magic)] = version + 1
	check(t, os.WriteFile(segmentPath(dir, 1), content, 0o600))
	_, writeErr := OpenWriter(dir, 1<<20, 0)
	readErr := NewCursor(dir, 0).Read(6, func(*Line) bool { return true })
	if !errors.Is(writeErr, ErrNewer) || !errors.Is(readErr, ErrNewer) {
		t.Errorf("writing: %v; reading: %v", writeErr, readErr)
	}
	if after, _ := os.ReadFile(segmentPath(dir, 1)); !slices.Equal(after, content) {
		t.Error("the segment was changed")
	}
}

// Whatever a segment holds, a reader accounts for each number once, and a
// writer can go on after it.
func FuzzSegment(f *testing.F) {
	_, whole := threeBlocks(f)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add(whole[:segmentHeaderSize])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		firsts, _ := listSegments(dir)
		for _, first := range firsts {
			check(t, os.Remove(segmentPath(dir, first)))
		}
		check(t, os.WriteFile(segmentPath(dir, 1), content, 0o600))
		w, err := OpenWriter(dir, 1<<30, 0)
		if errors.Is(err, ErrNewer) {
			return
		}
		check(t, err)
		defer w.Close()
		check(t, w.Append(Stderr, Chunk{Text: []byte("after\n")}, time.Now()))
		next, last := uint64(1), ""
		check(t, NewCursor(dir, 0).ReadWithLevels(w.Last(), func(l *Line, level Level) bool {
			if l.Number != next || l.Missing == 0 && level.String() == "" {
				t.Fatalf("got line %d at level %d, want line %d", l.Number, level, next)
			}
			next, last = next+max(l.Missing, 1), string(l.Text)
			return true
		}))
		if next != w.Last()+1 || last != "after" {
			t.Fatalf("read to %d, ending in %q; the writer is at %d", next-1, last, w.Last())
		}
		_, err = LastBefore(dir, time.Now())
		check(t, err)
	})
}
