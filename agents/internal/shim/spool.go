package shim

import (
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/events/logfile"
)

// maxSpool bounds what waits for a daemon that is away. Past it the agent waits too.
const maxSpool = 256 << 20

// spoolSegmentSize bounds what stays on the disk of the frames that have been released.
const spoolSegmentSize = 512 << 10

// A spool keeps an agent's frames until the daemon has stored their effects.
// It is flushed only once the process has ended: if the machine goes down before that, so does the conversation.
type spool struct {
	statuses  *statusStore
	released  atomic.Uint64
	roomFreed chan struct{}
	draining  chan struct{}
	// earlierMayRemain says that the disk may still have an earlier attempt's spool under this one's name.
	earlierMayRemain bool

	mu  sync.Mutex
	log *logfile.Writer
}

func openSpool(attempt int, statuses *statusStore) (*spool, error) {
	if err := os.RemoveAll(SpoolDir); err != nil { // an earlier attempt's
		return nil, err
	}
	if err := os.Mkdir(SpoolDir, 0o700); err != nil {
		return nil, err
	}
	log, err := logfile.OpenWriter(SpoolDir, math.MaxInt64, 0)
	if err != nil {
		return nil, err
	}
	log.KeepSegmentsWithin(spoolSegmentSize)
	return &spool{
		statuses: statuses, log: log, earlierMayRemain: attempt > 1,
		roomFreed: make(chan struct{}, 1), draining: make(chan struct{}),
	}, nil
}

func (s *spool) release(through uint64) {
	s.released.Store(through)
	s.trim() // the agent may say nothing more for a long time
	wake(s.roomFreed)
	s.statuses.update(func(*Status) {}) // has the daemon measure the spool again
}

// trim drops what has been released, and returns the size of the rest.
func (s *spool) trim() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.log.DropThrough(s.released.Load()) // what stays only takes room
	return s.log.Size()
}

func (s *spool) append(stream logfile.Stream, chunk logfile.Chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Append(stream, chunk, time.Now())
}

// store appends whole lines, and only then tells the daemon of them.
func (s *spool) store(stream logfile.Stream, lines []byte) {
	if s.earlierMayRemain {
		// A power cut must not bring back old frames to a conversation that has begun, which would take them for new.
		s.statuses.retryWrite(func() error { return osfile.Sync(".") })
		s.earlierMayRemain = false
	}
	for s.trim() > maxSpool {
		if !s.awaitRoom() {
			break
		}
	}
	split(lines, func(chunk logfile.Chunk) {
		s.statuses.retryWrite(func() error { return s.append(stream, chunk) })
	})
	s.statuses.update(func(st *Status) { st.Spooled = s.log.Last() })
}

// flush puts the frames on the disk. The spool's own name gets there with the exit record's.
func (s *spool) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.log.Sync(); err != nil {
		return err
	}
	return osfile.Sync(SpoolDir)
}

func (s *spool) awaitRoom() bool {
	select {
	case <-s.roomFreed:
		return true
	case <-s.draining:
		return false // the agent has gone, so no more is left than its pipe holds
	}
}

// split cuts text of any length into chunks. It ends in a piece if text does.
func split(text []byte, emit func(logfile.Chunk)) {
	if len(text) <= logfile.MaxLine {
		emit(logfile.Chunk{Text: text})
		return
	}
	pieces := logfile.NewSplitter(emit)
	_, _ = pieces.Write(text)
	pieces.Flush()
}
