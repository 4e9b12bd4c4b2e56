package shim

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/acpd/acpd/events/logfile"
)

const (
	reportPrefix = `{"acpd"`
	maxTaskBytes = 1024
	// maxCount is the largest integer that every JSON reader holds exactly.
	maxCount = 1 << 53
)

// A reportLine is what a plain agent prints to report. A nil field is unchanged.
type reportLine struct {
	Progress  *float64 `json:"progress"`
	Task      *string  `json:"current_task"`
	Tokens    *float64 `json:"tokens_used"`
	ToolCalls *float64 `json:"tool_calls"`
}

// parseReport refuses an unknown key too, so that a misspelt report shows up in
// the log instead of vanishing.
func parseReport(line []byte) (reportLine, bool) {
	var outer struct {
		Report *reportLine `json:"acpd"`
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if !json.Valid(line) || decoder.Decode(&outer) != nil || outer.Report == nil {
		return reportLine{}, false
	}
	isCount := func(n *float64) bool { return n == nil || *n >= 0 && *n <= maxCount && *n == float64(int64(*n)) }
	return *outer.Report, isCount(outer.Report.Tokens) && isCount(outer.Report.ToolCalls)
}

// apply adds a line to the report. Counts are totals, so they never go down.
func (r *Report) apply(line reportLine) {
	if line.Progress != nil {
		r.Progress = new(min(max(*line.Progress, 0), 1))
	}
	if task := line.Task; task != nil {
		r.Task = new(strings.ToValidUTF8((*task)[:min(len(*task), maxTaskBytes)], ""))
	}
	if line.Tokens != nil {
		r.Tokens = max(r.Tokens, int64(*line.Tokens))
	}
	if line.ToolCalls != nil {
		r.ToolCalls = max(r.ToolCalls, int64(*line.ToolCalls))
	}
}

// extractReports passes the valid reports in a chunk to report, and the text
// around them to log.
func extractReports(chunk logfile.Chunk, report func(reportLine), log func(logfile.Chunk)) {
	for from := 0; !chunk.Partial(); {
		i := bytes.Index(chunk.Text[from:], []byte(reportPrefix))
		if i < 0 {
			break
		}
		start := from + i
		from = start + bytes.IndexByte(chunk.Text[start:], '\n') + 1
		if start == 0 && chunk.Continues != 0 || start > 0 && chunk.Text[start-1] != '\n' {
			continue
		}
		line, ok := parseReport(chunk.Text[start:from])
		if !ok {
			continue
		}
		if start > 0 {
			log(logfile.Chunk{Text: chunk.Text[:start], Continues: chunk.Continues})
		}
		report(line)
		if from == len(chunk.Text) {
			return
		}
		chunk, from = logfile.Chunk{Text: chunk.Text[from:]}, 0
	}
	log(chunk)
}
