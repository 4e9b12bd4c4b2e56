package logfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/config/osfile"
)

const (
	// maxSegmentSize bounds the blocks that a seek walks over.
	maxSegmentSize        = 4 << 20
	maxLimitedSegmentSize = 1 << 20
	// A log is dropped in about this many steps.
	segmentsPerLog = 8
	// maxBlocksInWrite is enough for all that a [Splitter] makes of one read.
	maxBlocksInWrite = 8
)

// A Writer appends to a log. It is not safe for concurrent use.
type Writer struct {
	dir                 string
	maxSize, maxSegment int64
	// limit is maxSize, or less if the daemon says so.
	limit int64
	// limitTimedOut is set from when a wait for the daemon times out until the daemon makes room.
	limitTimedOut bool
	// limitDeadline is when the wait that is under way times out.
	limitDeadline time.Time

	segments []segmentInfo
	size     int64    // of all segments
	file     *os.File // the last segment; nil when the next block begins a new one
	last     uint64
	lastTime int64
	headers  [maxBlocksInWrite][segmentHeaderSize + blockHeaderSize]byte

	// closer has the goroutine that closes a full segment, and closing is set while there is one.
	closer  sync.WaitGroup
	closing atomic.Bool
}

type segmentInfo struct {
	first    uint64
	size     int64
	unsynced bool
	// syncFailed means that the disk may lack pages that the kernel counts as written.
	syncFailed bool
}

// OpenWriter opens the log in dir, which is kept within maxSize bytes by
// dropping its oldest segments. Line numbers go on after the last one stored,
// or after floor if that is higher: a number that was served is never reused.
func OpenWriter(dir string, maxSize int64, floor uint64) (*Writer, error) {
	firsts, err := listSegments(dir)
	if err != nil {
		return nil, err
	}
	w := &Writer{dir: dir, maxSize: maxSize, maxSegment: maxSegmentSize, limit: maxSize, last: floor}
	for _, first := range firsts {
		info, err := os.Stat(segmentPath(dir, first))
		if errors.Is(err, fs.ErrNotExist) && first != firsts[len(firsts)-1] {
			continue // the daemon has just dropped it
		}
		if err != nil {
			return nil, err
		}
		w.segments = append(w.segments, segmentInfo{first: first, size: info.Size()})
		w.size += info.Size()
	}
	w.readLimit()
	if len(firsts) == 0 {
		return w, nil
	}
	newest := w.segments[len(w.segments)-1]
	end, err := findTail(dir, newest.first)
	if err != nil {
		return nil, err
	}
	w.last = max(floor, end.line-1)
	w.lastTime = end.time
	if end.offset == newest.size && end.line-1 == w.last {
		w.file, err = os.OpenFile(segmentPath(dir, newest.first), os.O_WRONLY, 0)
	}
	return w, err
}

// Last returns the number of the last line written.
func (w *Writer) Last() uint64 { return w.last }

// Append stores a chunk. After an error, such as a full disk, the log is as it
// was to any reader, and the same chunk must be appended again.
func (w *Writer) Append(stream Stream, c Chunk, now time.Time) error {
	return AwaitingLimit(func() error {
		_, err := w.AppendSome(stream, []Chunk{c}, now)
		return err
	})
}

// AppendSome stores as many of the chunks as it can with one write, and returns how many that is.
// Unless it fails, that is at least one. The rest must be appended next. It does not wait for
// the daemon to raise the limit, but returns [ErrAtLimit].
func (w *Writer) AppendSome(stream Stream, chunks []Chunk, now time.Time) (stored int, err error) {
	if err := w.makeRoom(chunks[0].blockSize()); err != nil {
		return 0, err
	}
	current := &w.segments[len(w.segments)-1]
	chunks = chunks[:w.countFitting(chunks, current.size)]
	h := blockHeader{first: w.last + 1, time: max(now.UnixNano(), w.lastTime), stream: stream}
	var parts [2 * maxBlocksInWrite][]byte // the header and the text of each block
	var lastLines [maxBlocksInWrite]uint64
	for i, c := range chunks {
		header := w.headers[i][:0]
		if i == 0 && current.size == 0 {
			header = append(append(header, magic...), version)
			header = binary.LittleEndian.AppendUint64(header, uint64(w.lastTime))
		}
		h.lines = c.lines()
		h.level = c.Continues
		parts[2*i] = h.appendTo(header, c.Text)
		parts[2*i+1] = c.Text
		h.first += h.lines
		lastLines[i] = h.first - 1
	}
	written, err := unix.Pwritev(int(w.file.Fd()), parts[:2*len(chunks)], current.size)
	// A write that was cut short has still stored the blocks that it finished.
	for i := range chunks {
		size := len(parts[2*i]) + len(parts[2*i+1])
		if written < size {
			return i, &fs.PathError{Op: "write", Path: w.file.Name(), Err: cmp.Or(err, error(unix.ENOSPC))}
		}
		written -= size
		current.size += int64(size)
		current.unsynced = true
		w.size += int64(size)
		w.last = lastLines[i]
		w.lastTime = h.time
	}
	return len(chunks), nil
}

