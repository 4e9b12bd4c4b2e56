package events

import (
	"cmp"

	"github.com/acpd/acpd/events/logfile"
)

// A logEncoder adds what one read of a log yields to a batch. Its add methods report whether the
// read should go on.
type logEncoder struct {
	agentID string
	batch   *Batch
	// minLevel leaves out lines, but not blocks.
	minLevel logfile.Level
	// oldest is the time of the first line that was added, or 0.
	oldest int64
	// While the events are cacheable, starts has the first line of each.
	cacheable bool
	starts    []uint64
}

func (e *logEncoder) addLine(line *logfile.Line, level logfile.Level) bool {
	if line.Missing > 0 {
		e.addGap(line.Number, line.Missing)
	} else if level >= e.minLevel {
		e.batch.addLine(e.agentID, line, level)
		e.noteEvent(line.Number, line.Time)
	}
	// A full batch goes on to the end of the block, within a limit, so that the block is not read twice.
	return !e.batch.Full() || (!line.EndsBlock && len(e.batch.data) < 2*batchBytes)
}

func (e *logEncoder) addBlock(block *logfile.Block) bool {
	if block.Missing > 0 {
		e.addGap(block.First, block.Missing)
	} else {
		e.batch.addBlock(e.agentID, block)
		e.noteEvent(block.First, block.Time)
	}
	return !e.batch.Full()
}

func (e *logEncoder) addGap(first, count uint64) {
	e.batch.add(gapEvent(e.agentID, first, first+count-1))
	e.cacheable = false // a cached chunk must have every line of its range
}

func (e *logEncoder) noteEvent(firstLine uint64, time int64) {
	e.oldest = cmp.Or(e.oldest, time)
	if e.cacheable {
		e.starts = append(e.starts, firstLine)
	}
}
