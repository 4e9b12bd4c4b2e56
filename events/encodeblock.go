package events

import (
	"strconv"
	"time"

	"github.com/acpd/acpd/events/logfile"
)

// An openBlock is the LogBlock at the end of a batch, while lines may still be added to it. The
// batch's data then ends within the block's text.
type openBlock struct {
	time   int64
	stream logfile.Stream
	// next is the number of the line that may be added.
	next uint64
	// levels has a letter for each line so far. It is empty while no block is open.
	levels []byte
}

// levelLetters has the letter that stands for each level in a LogBlock.
var levelLetters = [...]byte{logfile.Debug: 'd', logfile.Info: 'i', logfile.Warn: 'w', logfile.Error: 'e'}

// addToBlock adds a line to the open LogBlock if it follows that block's last, and otherwise to a
// new one. All the lines of a batch must be one agent's. The caller ends with closeBlock.
func (b *Batch) addToBlock(agentID string, line *logfile.Line, level logfile.Level) {
	block := &b.block
	if len(block.levels) == 0 || line.Number != block.next || line.Time != block.time || line.Stream != block.stream {
		b.beginBlock(agentID, line)
	}
	b.data = appendEscaped(b.data, line.Text)
	b.lines++
	block.next = line.Number + 1
	block.levels = append(block.levels, levelLetters[level])
	if line.Partial {
		b.closeBlock() // a piece has no ending that could part it from the next line
	} else {
		b.data = append(b.data, `\n`...)
	}
}

func (b *Batch) beginBlock(agentID string, first *logfile.Line) {
	data := append(b.begin(), `{"type":"LogBlock","agent_id":`...)
	data = appendString(data, []byte(agentID))
	data = append(data, `,"time":"`...)
	data = time.Unix(0, first.Time).UTC().AppendFormat(data, time.RFC3339Nano)
	data = append(data, `","block":{"line":`...)
	data = strconv.AppendUint(data, first.Number, 10)
	data = append(data, `,"stream":"`...)
	data = append(data, first.Stream.String()...)
	b.data = append(data, `","text":"`...)
	b.block.time = first.Time
	b.block.stream = first.Stream
}

// closeBlock ends the open LogBlock, if there is one.
func (b *Batch) closeBlock() {
	if len(b.block.levels) == 0 {
		return
	}
	data := append(b.data, `","levels":"`...)
	data = append(data, b.block.levels...)
	b.end(append(data, `"}}`...))
	b.block.levels = b.block.levels[:0]
}
