package client

import (
	"strings"

	"github.com/acpd/acpd/config/wire"
)

// levelOfLetter has the level that each letter in a LogBlock stands for.
var levelOfLetter = [256]wire.Level{'d': wire.LevelDebug, 'i': wire.LevelInfo, 'w': wire.LevelWarn, 'e': wire.LevelError}

// appendUnpacked appends events to dst, with a LogLine for each line of a LogBlock in place of that.
func appendUnpacked(dst, events []wire.Event) []wire.Event {
	for _, e := range events {
		if e.Block == nil {
			dst = append(dst, e)
			continue
		}
		block, rest := e.Block, e.Block.Text
		e.Type, e.Block = wire.EventLogLine, nil
		for i := range len(block.Levels) {
			var message string
			var whole bool
			message, rest, whole = strings.Cut(rest, "\n")
			e.LogLine = &wire.LogLine{
				Line:    block.Line + uint64(i),
				Stream:  block.Stream,
				Level:   levelOfLetter[block.Levels[i]],
				Message: strings.Clone(message), // a line that is kept must not keep its whole block in memory
				Partial: !whole,
			}
			dst = append(dst, e)
		}
	}
	return dst
}
