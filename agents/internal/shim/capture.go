package shim

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acpd/acpd/events/logfile"
)

const (
	// An unfinished line is stored as a piece after this long.
	pieceDelay = time.Second
	// A pipe that has been found full is enlarged. The others are not, because
	// the kernel caps each user's pipe memory.
	defaultPipeSize = 64 << 10
	busyPipeSize    = 1 << 20
)

// A capture copies an agent's output to its log. While the disk is full it
// stops reading, so the agent waits and no line is lost.
type capture struct {
	statuses *statusStore
	reported chan<- struct{}
	spool    *spool // nil for a plain agent
	pipes    []*os.File
	readers  sync.WaitGroup
	draining atomic.Bool

	mu    sync.Mutex
	log   *logfile.Writer
	count *lineCounter
	// While reserving is set, count belongs to the goroutine in reserver.
	reserving bool
	reserver  sync.WaitGroup
}

func startCapture(child *child, log *logfile.Writer, spool *spool, statuses *statusStore, reported chan<- struct{}) *capture {
	c := &capture{statuses: statuses, reported: reported, spool: spool, log: log, pipes: []*os.File{child.stdout, child.stderr}}
	c.count = newLineCounter(log.Last())
	c.readers.Go(func() {
		if spool != nil {
			c.readFrames(child.stdout)
		} else {
			c.readReports(child.stdout)
		}
	})
	c.readers.Go(func() {
		out := &gatherer{capture: c, stream: logfile.Stderr}
		c.read(child.stderr, out.add, out.store)
	})
	return c
}

// A gatherer collects the chunks that come of one read, since one write of them all is cheaper than a write of each.
type gatherer struct {
	capture *capture
	stream  logfile.Stream
	chunks  []logfile.Chunk
}

func (g *gatherer) add(chunk logfile.Chunk) { g.chunks = append(g.chunks, chunk) }

func (g *gatherer) store() {
	if len(g.chunks) > 0 {
		g.capture.store(g.stream, g.chunks)
		g.chunks = g.chunks[:0]
	}
}

// readReports reads the standard output of a plain agent.
func (c *capture) readReports(stdout *os.File) {
	out := &gatherer{capture: c, stream: logfile.Stdout}
	report := func(r reportLine) {
		out.store() // the lines before a report come first
		c.statuses.update(func(st *Status) { st.Report.apply(r) })
		wake(c.reported)
	}
	c.read(stdout, func(chunk logfile.Chunk) { extractReports(chunk, report, out.add) }, out.store)
}

// readFrames reads the standard output of a conversing agent. Its chunks are not gathered, since the
// text that a stdoutDemux passes on does not last.
func (c *capture) readFrames(stdout *os.File) {
	toLog := func(chunk logfile.Chunk) { c.store(logfile.Stdout, []logfile.Chunk{chunk}) }
	demux := &stdoutDemux{log: toLog, spool: c.spool.store}
	c.read(stdout, demux.route, func() {})
}

// read passes what comes on a pipe to emit. It calls finish before it waits, and before it
// overwrites the text of those chunks.
func (c *capture) read(pipe *os.File, emit func(logfile.Chunk), finish func()) {
	lines := logfile.NewSplitter(emit)
	defer finish()
	defer lines.Close()
	space := func() []byte {
		finish()
		return lines.Space()
	}
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	var due time.Time            // when the unfinished line becomes a piece
	enlarged := false
	for !c.draining.Load() {
		n, err := pipe.Read(space())
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if n >= defaultPipeSize && !enlarged {
			enlarged = true
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, busyPipeSize) })
		}
		if err != nil {
			// The deadline may have passed while we, and not the agent, were held up.
			n = readNow(pipe, space())
		}
		held := lines.Held() + n
		lines.Advance(n)
		sameLine := lines.Held() == held && !due.IsZero()
		switch {
		case sameLine && err == nil:
			continue
		case sameLine && !c.draining.Load():
			lines.Flush()
			due = time.Time{}
		case lines.Held() > 0:
			due = time.Now().Add(pieceDelay)
		default:
			due = time.Time{}
		}
		_ = pipe.SetReadDeadline(due)
	}
	// The tree has gone, so the pipe holds all that it wrote. Taking no more than
	// that bounds the wait if the other end was handed to some outside process.
	var left int
	_ = raw.Control(func(fd uintptr) { left, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	for n := 1; left > 0 && n > 0; left -= n {
		n = readNow(pipe, space())
		lines.Advance(n)
	}
}

// readNow reads what a pipe holds, without waiting and whatever its deadline.
func readNow(pipe *os.File, buf []byte) (n int) {
	raw, _ := pipe.SyscallConn()
	_ = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), buf) })
	return max(n, 0)
}

// store returns once the chunks are in the log, however long it must wait for room.
func (c *capture) store(stream logfile.Stream, chunks []logfile.Chunk) {
	now := time.Now()
	write := func() (err error) {
		chunks, err = c.tryToStore(stream, chunks, now)
		return err
	}
	c.statuses.retryWrite(func() error { return logfile.AwaitingLimit(write) })
}

// tryToStore returns the chunks that it could not store.
func (c *capture) tryToStore(stream logfile.Stream, chunks []logfile.Chunk, now time.Time) (left []logfile.Chunk, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(chunks) > 0 && err == nil {
		var stored int
		stored, err = c.log.AppendSome(stream, chunks, now)
		chunks = chunks[stored:]
		if stored > 0 {
			c.announce()
		}
	}
	return chunks, err
}

// announce puts the log's last line in the count, and then tells the daemon of it. If the count must first be
// flushed, or must wait for room, that is done in the background. The log goes on meanwhile, and its new
// lines are announced afterwards. The caller holds mu.
func (c *capture) announce() {
	last := c.log.Last()
	if !c.reserving && !c.count.mustFlush(last) && c.count.record(last) == nil {
		c.statuses.update(func(st *Status) { st.Line = last })
		return
	}
	wake(c.statuses.changed) // any status has the daemon measure the log, which may be about to wait for a higher limit
	if !c.reserving {
		c.reserving = true
		c.reserver.Go(func() { c.reserve(last) })
	}
}

func (c *capture) reserve(last uint64) {
	c.statuses.retryWrite(func() error { return c.count.record(last) })
	c.statuses.update(func(st *Status) { st.Line = last })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reserving = false
	if c.log.Last() > last {
		c.announce()
	}
}

// drain stores the rest of the output, once every process has gone, and flushes the log and the spool.
func (c *capture) drain() {
	c.draining.Store(true)
	if c.spool != nil {
		close(c.spool.draining)
	}
	for _, pipe := range c.pipes {
		_ = pipe.SetReadDeadline(time.Now())
	}
	c.readers.Wait()
	c.reserver.Wait()
	c.statuses.retryWrite(c.log.Sync)
	if c.spool != nil {
		c.statuses.retryWrite(c.spool.flush)
	}
}
