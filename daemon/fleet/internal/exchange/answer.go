package exchange

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// An answer is one exchange, as its server sees it.
type answer struct {
	nc     *nats.Conn
	ctx    context.Context
	cancel context.CancelFunc
	lease  *time.Timer
	// room is poked when the caller has taken a piece.
	room chan struct{}

	// The server's lock guards these.
	request []byte
	parts   uint32
	asked   bool

	mu   sync.Mutex
	term time.Duration // of the lease
	// output is what the caller may lack. Its first cut bytes are the piece with this number.
	output []byte
	number uint32
	cut    int
	ended  bool
	// waiting is a pull that there is nothing for yet, and holding the timer that answers it.
	waiting *nats.Msg
	holding *time.Timer
}

func (a *answer) renew() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lease.Reset(a.term)
}

// pull answers with a piece, now or within hold. To ask for one acknowledges the one before.
func (a *answer) pull(m *nats.Msg, number uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if number == a.number+1 && a.cut > 0 {
		a.output, a.number, a.cut = dropFront(a.output, a.cut), number, 0
		select {
		case a.room <- struct{}{}:
		default:
		}
	} else if number != a.number {
		return // it was overtaken by its own repeat
	}
	a.lease.Reset(a.term)
	if a.waiting = m; a.flush() {
		return
	}
	a.holding = time.AfterFunc(hold, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.waiting == m {
			a.waiting, a.output = nil, nil // a quiet stream holds no buffer
			respond(m, opWait, nil)
		}
	})
}

// dropFront reuses the buffer when little is left in it, which spares a busy stream's collector.
func dropFront(buffer []byte, n int) []byte {
	if len(buffer)-n > maxPiece {
		return buffer[n:]
	}
	return append(buffer[:0], buffer[n:]...)
}

// flush gives a piece to the pull that is waiting, if there are both. The caller holds mu.
func (a *answer) flush() bool {
	if a.waiting == nil || len(a.output) == 0 {
		return false
	}
	if a.cut == 0 {
		piece := a.output[:min(len(a.output), pieceSize(a.nc))]
		// Whole messages spare the caller a copy.
		a.cut = cmp.Or(bytes.LastIndexByte(piece, '\n')+1, len(piece))
	}
	op := opPiece
	if a.ended && a.cut == len(a.output) {
		op = opEnd
		defer a.cancel()
	}
	respond(a.waiting, op, a.output[:a.cut])
	if a.waiting = nil; a.holding != nil {
		a.holding.Stop()
	}
	return true
}

func (a *answer) send(messages iter.Seq[[]byte]) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.output) > maxPiece && a.ctx.Err() == nil {
		a.mu.Unlock()
		select {
		case <-a.room:
		case <-a.ctx.Done():
		}
		a.mu.Lock()
	}
	if a.term != streamLease {
		a.term = streamLease
		a.lease.Reset(a.term)
	}
	for message := range messages {
		a.output = append(append(a.output, message...), '\n')
	}
	a.flush()
	return a.ctx.Err()
}

func (a *answer) end(last []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.output, a.ended = append(append(a.output, last...), '\n'), true
	a.flush()
}
