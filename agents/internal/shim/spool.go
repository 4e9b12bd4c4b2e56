package shim

import (
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/events/logfile"
)

// maxSpool bounds what waits for a daemon that is away. Past it the agent waits too.
const maxSpool = 256 << 20

// A spool keeps an agent's frames until the daemon has stored their effects.
// It is never flushed: if the machine goes down, so does the conversation.
type spool struct {
	board    *board
	log      *logfile.Writer
	released atomic.Uint64
	roomier  chan struct{}
	draining chan struct{}
}

func openSpool(board *board) (*spool, error) {
	if err := os.RemoveAll(SpoolDir); err != nil { // an earlier run's
		return nil, err
	} else if err := os.Mkdir(SpoolDir, 0o700); err != nil {
		return nil, err
	}
	log, err := logfile.OpenWriter(SpoolDir, math.MaxInt64, 0)
	return &spool{board: board, log: log, roomier: make(chan struct{}, 1), draining: make(chan struct{})}, err
}

func (s *spool) release(through uint64) {
	s.released.Store(through)
	poke(s.roomier)
}

// store appends whole lines, and only then tells the daemon of them.
func (s *spool) store(stream logfile.Stream, lines []byte) {
	trim := func() { _ = s.log.DropThrough(s.released.Load()) } // what stays only takes room
	for trim(); s.log.Size() > maxSpool && s.awaitRoom(); {
		trim()
	}
	split(lines, func(chunk logfile.Chunk) {
		s.board.retry(func() error {
			trim()
			return s.log.Append(stream, chunk, time.Now())
		})
	})
	s.board.update(func(st *Status) { st.Spooled = s.log.Last() })
}

func (s *spool) awaitRoom() bool {
	select {
	case <-s.roomier:
		return true
	case <-s.draining:
		return false // no more than a pipeful is left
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
