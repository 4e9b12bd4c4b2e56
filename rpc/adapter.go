package rpc

import (
	"encoding/json"
	"runtime"
	"strconv"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/acpd/acpd/config/wire"
)

// An adapter is the [jsonrpc2.ObjectStream] of a connection. jsonrpc2 hangs up
// on a batch or a bad message, and cannot hold every id, so the adapter gives
// it only single, valid requests with a counter for an id, and does the rest.
type adapter struct {
	// receive returns the next message. answer gets what is owed for one, which
	// is nil if it held only notifications.
	receive func() ([]byte, error)
	answer  func([]byte) error

	queue    [][]byte           // requests not yet read; only the read loop uses it
	response *jsonrpc2.Response // being written; guarded by jsonrpc2's send lock

	mu       sync.Mutex
	lastID   uint64
	inFlight map[uint64]*slot
	params   int // bytes in the calls in flight
	gathered int // bytes in unfinished exchanges
}

// A slot is where one request's reply goes.
type slot struct {
	id       json.RawMessage
	exchange *exchange
	params   json.RawMessage
	result   []byte
}

// An exchange gathers the replies to one message.
type exchange struct {
	batch   bool
	waiting int
	replies []byte
	after   []func()
}

// ReadObject implements [jsonrpc2.ObjectStream].
func (a *adapter) ReadObject(v any) error {
	if a.busy() {
		// Left to read on, it would queue hundreds of calls for a processor ahead of other connections'.
		runtime.Gosched()
	}
	for len(a.queue) == 0 {
		message, err := a.receive()
		if err != nil {
			return err
		}
		if finished := a.admit(parseMessage(message)); finished != nil {
			if err := a.finish(finished); err != nil {
				return err
			}
		}
	}
	next := a.queue[0]
	a.queue[0], a.queue = nil, a.queue[1:]
	return v.(json.Unmarshaler).UnmarshalJSON(next)
}

func (a *adapter) busy() bool {
	const fewCalls = 8
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.inFlight) > fewCalls
}

// admit queues the requests that can run and answers the others. It returns the
// exchange if that was all of them.
func (a *adapter) admit(requests []request, batch bool) *exchange {
	a.mu.Lock()
	defer a.mu.Unlock()
	x := &exchange{batch: batch}
	for _, r := range requests {
		if r.invalid == nil && len(a.inFlight) >= maxInFlight {
			r.invalid = wire.Errorf(wire.CodeLimitExceeded, "a connection may have %d calls in flight: wait for replies, or open another", maxInFlight)
		}
		if r.invalid == nil && a.params+len(r.params) > maxInFlightBytes {
			r.invalid = wire.Errorf(wire.CodeLimitExceeded, "a connection's calls in flight may hold %d MiB of params: wait for replies", maxInFlightBytes>>20)
		}
		if r.invalid != nil {
			a.gather(slot{id: r.id, exchange: x}, "error", encodeError(r.invalid))
			continue
		}
		a.lastID++
		a.inFlight[a.lastID] = &slot{id: r.id, exchange: x, params: r.params}
		a.params += len(r.params)
		x.waiting++
		call := strconv.AppendUint([]byte(`{"id":`), a.lastID, 10)
		call = append(append(call, `,"method":`...), r.method...)
		a.queue = append(a.queue, append(call, '}'))
	}
	return a.finished(x)
}

// paramsOf returns a request's params, which jsonrpc2 would parse again.
func (a *adapter) paramsOf(id jsonrpc2.ID) json.RawMessage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inFlight[id.Num].params
}

// prepare takes a request's result, which jsonrpc2 would parse and copy once
// more, and what to call once its reply has been sent. Either may be nil.
func (a *adapter) prepare(id jsonrpc2.ID, result []byte, afterReply func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.inFlight[id.Num]
	if s.result = result; afterReply != nil {
		s.exchange.after = append(s.exchange.after, afterReply)
	}
}

// onSend is jsonrpc2's hook before each WriteObject. It has the response as a
// struct, where WriteObject would have to encode and parse it to find its id.
func (a *adapter) onSend(_ *jsonrpc2.Request, response *jsonrpc2.Response) { a.response = response }

// WriteObject implements [jsonrpc2.ObjectStream].
func (a *adapter) WriteObject(any) error {
	response := a.response
	a.response = nil
	a.mu.Lock()
	s := *a.inFlight[response.ID.Num]
	delete(a.inFlight, response.ID.Num)
	a.params -= len(s.params)
	switch {
	case response.Error != nil:
		a.gather(s, "error", encodeError(response.Error))
	case s.exchange.batch && a.gathered+len(s.result) > maxGathered:
		a.gather(s, "error", encodeError(wire.Errorf(wire.CodeLimitExceeded,
			"the call was carried out, but a connection's batches may gather %d MiB of replies: use smaller batches", maxGathered>>20)))
	default:
		a.gather(s, "result", s.result)
	}
	s.exchange.waiting--
	finished := a.finished(s.exchange)
	a.mu.Unlock()
	if finished == nil {
		return nil
	}
	return a.finish(finished)
}

// gather adds a reply to its exchange. The caller holds mu.
func (a *adapter) gather(s slot, member string, value []byte) {
	if s.id == nil {
		return
	}
	x, before := s.exchange, len(s.exchange.replies)
	if x.batch && before == 0 {
		x.replies = append(x.replies, '[')
	} else if x.batch {
		x.replies = append(x.replies, ',')
	}
	x.replies = appendReply(x.replies, s.id, member, value)
	a.gathered += len(x.replies) - before
}

// finished returns x if it has all its replies. The caller holds mu.
func (a *adapter) finished(x *exchange) *exchange {
	if x.waiting > 0 {
		return nil
	}
	a.gathered -= len(x.replies)
	return x
}

func (a *adapter) finish(x *exchange) error {
	if x.batch && x.replies != nil {
		x.replies = append(x.replies, ']')
	}
	err := a.answer(x.replies)
	for _, f := range x.after {
		f()
	}
	return err
}

// Close implements [jsonrpc2.ObjectStream]. The transport closes the connection.
func (a *adapter) Close() error { return nil }
