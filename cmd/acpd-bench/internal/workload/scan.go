//go:build linux

package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

const readBytes = 128 << 10

// ErrDisorder means that lines were lost, repeated or swapped on the way.
var ErrDisorder = errors.New("the lines are not those printed")

// Ending returns how the line with that number ends.
func Ending(number int) string { return fmt.Sprintf("%0*d%c", digits, number, mark) }

// Count reads the lines after one number and up to another, in any framing, and
// returns how far it got. It checks the last number of each read against its count.
func Count(r io.Reader, after, want int) (got int, err error) {
	got = after
	for buffer := make([]byte, readBytes); got < want; {
		if err != nil {
			return got, fmt.Errorf("after %d of %d lines: %w", got, want, err)
		}
		var n int
		n, err = r.Read(buffer)
		lines := bytes.Count(buffer[:n], []byte{mark})
		if lines == 0 {
			continue
		}
		got += lines
		if number, whole := numberBefore(buffer[:bytes.LastIndexByte(buffer[:n], mark)]); whole && number != int64(got) {
			return got, fmt.Errorf("%w: line %d came in place %d", ErrDisorder, number, got)
		}
	}
	return got, nil
}

// Delays reads want lines of a clock, and returns how old each was when it came.
// A line whose number is split between two reads is counted, but not timed.
func Delays(r io.Reader, want int) (delays []time.Duration, err error) {
	for got, buffer := 0, make([]byte, readBytes); got < want; {
		if err != nil {
			return delays, fmt.Errorf("after %d of %d lines: %w", got, want, err)
		}
		var n int
		n, err = r.Read(buffer)
		for arrived, rest := now(), buffer[:n]; ; got++ {
			line, after, found := bytes.Cut(rest, []byte{mark})
			if !found {
				break
			}
			if written, whole := numberBefore(line); whole {
				delays = append(delays, arrived-time.Duration(written))
			}
			rest = after
		}
	}
	return delays, nil
}

// numberBefore parses the number that ends text, unless a read or a frame has split it.
func numberBefore(text []byte) (number int64, whole bool) {
	if len(text) < digits {
		return 0, false
	}
	for _, c := range text[len(text)-digits:] {
		if c < '0' || c > '9' {
			return 0, false
		}
		number = number*10 + int64(c-'0')
	}
	return number, true
}
