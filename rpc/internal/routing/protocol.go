package routing

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/auth"
)

// A nodeRequest is what one node asks of another. One of its fields is set.
//
// The answer is a series of messages, in one of three forms:
//
//   - A [reply] with a result or an error.
//   - A reply with the size of a large result, the pieces of that result, and an empty message.
//   - For a subscription, a reply with its start and then a message for each event. If
//     the subscription ends, an empty message follows, and a reply that says why.
type nodeRequest struct {
	Call     *ForwardedCall `json:"call,omitempty"`
	Find     *Search        `json:"find,omitempty"`
	Describe bool           `json:"describe,omitempty"`
}

// A ForwardedCall is a call from another node, with all that its connection knew of the caller.
type ForwardedCall struct {
	Method      string          `json:"method"`
	Params      json.RawMessage `json:"params,omitempty"`
	TokenHolder auth.Credential `json:"caller"`
	OnBehalfOf  string          `json:"on_behalf_of,omitempty"`
	Source      string          `json:"source"`
	TraceID     string          `json:"trace_id,omitempty"`
	Via         string          `json:"via"`
	// InPieces says that the asking node can take a large result in pieces.
	InPieces bool `json:"in_pieces,omitempty"`
}

type reply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  *wire.Error     `json:"error,omitempty"`
	// Size is set in place of a result that follows in pieces.
	Size int `json:"size,omitempty"`
}

// ResultMessage returns the reply that carries a result, given as the parts of its JSON.
func ResultMessage(result [][]byte) []byte {
	return bytes.Join(slices.Concat([][]byte{[]byte(`{"result":`)}, result, [][]byte{[]byte("}")}), nil)
}

// ErrorMessage returns the reply that carries a failure.
func ErrorMessage(failure *wire.Error) []byte {
	message, _ := jsonenc.Marshal(reply{Error: failure}) // plain data
	return message
}

// SizeMessage returns the reply that announces a result in pieces.
func SizeMessage(size int) []byte {
	message, _ := jsonenc.Marshal(reply{Size: size}) // plain data
	return message
}

// EndMessages returns the last two messages of a subscription. The failure is nil if it simply ended.
func EndMessages(failure *wire.Error) []byte {
	// A newline ends each message, so the one in front makes the empty message.
	return append([]byte("\n"), ErrorMessage(failure)...)
}

// ask sends a request that has one result, and decodes that.
func ask[R any](ctx context.Context, fleet Fleet, node string, r nodeRequest) (result R, err error) {
	exchange, err := open(ctx, fleet, node, r)
	if err != nil {
		return result, err
	}
	defer exchange.Close()
	err = receiveInto(ctx, exchange, &result)
	return result, err
}

// open sends a request. Unless it fails, the exchange must be closed.
func open(ctx context.Context, fleet Fleet, node string, r nodeRequest) (Exchange, error) {
	encoded, err := jsonenc.Marshal(r)
	if err != nil {
		return nil, err
	}
	return fleet.Open(ctx, node, encoded)
}

// receiveReply returns the next reply, or the error that it carries.
func receiveReply(ctx context.Context, exchange Exchange) (r reply, err error) {
	message, _, err := exchange.Receive(ctx)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(message, &r)
	if r.Error != nil {
		return r, r.Error
	}
	return r, err
}

// receiveInto decodes the next result, whether or not it comes in pieces.
func receiveInto(ctx context.Context, exchange Exchange, result any) error {
	r, err := receiveReply(ctx, exchange)
	if err != nil {
		return err
	}
	if r.Size > 0 {
		pieces, err := receivePieces(ctx, exchange, r.Size)
		if err != nil {
			return err
		}
		r.Result = bytes.Join(pieces, nil)
	}
	if r.Result == nil {
		return nil
	}
	return json.Unmarshal(r.Result, result)
}

func receivePieces(ctx context.Context, exchange Exchange, size int) (pieces [][]byte, err error) {
	received := 0
	for {
		piece, _, err := exchange.Receive(ctx)
		if err != nil {
			return nil, err
		}
		if len(piece) == 0 {
			break
		}
		pieces = append(pieces, bytes.Clone(piece))
		received += len(piece)
	}
	if received != size {
		return nil, wire.Unreachable("", true, "another node broke off a large result, since it is shutting down or needs the memory")
	}
	return pieces, nil
}
