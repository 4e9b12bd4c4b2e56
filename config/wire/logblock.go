package wire

// EventLogBlock is what logs sends in place of LogLine when it is asked for Blocks. It is not
// among the [EventTypes], since no filter selects it. The package client turns it into LogLine events.
const EventLogBlock EventType = "LogBlock"

// LogBlock is consecutive lines of one stream, which all have their event's time.
type LogBlock struct {
	// Line is the number of the first line.
	Line uint64 `json:"line"`
	// Stream is "stdout" or "stderr".
	Stream string `json:"stream"`
	// Levels has one letter for each line, which is the first of its level.
	Levels string `json:"levels"`
	// Text has each line followed by "\n". A last line without that is partial.
	Text string `json:"text"`
}
