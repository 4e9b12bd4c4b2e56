package events

import (
	"iter"
	"slices"
	"time"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/config/wire"
)

const (
	// batchBytes is the size at which a batch is sent even though more is waiting.
	batchBytes = 128 << 10
	// minLineBytes is the least that a line of a block counts towards that size. A client makes an event
	// of each line, so a batch must not have too many, however short they are.
	minLineBytes = 64
)

// A Batch is encoded events. Each is a JSON object, a [wire.Event] without its
// subscription.
type Batch struct {
	data []byte
	ends []int
	// lines counts the log lines that have come in blocks or from another batch.
	lines int

	// The lines of one block begin with the same JSON, so it is encoded once and kept here.
	linePrefix []byte
	lineAgent  string
	lineTime   int64
}

// Joined returns the events with commas between them.
func (b *Batch) Joined() []byte { return b.data }

// All yields the events one by one.
func (b *Batch) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for _, end := range b.ends {
			if !yield(b.data[start:end]) {
				return
			}
			start = end + len(",")
		}
	}
}

// Full reports whether the batch is large enough to be sent.
func (b *Batch) Full() bool { return max(len(b.data), b.lines*minLineBytes) >= batchBytes }

// Reset empties the batch.
func (b *Batch) Reset() {
	b.data = b.data[:0]
	b.ends = b.ends[:0]
	b.lines = 0
}

// begin returns the data to which the next event is appended. The caller passes the result to end.
func (b *Batch) begin() []byte {
	if len(b.data) > 0 {
		return append(b.data, ',')
	}
	return b.data
}

func (b *Batch) end(data []byte) {
	b.data = data
	b.ends = append(b.ends, len(data))
}

// Add adds an event that is already encoded, in parts that follow one another.
func (b *Batch) Add(parts ...[]byte) {
	data := b.begin()
	for _, part := range parts {
		data = append(data, part...)
	}
	b.end(data)
}

// addFrom adds the events of another batch, from the one at index first on. Those have that many lines.
func (b *Batch) addFrom(other *Batch, first, lines int) {
	b.lines += lines
	start := 0
	if first > 0 {
		start = other.ends[first-1] + len(",")
	}
	b.data = b.begin()
	b.ends = slices.Grow(b.ends, len(other.ends)-first)
	for _, end := range other.ends[first:] {
		b.ends = append(b.ends, len(b.data)+end-start)
	}
	b.data = append(b.data, other.data[start:]...)
}

func (b *Batch) add(e wire.Event) {
	data, _ := jsonenc.Marshal(e) // plain data
	b.Add(data)
}

func gapEvent(agentID string, from, to uint64) wire.Event {
	return wire.Event{Type: wire.EventGap, AgentID: agentID, Time: time.Now().UTC(), Gap: &wire.Gap{From: from, To: to}}
}