// countFitting returns how many chunks can go in one write to a segment of the given size, in which
// room has been made for the first.
func (w *Writer) countFitting(chunks []Chunk, used int64) int {
	room := min(w.segmentSize()-used, w.limit-w.size) - segmentHeaderSize
	chunks = chunks[:min(len(chunks), maxBlocksInWrite)]
	for i, c := range chunks {
		room -= c.blockSize()
		if room < 0 {
			return max(i, 1)
		}
	}
	return len(chunks)
}

// makeRoom leaves an open segment that can take size bytes within both limits.
func (w *Writer) makeRoom(size int64) error {
	if w.file != nil {
		if used := w.segments[len(w.segments)-1].size; used > 0 && used+size > w.segmentSize() {
			w.closeSegment()
			w.readLimit()
		}
	}
	if w.file == nil {
		file, err := os.OpenFile(segmentPath(w.dir, w.last+1), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		if n := len(w.segments); n > 0 && w.segments[n-1].first == w.last+1 {
			w.size -= w.segments[n-1].size // it was torn in its first block
			w.segments = w.segments[:n-1]
		}
		w.file = file
		w.segments = append(w.segments, segmentInfo{first: w.last + 1})
	}
	if w.mustAwaitLimit(size + segmentHeaderSize) {
		return ErrAtLimit
	}
	for len(w.segments) > 1 && w.size+size+segmentHeaderSize > w.limit {
		if err := w.dropOldest(); err != nil {
			return err
		}
	}
	return nil
}

// KeepSegmentsWithin bounds the size of a segment, for a log that is dropped as it is read.
func (w *Writer) KeepSegmentsWithin(size int64) { w.maxSegment = size }

// segmentSize returns the size at which a segment is full. It is small under max_disk, because each
// log's newest segment cannot be dropped.
func (w *Writer) segmentSize() int64 {
	size := min(w.limit/segmentsPerLog, w.maxSegment)
	if w.limit < w.maxSize {
		return min(size, maxLimitedSegmentSize)
	}
	return size
}

// closeSegment closes the last segment in the background, and begins its write-back so that Sync has
// little left to wait for. If the disk has yet to take the segment before, it leaves this one to the
// kernel or to Sync, so that the agent does not wait for the disk.
func (w *Writer) closeSegment() {
	file := w.file
	w.file = nil
	if w.closing.Swap(true) {
		file.Close()
		return
	}
	w.closer.Go(func() {
		defer w.closing.Store(false)
		_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
		file.Close()
	})
}

// Size returns the bytes in all segments.
func (w *Writer) Size() int64 { return w.size }

// DropThrough drops the segments that hold no line after the given one.
func (w *Writer) DropThrough(line uint64) (err error) {
	for err == nil && len(w.segments) > 1 && w.segments[1].first <= line+1 {
		err = w.dropOldest()
	}
	return err
}

func (w *Writer) dropOldest() error {
	oldest := w.segments[0]
	if err := removeIfPresent(segmentPath(w.dir, oldest.first)); err != nil {
		return err
	}
	w.size -= oldest.size
	w.segments = w.segments[1:]
	return nil
}

// Sync flushes the content of every segment that this writer changed. Their
// names are durable once the caller has flushed the directory.
func (w *Writer) Sync() error {
	for i, s := range w.segments {
		if !s.unsynced {
			continue
		}
		flush := osfile.Sync
		if s.syncFailed {
			flush = rewriteAndSync
		}
		if err := flush(segmentPath(w.dir, s.first)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.segments[i].syncFailed = true
			return err
		}
		w.segments[i].unsynced, w.segments[i].syncFailed = false, false
	}
	return nil
}

// rewriteAndSync repeats a flush that has failed. Linux reports such a failure
// once, so a second flush alone would succeed without writing anything.
func rewriteAndSync(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(io.NewOffsetWriter(file, 0), io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
		return err
	}
	return file.Sync()
}

// Close releases the writer without flushing.
func (w *Writer) Close() error {
	w.closer.Wait()
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}
