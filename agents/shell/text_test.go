package shell

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTextIsNeverCutInsideACharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", "語", "🙂", "\xff", "\x80", "\xf0\x9f"})).Draw(t, "pieces")
		text := strings.Join(pieces, "")

		var got []rune // decoded chunk by chunk, as a client does
		w := textWriter{emit: func(chunk string) { got = append(got, []rune(chunk)...) }}
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 5)).Draw(t, "n")
			if _, err := w.Write([]byte(rest[:n])); err != nil || len(w.held) > 3 {
				t.Fatalf("it holds %q back (%v)", w.held, err)
			}
			rest = rest[n:]
		}
		if w.flush(); string(got) != string([]rune(text)) {
			t.Fatalf("got %q from %q", string(got), text)
		}
	})
}
