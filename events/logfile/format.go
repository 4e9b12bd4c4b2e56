// Package logfile keeps an agent's output in segment files. It is the daemon's
// own, not a public API.
//
// One process appends (the agent's shim) while any number read. A segment is
// named after its first line's number, and holds a header and then blocks:
//
//	header  "ACPDLOG" | version u8 | time of the line before this segment i64
//	block   crc32c u32 | length u32 | first line u64 | time i64 | lines u32 |
//	        stream u8 | inherited level u8 | 2 zero bytes | text
//
// Numbers are little-endian, times are Unix nanoseconds and never decrease, and
// the checksum covers the rest of its block. The text is whole lines that each
// end in "\n", or one piece of a line with no ending. Capture therefore costs
// about a copy: lines are split and their levels read only when they are served.
//
// Nothing is ever repaired in place. A reader reports the lines that it cannot
// verify as missing, and a writer that finds a torn tail begins a new segment.
//
// The package has no locks. Its only goroutine closes a full segment in the background. There is at
// most one for each [Writer], which waits for it in [Writer.Close].
package logfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

const (
	version           = 1
	magic             = "ACPDLOG"
	segmentHeaderSize = 16
	blockHeaderSize   = 32
	segmentSuffix     = ".log"

	// MaxLine is the longest line that is stored in one piece.
	MaxLine = 64 << 10
	maxText = MaxLine + 1
)

// ErrNewer means that a later release wrote the log.
var ErrNewer = errors.New("written by a newer release of acpd")

// Stream says which output a line came from.
type Stream uint8

// The streams, numbered as their descriptors are.
const (
	Stdout Stream = 1
	Stderr Stream = 2
)

func (s Stream) String() string {
	if s == Stderr {
		return "stderr"
	}
	return "stdout"
}

func checksum(header, text []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli) // built once, by the first call
	return crc32.Update(crc32.Checksum(header[4:], table), table, text)
}

type blockHeader struct {
	crc    uint32
	length int
	first  uint64
	time   int64
	lines  uint64
	stream Stream
	level  Level
}

func (h blockHeader) appendTo(buf, text []byte) []byte {
	le := binary.LittleEndian
	start := len(buf)
	buf = le.AppendUint32(buf, 0)
	buf = le.AppendUint32(buf, uint32(len(text)))
	buf = le.AppendUint64(buf, h.first)
	buf = le.AppendUint64(buf, uint64(h.time))
	buf = le.AppendUint32(buf, uint32(h.lines))
	buf = append(buf, byte(h.stream), byte(h.level), 0, 0)
	le.PutUint32(buf[start:], checksum(buf[start:], text))
	return buf
}

func parseBlockHeader(b []byte) (blockHeader, bool) {
	le := binary.LittleEndian
	h := blockHeader{
		crc:    le.Uint32(b),
		length: int(le.Uint32(b[4:])),
		first:  le.Uint64(b[8:]),
		time:   int64(le.Uint64(b[16:])),
		lines:  uint64(le.Uint32(b[24:])),
		stream: Stream(b[28]),
		level:  Level(b[29]),
	}
	return h, h.length <= maxText && h.lines >= 1 && h.lines <= uint64(h.length) && h.level <= Error
}

func segmentPath(dir string, first uint64) string {
	return path.Join(dir, fmt.Sprintf("%020d%s", first, segmentSuffix))
}

// listSegments returns the first line of each segment, in order.
func listSegments(dir string) ([]uint64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var firsts []uint64
	for _, entry := range entries {
		digits, ok := strings.CutSuffix(entry.Name(), segmentSuffix)
		if first, err := strconv.ParseUint(digits, 10, 63); ok && err == nil && first > 0 && len(digits) == 20 {
			firsts = append(firsts, first)
		}
	}
	return firsts, nil
}
