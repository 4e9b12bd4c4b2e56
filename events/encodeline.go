package events

import (
	"encoding/binary"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/events/logfile"
)

// addLine encodes a LogLine by hand, since this runs for every line of every
// follower and encoding/json is ten times slower.
func (b *Batch) addLine(agentID string, line *logfile.Line, level logfile.Level) {
	if b.lineAgent != agentID || b.lineTime != line.Time {
		prefix := b.linePrefix[:0]
		prefix = append(prefix, `{"type":"LogLine","agent_id":`...)
		prefix = appendString(prefix, []byte(agentID))
		prefix = append(prefix, `,"time":"`...)
		prefix = time.Unix(0, line.Time).UTC().AppendFormat(prefix, time.RFC3339Nano)
		prefix = append(prefix, `","line":`...)
		b.linePrefix = prefix
		b.lineAgent = agentID
		b.lineTime = line.Time
	}
	b.lines++
	data := append(b.begin(), b.linePrefix...)
	data = strconv.AppendUint(data, line.Number, 10)
	data = append(data, lineInfixes[line.Stream&1][level]...)
	data = appendString(data, line.Text)
	if line.Partial {
		b.end(append(data, `,"partial":true}`...))
	} else {
		b.end(append(data, `,"partial":false}`...))
	}
}

// lineInfixes holds the JSON between a line's number and its text, by stream and level.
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
	data = append(data, '"')
	data = appendEscaped(data, text)
	return append(data, '"')
}

// appendEscaped is appendString without the quotes.
func appendEscaped(data, text []byte) []byte {
	if isPlain(text) {
		return append(data, text...)
	}
	quoted, _ := jsonenc.Marshal(string(text)) // a string always encodes
	return append(data, quoted[1:len(quoted)-1]...)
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
