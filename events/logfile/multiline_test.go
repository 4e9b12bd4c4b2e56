package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// traces returns the sample stack traces by name, each as its lines.
func traces(t fataler) map[string][]string {
	data, err := os.ReadFile(filepath.Join("..", "..", "testdata", "logs", "traces.txt"))
	check(t, err)
	samples := make(map[string][]string)
	for _, sample := range strings.Split(string(data), "=== ")[1:] {
		lines := strings.Split(strings.TrimSuffix(sample, "\n"), "\n")
		samples[lines[0]] = lines[1:]
	}
	return samples
}

// initials returns the first letter of the level of each line of one stream.
func initials(lines ...string) string {
	var context levelContext
	var letters []byte
	for i, text := range lines {
		letters = append(letters, context.add(&Line{Number: uint64(i + 1), Text: []byte(text)}).String()[0])
	}
	return string(letters)
}

func TestATraceIsAnErrorFromItsFirstLineToItsLast(t *testing.T) {
	for name, trace := range traces(t) {
		for _, ordinary := range []string{"listening on port 80", "Done", "INFO: ready", " INFO ready", `{"msg":"ready"}`} {
			got := initials(slices.Concat([]string{ordinary}, trace, []string{ordinary, "  indented"})...)
			if want := "i" + strings.Repeat("e", len(trace)) + "ii"; got != want {
				t.Errorf("%s, between lines of %q:\ngot  %s\nwant %s", name, ordinary, got, want)
			}
		}
	}
}

func TestLinesThatContinueAMessage(t *testing.T) {
	for text, want := range map[string]string{
		"WARN slow\n  SELECT 1\n\tFROM t\nnext\n  more":      "wwwii",
		"DEBUG state {\n  a: 1\n}\nnext":                     "dddi",
		"ERROR failed\n  info: none\n\n  banner":             "eeii",
		"INFO checks\n  error: one\n  fine":                  "iei",
		"ERROR a\n INFO b\n WARN c\n    d":                   "eiww",
		"fail: App[0]\n      boom\ninfo: App[0]\n      ok":   "eeii",
		"a.py:1: UserWarning: old\n  warn('old')\nnext":      "wwi",
		"meet\n  at noon (local time)\n  at 12:30:45":        "iii",
		"onError: retry\nException handling is on\nError":    "iie",
		"KeyError: 1\n\n  Local: http://localhost":           "eei",
		"  File \"a.py\", line 1, in f\n    f()\nINFO: done": "eei",
	} {
		if got := initials(strings.Split(text, "\n")...); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestLevelsOfOtherLoggers(t *testing.T) {
	for want, lines := range map[Level][]string{
		Debug: {"<7>x", "DEBU[0000] x", "dbug: App[0]", `{"@l":"Verbose"}`, "[debug    ] x"},
		Info:  {"<html>", "INFO found severity=critical", "<14>x", "an alert was sent", "self.error = 1", `{"log":"error"}`, "[errors ] x", "[notice] x"},
		Warn:  {"<4>x", "[warning  ] x", `{"log":{"level":"warn"}}`, `{"level":40}`, "severity=warning", "PHP Warning:  x"},
		Error: {
			"2030/01/02 03:04:05 [emerg] 1#1: x", "[alert] x", "2030-01-02 [error    ] x", "[ error ] x", "12:00 | error   | x",
			"[\x1b[31m\x1b[1merror    \x1b[0m] x", "\x1b[31mERRO\x1b[0m[0000] x", "\x1b[2mlevel\x1b[0m=\x1b[31merror\x1b[0m",
			`{"log.level":"error"}`, `{"log":{"level":"ERROR"}}`, `{"severity":"EMERGENCY"}`, `{"severity_text":"ERROR"}`,
			`{"level":60}`, "<3>x", "<131>1 x", "Jan  2 03:04:05 host daemon.err app: x",
		},
	} {
		for _, line := range lines {
			if got := levelOf([]byte(line)); got != want {
				t.Errorf("%q is %v, want %v", line, got, want)
			}
		}
	}
}

// readLevels reads the lines after one number and up to another, a few in each call.
func readLevels(t fataler, dir string, after, through, step uint64) []Level {
	var levels []Level
	for c := NewCursor(dir, after); c.After() < through; {
		check(t, c.ReadWithLevels(min(c.After()+step, through), func(_ *Line, level Level) bool {
			levels = append(levels, level)
			return true
		}))
	}
	return levels
}

func TestAMessageReachesOnlySoFar(t *testing.T) {
	dir := t.TempDir()
	w, err := OpenWriter(dir, 1<<20, 0)
	check(t, err)
	defer w.Close()
	check(t, w.Append(Stdout, Chunk{Text: []byte("WARN x\n" + strings.Repeat("  y\n", maxMessageSpan+1))}, time.Now()))
	for _, after := range []uint64{0, 1, maxMessageSpan} {
		levels := readLevels(t, dir, after, w.Last(), 100)
		if got := levels[len(levels)-2:]; !slices.Equal(got, []Level{Warn, Info}) {
			t.Errorf("after line %d, the last two lines are %v", after, got)
		}
	}
}

func TestThePiecesOfALineInATraceAreErrors(t *testing.T) {
	dir := t.TempDir()
	w, err := OpenWriter(dir, 1<<20, 0)
	check(t, err)
	defer w.Close()
	s := NewSplitter(func(c Chunk) { check(t, w.Append(Stderr, c, time.Now())) })
	feed(s, "Traceback (most recent call last):\n    call(")
	s.Flush()
	feed(s, "1)\nBoom\nnext\n")
	if got := readLevels(t, dir, 2, w.Last(), 1); !slices.Equal(got, []Level{Error, Error, Info}) {
		t.Errorf("got %v", got)
	}
}

func TestALevelDoesNotDependOnWhereAReaderStarts(t *testing.T) {
	texts := []string{"plain\n", "WARN x\n", "DEBUG x\n", "{}\n", "\n", "level=warn\n", "\x1b[31m  z\n", "  piece", strings.Repeat("  y\n", maxMessageSpan-2)}
	for _, trace := range traces(t) {
		texts = append(texts, strings.Join(trace, "\n")+"\n", trace[0]+"\n", trace[len(trace)-1]+"\n")
	}
	slices.Sort(texts)
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		w, err := OpenWriter(dir, 1<<20, 0)
		check(t, err)
		defer w.Close()
		var splitters []*Splitter
		for _, stream := range []Stream{Stdout, Stderr} {
			splitters = append(splitters, NewSplitter(func(c Chunk) { check(t, w.Append(stream, c, time.Now())) }))
		}
		for _, text := range rapid.SliceOfN(rapid.SampledFrom(texts), 5, 20).Draw(t, "texts") {
			s := splitters[rapid.IntRange(0, 1).Draw(t, "stream")]
			feed(s, text)
			s.Flush()
			if rapid.Bool().Draw(t, "new segment") {
				w.closeSegment()
			}
		}
		whole := readLevels(t, dir, 0, w.Last(), w.Last())
		checkBlocks(t, dir, 0, w.Last())
		for range 10 {
			after := rapid.Uint64Range(0, w.Last()-1).Draw(t, "after")
			through := min(after+20, w.Last())
			if got := readLevels(t, dir, after, through, 3); !slices.Equal(got, whole[after:through]) {
				t.Fatalf("after line %d: got %v, want %v", after, got, whole[after:through])
			}
			checkBlocks(t, dir, after, through)
		}
	})
}

