// Package exchange carries a request and its answer, each of any size and the
// answer of any duration, over the plain requests of NATS. It is the daemon's
// own, not a public API.
//
// The caller sends its request in pieces, and then pulls the answer a piece at a
// time. Only one piece is ever under way, so a slow reader fills no buffer. A
// pull is answered within [hold], with nothing if need be, so a caller soon knows
// a dead node from a long call. Pulls are numbered and may be repeated, so an
// answer outlasts the loss of a NATS server. A request is never sent twice.
//
// The last piece of a request is also the first pull, which makes the usual
// call one message each way.
package exchange

import (
	"encoding/binary"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	version    = 1
	headerSize = 1 + 1 + len(id{}) + 4
	// maxPiece keeps what is under way to one node well within what a server holds for it.
	maxPiece = 256 << 10

	hold = time.Second
	// A pull is repeated after attemptTimeout. A node is given up after
	// firstPatience, or once it has answered at all after patience.
	attemptTimeout = 2 * hold
	firstPatience  = 2 * attemptTimeout
	patience       = 3 * attemptTimeout
)

type id [16]byte

// An op says what a frame is.
type op byte

const (
	// From the caller.
	opPing op = iota + 1
	opPart    // a piece of the request
	opAsk     // its last piece
	opPull
	opClose

	// To the caller.
	opWait  // there is nothing yet
	opPiece // a piece of the answer
	opEnd   // its last piece
	opGone  // the exchange is not known
)

// A frame is a message: version u8 | op u8 | exchange id | number u32 | data.
type frame struct {
	op     op
	id     id
	number uint32 // of the piece
	data   []byte
}

func (f frame) encode() []byte { return f.appendTo(make([]byte, 0, headerSize+len(f.data))) }

func (f frame) appendTo(message []byte) []byte {
	message = append(append(message, version, byte(f.op)), f.id[:]...)
	return append(binary.LittleEndian.AppendUint32(message, f.number), f.data...)
}

// parseFrame returns a frame with no op for a message that is short or of another version.
func parseFrame(message []byte) (f frame) {
	if len(message) < headerSize || message[0] != version {
		return f
	}
	return frame{op(message[1]), id(message[2:]), binary.LittleEndian.Uint32(message[headerSize-4:]), message[headerSize:]}
}

func pieceSize(nc *nats.Conn) int { return max(min(int(nc.MaxPayload())-headerSize, maxPiece), 1) }
