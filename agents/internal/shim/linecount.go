package shim

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/acpd/acpd/config/osfile"
)

const (
	// lineCountName is the file that says which line numbers a log has used. It holds
	// the last line u64, the last reserved line u64 and their crc32, little-endian.
	lineCountName = "lines"
	lineCountSize = 20

	// ReservedLines is how many line numbers an attempt may use before it has to flush
	// a reservation. Most attempts therefore never flush one.
	ReservedLines = 100_000
)

// A LineCount bounds the line numbers that readers may have seen, whatever has
// become of the log itself.
type LineCount struct {
	// Last is the last line written. It is exact until the machine goes down.
	Last uint64
	// Reserved is on the disk before any line up to it is announced.
	Reserved uint64
}

// ReadLineCount returns the count in an agent's directory. It is zero if no shim has kept one.
func ReadLineCount(dir string) (LineCount, error) {
	data, err := os.ReadFile(dir + "/" + lineCountName)
	// A power cut leaves the file empty if it had no reservation to flush.
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return LineCount{}, nil
	} else if err != nil {
		return LineCount{}, err
	}
	le := binary.LittleEndian
	if len(data) != lineCountSize || le.Uint32(data[16:]) != crc32.ChecksumIEEE(data[:16]) {
		return LineCount{}, errors.New("the count of its lines is damaged")
	}
	return LineCount{Last: le.Uint64(data), Reserved: le.Uint64(data[8:])}, nil
}

// A lineCounter keeps the [LineCount] of one attempt.
type lineCounter struct {
	file *os.File // nil until the first line
	// start is the last line before the attempt, which the daemon has stored.
	start    uint64
	reserved uint64
}

func newLineCounter(start uint64) *lineCounter {
	return &lineCounter{start: start, reserved: start + ReservedLines}
}

// mustFlush reports whether recording this line takes a new reservation, and so waits for the disk.
func (c *lineCounter) mustFlush(last uint64) bool { return last > c.reserved }

// record writes down the last line written. Each reservation doubles the attempt's
// lines, so even an attempt with a billion lines flushes only 14 times.
func (c *lineCounter) record(last uint64) error {
	if !c.mustFlush(last) {
		return c.write(LineCount{Last: last, Reserved: c.reserved})
	}
	next := LineCount{Last: last, Reserved: last + (last - c.start)}
	if err := c.write(next); err != nil {
		return err
	}
	if err := errors.Join(c.file.Sync(), osfile.Sync("."), osfile.Sync("..")); err != nil {
		return err
	}
	c.reserved = next.Reserved
	return nil
}

func (c *lineCounter) write(count LineCount) error {
	le := binary.LittleEndian
	data := le.AppendUint64(le.AppendUint64(make([]byte, 0, lineCountSize), count.Last), count.Reserved)
	data = le.AppendUint32(data, crc32.ChecksumIEEE(data))
	if c.file != nil {
		_, err := c.file.WriteAt(data, 0)
		return err
	}
	file, err := os.OpenFile(lineCountName, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		file.Close()
		return err
	}
	c.file = file
	return nil
}
