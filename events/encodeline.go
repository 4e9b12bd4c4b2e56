package events

import (
	"strconv"
	"time"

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
