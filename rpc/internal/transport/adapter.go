package transport

import (
	"bytes"
	"encoding/json"
	"runtime"
	"strconv"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/acpd/acpd/config/wire"
)

// An adapter is the [jsonrpc2.ObjectStream] of a connection. It makes up for three
// things that jsonrpc2 cannot do:
//
//   - It splits a batch into single requests, and joins their replies.
//   - It answers a malformed message, at which jsonrpc2 would hang up.
//   - It numbers the requests and puts each caller's own id back in the reply, since
//     an id may be null, a fraction, very large, or in use twice.
type adapter struct {
	receive func() ([]byte, error)
	// send is given the answer to each message, which is nil if that held only notifications.
	send  func(Payload) error
	quota *connQuota

	// Only the goroutine that reads the connection uses these two.
	unread  []*pendingCall
	reading *pendingCall
	// writing is the response that jsonrpc2 is sending. Its send lock guards this.
	writing *jsonrpc2.Response

	mu           sync.Mutex
	lastNumber   uint64
	inFlight     map[uint64]*pendingCall
	paramBytes   int // of the calls in flight
	batchedBytes int // of the replies in unfinished batches
}

func newAdapter(quota *connQuota, receive func() ([]byte, error), send func(Payload) error) *adapter {
	return &adapter{receive: receive, send: send, quota: quota, inFlight: map[uint64]*pendingCall{}}
}

// A pendingCall is a request that has not been answered yet.
type pendingCall struct {
	request
	// number is the id by which jsonrpc2 knows it.
	number uint64
	answer *answer
}

// ReadObject implements [jsonrpc2.ObjectStream].
func (a *adapter) ReadObject(into any) error {
	if a.hasManyInFlight() {
		// If it read on, it would queue hundreds of calls for a processor ahead of those of other connections.
		runtime.Gosched()
	}
	for len(a.unread) == 0 {
		message, err := a.receive()
		if err != nil {
			return err
		}
		if finished := a.enqueue(parseMessage(message)); finished != nil {
			if err := a.sendAnswer(finished); err != nil {
				return err
			}
			// A caller that repeats what is refused would otherwise keep a processor, outside its quota of them.
			runtime.Gosched()
		}
	}
	a.reading = a.unread[0]
	a.unread[0] = nil
	a.unread = a.unread[1:]
	return into.(json.Unmarshaler).UnmarshalJSON(a.reading.text())
}

// text returns the request under its number, for jsonrpc2 to decode.
func (p *pendingCall) text() []byte {
	text := strconv.AppendUint([]byte(`{"jsonrpc":"2.0","id":`), p.number, 10)
	text = append(append(text, `,"method":`...), p.method...)
	if p.params != nil && !needsExactBytes(p.params) {
		text = append(append(text, `,"params":`...), p.params...)
	}
	return append(text, '}')
}

// needsExactBytes reports whether params would be harmed by jsonrpc2's decoder, which
// turns them into maps and encodes those again. That takes many times their size in
// memory, reorders the objects that are passed on to agents, and rewrites escapes.
func needsExactBytes(params json.RawMessage) bool {
	return len(params) > smallBytes || bytes.ContainsAny(params[1:], `{\<>&`)
}

// onReceive is called by jsonrpc2 with each request that it has decoded, before its
// handler is. It adds the params that were kept from the decoder.
func (a *adapter) onReceive(request *jsonrpc2.Request, _ *jsonrpc2.Response) {
	if request.Params == nil && a.reading.params != nil {
		request.Params = &a.reading.params
	}
	a.reading = nil
}

func (a *adapter) hasManyInFlight() bool {
	const fewCalls = 8
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.inFlight) > fewCalls
}

// enqueue queues the requests of a message that can be carried out, and refuses
// the others. If it refused them all, it returns the message's answer.
func (a *adapter) enqueue(requests []request, batch bool) *answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer := &answer{batch: batch}
	for _, r := range requests {
		if refusal := a.reserveFor(r); refusal != nil {
			a.addError(answer, r.id, refusal)
			continue
		}
		a.lastNumber++
		call := &pendingCall{request: r, number: a.lastNumber, answer: answer}
		a.inFlight[call.number] = call
		a.paramBytes += len(r.params)
		a.unread = append(a.unread, call)
		answer.missing++
	}
	return a.ifFinished(answer)
}

// reserveFor takes a request's part of the quota, or returns why the request is refused. The caller holds mu.
func (a *adapter) reserveFor(r request) *wire.Error {
	switch {
	case r.invalid != nil:
		return r.invalid
	case len(a.inFlight) >= maxInFlight:
		return wire.Errorf(wire.CodeLimitExceeded, "a connection may have %d calls in flight: wait for replies, or open another", maxInFlight)
	case a.paramBytes+len(r.params) > maxInFlightBytes:
		return wire.Errorf(wire.CodeLimitExceeded, "a connection's calls in flight may hold %d MiB of params: wait for replies", maxInFlightBytes>>20)
	}
	return a.quota.take(r.cost())
}

// afterReply has f called once the reply to a request has been sent, with the rest of its batch.
func (a *adapter) afterReply(id jsonrpc2.ID, f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer := a.inFlight[id.Num].answer
	answer.afterSending = append(answer.afterSending, f)
}

// onSend is called by jsonrpc2 before each WriteObject. It is given the response as
// a struct, which WriteObject could only get by encoding and parsing its argument.
func (a *adapter) onSend(_ *jsonrpc2.Request, response *jsonrpc2.Response) { a.writing = response }

// WriteObject implements [jsonrpc2.ObjectStream].
func (a *adapter) WriteObject(any) error {
	response := a.writing
	a.writing = nil
	if response.Error != nil {
		return a.complete(response.ID, nil, response.Error)
	}
	return a.complete(response.ID, Payload{*response.Result}, nil)
}

// complete adds a call's result or failure to the answer to its message, and sends that if it is finished.
func (a *adapter) complete(id jsonrpc2.ID, result Payload, failure *jsonrpc2.Error) error {
	a.mu.Lock()
	call := a.inFlight[id.Num]
	delete(a.inFlight, id.Num)
	a.paramBytes -= len(call.params)
	a.quota.release(call.cost())
	if failure != nil {
		a.addError(call.answer, call.id, failure)
	} else {
		a.addResult(call, result)
	}
	call.answer.missing--
	finished := a.ifFinished(call.answer)
	a.mu.Unlock()

	if finished == nil {
		return nil
	}
	return a.sendAnswer(finished)
}

// Close implements [jsonrpc2.ObjectStream]. Whoever opened the connection closes it.
func (a *adapter) Close() error { return nil }
