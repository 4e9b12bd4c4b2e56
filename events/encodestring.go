package events

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// appendString appends text as the JSON string that jsonenc would make of it, in which bytes that
// are not UTF-8 become U+FFFD. Every byte of a log passes through here, and jsonenc is several
// times slower.
func appendString(data, text []byte) []byte {
	data = append(data, '"')
	for {
		plain := plainASCIILength(text)
		data = append(data, text[:plain]...)
		text = text[plain:]
		switch {
		case len(text) == 0:
			return append(data, '"')
		case text[0] == '\n':
			data = append(data, '\\', 'n')
			text = text[1:]
		default:
			data, text = appendSpecial(data, text)
		}
	}
}

// appendSpecial takes text that does not begin with plain ASCII. It appends either the characters
// beyond ASCII that text begins with, or one escape, and returns the rest of text.
func appendSpecial(data, text []byte) (_, rest []byte) {
	n := 0
	r, size := utf8.DecodeRune(text)
	// A rune of one byte is ASCII or invalid. The two that are named end a line in JavaScript.
	for size > 1 && r != '\u2028' && r != '\u2029' {
		n += size
		r, size = utf8.DecodeRune(text[n:])
	}
	if n > 0 {
		return append(data, text[:n]...), text[n:]
	}
	return appendEscape(data, r), text[size:]
}

func appendEscape(data []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	if i := strings.IndexRune("\"\\\t\r\b\f", r); i >= 0 {
		return append(data, '\\', `"\trbf`[i])
	}
	return append(data, '\\', 'u', hex[r>>12&0xf], hex[r>>8&0xf], hex[r>>4&0xf], hex[r&0xf])
}

// plainASCIILength returns how many bytes at the start of text are ASCII that needs no escape.
// It looks at sixteen at a time.
func plainASCIILength(text []byte) (n int) {
	for ; n+16 <= len(text); n += 16 {
		both := text[n : n+16]
		first := specialBytes(binary.LittleEndian.Uint64(both))
		second := specialBytes(binary.LittleEndian.Uint64(both[8:]))
		switch {
		case first|second == 0:
		case first != 0:
			return n + bits.TrailingZeros64(first)/8
		default:
			return n + 8 + bits.TrailingZeros64(second)/8
		}
	}
	for n < len(text) && specialBytes(uint64(text[n]))&0x80 == 0 {
		n++
	}
	return n
}

// specialBytes sets the top bit of the first of eight bytes that is not plain ASCII. It may set
// those of later bytes too, and sets no other bits.
func specialBytes(w uint64) uint64 {
	const each = 0x0101010101010101
	// A subtraction sets the top bit of a byte that is too small. The first XOR swaps the quote with
	// the space, which puts it next to the control characters. The second makes a backslash zero.
	return (w | ((w ^ each*2) - each*'!') | ((w ^ each*'\\') - each)) & (each * 0x80)
}
