//go:build linux

// Package workload is the child whose output every contender carries, and the
// client that scans for it. The child is this binary, executed again.
package workload

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// LineBytes is the length of a line, with its newline.
	LineBytes = 100
	// A line ends with a number of this many digits, and then the mark. No
	// contender's framing has the mark, so one scanner serves for all.
	digits = 19
	mark   = '#'

	writeBytes = 64 << 10
	argument   = "print-workload"
)

// Output says what a child prints.
type Output struct {
	Lines int
	// With an Interval, each line is a write of its own and its number is the
	// clock. Without, lines are numbered from 1 and written 64 KiB at a time.
	Interval time.Duration
	// Before and After frame each line, for a broker that needs that.
	Before, After string
}

// RunIfAsked does not return in a process that was started as a child.
func RunIfAsked() {
	if len(os.Args) != 3 || os.Args[1] != argument {
		return
	}
	if err := serve(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serve prints when it is told what. Then it lingers, so that no figure includes
// what a supervisor does at an exit.
func serve(gate string) error {
	conn, err := net.Dial("unix", gate)
	if err != nil {
		return err
	}
	defer conn.Close()
	for orders := json.NewDecoder(conn); ; {
		var o Output
		if err := orders.Decode(&o); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := o.print(os.Stdout); err != nil {
			return err
		}
		if _, err := conn.Write([]byte{0}); err != nil {
			return err
		}
	}
}

func (o Output) print(to io.Writer) error {
	padding := bytes.Repeat([]byte("x"), LineBytes-digits-len("#\n"))
	line := fmt.Appendf(nil, "%s%s%s\n%s", o.Before, padding, Ending(0), o.After)
	number := line[len(o.Before)+len(padding):][:digits]
	if o.Interval > 0 {
		return o.printClock(to, line, number)
	}
	w := bufio.NewWriterSize(to, writeBytes)
	for range o.Lines {
		increment(number)
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return w.Flush()
}

// increment counts in place, because formatting would cost more than a capture does.
func increment(number []byte) {
	i := len(number) - 1
	for ; number[i] == '9'; i-- {
		number[i] = '0'
	}
	number[i]++
}

func (o Output) printClock(to io.Writer, line, number []byte) error {
	due := now()
	for range o.Lines {
		// Go's own timers are good to a millisecond, which is the whole interval.
		due += o.Interval
		until := unix.NsecToTimespec(int64(due))
		for errors.Is(unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &until, nil), unix.EINTR) {
			continue
		}
		copy(number, fmt.Sprintf("%0*d", digits, int64(now())))
		if _, err := to.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// now reads a clock that all processes share, and that nobody sets.
func now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every kernel has it
	return time.Duration(t.Nano())
}
