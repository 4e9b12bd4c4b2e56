package api

import "strings"

// LogBlock is consecutive lines of one stream.
type LogBlock struct {
	Line   uint64 `json:"line"`
	Stream string `json:"stream"`
	Text   string `json:"text"`
}

// unpackBlocks puts a LogLine for each line of a LogBlock in its place.
func unpackBlocks(packed []Event) []Event {
	events := make([]Event, 0, len(packed))
	for _, e := range packed {
		if e.Block == nil {
			events = append(events, e)
			continue
		}
		line := Event{Type: LogLine, AgentID: e.AgentID, Time: e.Time, Line: e.Block.Line, Stream: e.Block.Stream}
		for text := range strings.Lines(e.Block.Text) {
			line.Message = strings.TrimSuffix(text, "\n")
			events = append(events, line)
			line.Line++
		}
	}
	return events
}
