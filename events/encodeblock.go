package events

import (
	"strconv"
	"time"

	"github.com/acpd/acpd/events/logfile"
)

// maxBlockLines is the most lines in one LogBlock. So many fill a batch.
const maxBlockLines = batchBytes / minLineBytes

// levelLetters has the letter that stands for each level in a LogBlock.
var levelLetters = [...]byte{logfile.Debug: 'd', logfile.Info: 'i', logfile.Warn: 'w', logfile.Error: 'e'}

// addBlock encodes a LogBlock by hand, as addLine does a LogLine.
func (b *Batch) addBlock(agentID string, block *logfile.Block) {
	data := append(b.begin(), `{"type":"LogBlock","agent_id":`...)
	data = appendString(data, []byte(agentID))
	data = append(data, `,"time":"`...)
	data = time.Unix(0, block.Time).UTC().AppendFormat(data, time.RFC3339Nano)
	data = append(data, `","block":{"line":`...)
	data = strconv.AppendUint(data, block.First, 10)
	data = append(data, `,"stream":"`...)
	data = append(data, block.Stream.String()...)
	data = append(data, `","levels":"`...)
	for _, level := range block.Levels {
		data = append(data, levelLetters[level])
	}
	data = append(data, `","text":`...)
	data = appendString(data, block.Text)
	b.end(append(data, "}}"...))
	b.lines += len(block.Levels)
}
