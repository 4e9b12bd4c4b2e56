package cli

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
)

func piece(stream, message string, partial bool) wire.Event {
	return wire.Event{
		Type:    wire.EventLogLine,
		Time:    time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local),
		LogLine: &wire.LogLine{Stream: stream, Level: wire.LevelInfo, Message: message, Partial: partial},
	}
}

func TestLogPrinterJoinsPieces(t *testing.T) {
	events := []wire.Event{
		piece("stdout", "a", true),
		piece("stdout", "b", true),
		piece("stderr", "\x1b[31m\toops", false),
		piece("stdout", "c", false),
		piece("stdout", "cut", true),
		{Type: wire.EventGap, AgentID: "A", Gap: &wire.Gap{From: 6, To: 9}},
		piece("stdout", "unfinished", true),
		{Type: wire.EventEnd},
	}
	const gap = "acpd: lines 6 to 9 are no longer kept\n"
	for want, lines := range map[string]joiner{
		"\x1b[31m\toops\nabc\ncut\n" + gap + "unfinished\n":         new(pipeLines),
		"@ab\n@\\x1b[31m\toops\n@c\n@cut\n" + gap + "@unfinished\n": new(terminalLines),
	} {
		var screen strings.Builder
		p := (&app{Process: Process{Stdout: &screen, Stderr: &screen}}).newLogPrinter()
		p.lines = lines
		for _, e := range events {
			if err := p.print(&e); err != nil {
				t.Fatal(err)
			}
		}
		if err := p.finish(); err != nil {
			t.Fatal(err)
		}
		if want = strings.ReplaceAll(want, "@", "03:04:05 info  "); screen.String() != want {
			t.Errorf("got  %q\nwant %q", &screen, want)
		}
	}
}

func TestEndlessLineIsNotHeldWhole(t *testing.T) {
	var (
		lines pipeLines
		out   []byte
	)
	for range maxHeld >> 20 {
		out = lines.add(out, new(piece("stdout", strings.Repeat("x", 1<<20), true)))
	}
	if len(out) != maxHeld {
		t.Errorf("%d bytes were written, want %d", len(out), maxHeld)
	}
}

// racingLog has lost its first lines, and gains a page with every call.
type racingLog struct{ first, last uint64 }

func (l *racingLog) fetch(_ context.Context, p wire.LogsParams) (page wire.LogPage, _ error) {
	defer func() { l.last += logPageSize }()
	from, to := uint64(1), l.last
	if p.After != nil {
		from = *p.After + 1
	}
	if p.Before != nil {
		to = min(to, *p.Before-1)
	}
	if p.Tail != nil {
		from = to + 1 - uint64(*p.Tail)
	}
	if from < l.first {
		page.Gaps = []wire.Event{{Type: wire.EventGap, AgentID: "A", Gap: &wire.Gap{From: from, To: l.first - 1}}}
		from = l.first
	}
	for n := from; n <= to && !page.More; n++ {
		page.Lines = append(page.Lines, wire.Event{Type: wire.EventLogLine, AgentID: "A", LogLine: &wire.LogLine{Line: n}})
		page.More = n < to && len(page.Lines) == p.Limit
	}
	return page, nil
}

func TestReadLogEndsThoughTheAgentDoesNot(t *testing.T) {
	for _, tt := range []struct {
		p           wire.LogsParams
		first, last uint64
	}{
		{wire.LogsParams{After: new(uint64(0))}, 1, 50_000 + logPageSize},
		{wire.LogsParams{Tail: new(25_000)}, 25_001, 50_000},
		{wire.LogsParams{Tail: new(3)}, 49_998, 50_000},
	} {
		next := tt.first
		err := readLog(t.Context(), (&racingLog{first: 10, last: 50_000}).fetch, tt.p, func(e *wire.Event) error {
			if e.LogLine != nil && e.Line != next || e.Gap != nil && e.From != next {
				t.Fatalf("got %+v %+v, want line %d", e.LogLine, e.Gap, next)
			}
			next = lastLineOf(e) + 1
			return nil
		})
		if err != nil || next-1 != tt.last {
			t.Errorf("ended at line %d with %v, want line %d", next-1, err, tt.last)
		}
	}
}
