package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// isControl reports whether a terminal would act on r instead of showing it.
// The bidirectional controls count, since they reorder the text around them.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escape makes text from users and agents safe to show, by writing control
// characters as Go would.
func escape(text string) string { return escapeFunc(text, isControl, goEscape) }

// escapeLine is escape for text that has a line to itself, where tabs do no harm.
func escapeLine(text string) string {
	return escapeFunc(text, func(r rune) bool { return r != '\t' && isControl(r) }, goEscape)
}

// escapeText is escape for text that has many lines to itself.
func escapeText(text string) string {
	return escapeFunc(text, func(r rune) bool { return r != '\t' && r != '\n' && isControl(r) }, goEscape)
}

// escapeJSON escapes the controls that JSON allows inside a string. The value
// that a parser reads is the same.
func escapeJSON(text string) string {
	return escapeFunc(text,
		func(r rune) bool { return r >= ' ' && isControl(r) },
		func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func escapeFunc(text string, unsafe func(rune) bool, spell func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
