package events

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// batchBytes is the size at which a batch is sent even though more is waiting.
const batchBytes = 128 << 10

// A Batch is encoded events. Each is a JSON object, a [wire.Event] without its
// subscription.
type Batch struct {
	data []byte
	ends []int

	// The lines of a block differ in little, so what they share is kept.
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
func (b *Batch) Full() bool { return len(b.data) >= batchBytes }

// Reset empties the batch.
func (b *Batch) Reset() { b.data, b.ends = b.data[:0], b.ends[:0] }

func (b *Batch) begin() []byte {
	if len(b.data) > 0 {
		return append(b.data, ',')
	}
	return b.data
}

func (b *Batch) end(data []byte) { b.data, b.ends = data, append(b.ends, len(data)) }

// Add adds an event that is already encoded, in parts that follow one another.
func (b *Batch) Add(parts ...[]byte) {
	data := b.begin()
	for _, part := range parts {
		data = append(data, part...)
	}
	b.end(data)
}

// addFrom adds the events of another batch, from the one at index first on.
func (b *Batch) addFrom(other *Batch, first int) {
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
	data, _ := json.Marshal(e) // plain data
	b.Add(data)
}

func gapEvent(agentID string, from, to uint64) wire.Event {
	return wire.Event{Type: wire.EventGap, AgentID: agentID, Time: time.Now().UTC(), Gap: &wire.Gap{From: from, To: to}}
}

// addLine encodes a LogLine by hand, since this runs for every line of every
// follower and encoding/json is ten times slower.
func (b *Batch) addLine(agentID string, line *logfile.Line, level logfile.Level) {
	if b.lineAgent != agentID || b.lineTime != line.Time {
		p := appendString(append(b.linePrefix[:0], `{"type":"LogLine","agent_id":`...), []byte(agentID))
		p = time.Unix(0, line.Time).UTC().AppendFormat(append(p, `,"time":"`...), time.RFC3339Nano)
		p = append(p, `","line":`...)
		b.linePrefix, b.lineAgent, b.lineTime = p, agentID, line.Time
	}
	data := strconv.AppendUint(append(b.begin(), b.linePrefix...), line.Number, 10)
	data = appendString(append(data, lineInfixes[line.Stream&1][level]...), line.Text)
	if line.Partial {
		b.end(append(data, `,"partial":true}`...))
	} else {
		b.end(append(data, `,"partial":false}`...))
	}
}

// lineInfixes holds what stands between a line's number and its text.
var lineInfixes = func() (table [2][logfile.Error + 1]string) {
	for _, stream := range []logfile.Stream{logfile.Stdout, logfile.Stderr} {
		for level := logfile.Debug; level <= logfile.Error; level++ {
			table[stream&1][level] = `,"stream":"` + stream.String() + `","level":"` + level.String() + `","message":`
		}
	}
	return table
}()

// appendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func appendString(data, text []byte) []byte {
	if isPlain(text) {
		return append(append(append(data, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(string(text)) // a string always encodes
	return append(data, quoted...)
}

// isPlain reports whether text is ASCII that needs no escapes. It looks at eight bytes at a time.
func isPlain(text []byte) bool {
	const each = 0x0101010101010101
	var found uint64
	for ; len(text) >= 8; text = text[8:] {
		// A byte's top bit ends up set if it was, if the byte is below a space, or if a XOR made it zero.
		w := binary.LittleEndian.Uint64(text)
		found |= w | (w - each*' ') | ((w ^ each*'"') - each) | ((w ^ each*'\\') - each)
	}
	return found&(each*0x80) == 0 && !slices.ContainsFunc(text, func(c byte) bool {
		return c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf
	})
}