// checkBlocks fails unless a range has the same lines when it is read in blocks as when it is read line by line.
func checkBlocks(t *rapid.T, dir string, after, through uint64) {
	var want, got []string
	check(t, NewCursor(dir, after).ReadWithLevels(through, func(l *Line, level Level) bool {
		want = append(want, fmt.Sprint(l.Number, l.Time, l.Stream, level, l.Partial, string(l.Text)))
		return true
	}))
	maxLines := rapid.SampledFrom([]int{3, 2000}).Draw(t, "lines in a block")
	goOn := rapid.Bool().Draw(t, "all in one read")
	for c := NewCursor(dir, after); c.After() < through; {
		check(t, c.ReadBlocks(through, maxLines, func(b *Block) bool {
			texts := slices.Collect(strings.Lines(string(b.Text)))
			if len(texts) != len(b.Levels) || len(texts) > maxLines {
				t.Fatalf("a block has %d lines and %d levels", len(texts), len(b.Levels))
			}
			for i, text := range texts {
				text, whole := strings.CutSuffix(text, "\n")
				got = append(got, fmt.Sprint(b.First+uint64(i), b.Time, b.Stream, b.Levels[i], !whole, text))
			}
			return goOn
		}))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("after line %d, blocks have %q, want %q", after, got, want)
	}
}

func BenchmarkReadBlocks(b *testing.B) {
	const blocks, lines = 20, 500
	for name, text := range map[string]string{
		"filler": strings.Repeat("x", 99),
		"prose":  "fetched page 12 of the catalogue from the upstream server in 35 ms",
		"label":  "2030-01-02 03:04:05,123 INFO app.db connected to the database",
		"json":   `{"level":"info","time":1234567,"msg":"connected to the database"}`,
	} {
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			w, err := OpenWriter(dir, 1<<30, 0)
			check(b, err)
			defer w.Close()
			for range blocks {
				check(b, w.Append(Stdout, Chunk{Text: []byte(strings.Repeat(text+"\n", lines))}, time.Now()))
			}
			for b.Loop() {
				check(b, NewCursor(dir, 0).ReadBlocks(blocks*lines, lines, func(*Block) bool { return true }))
			}
		})
	}
}
