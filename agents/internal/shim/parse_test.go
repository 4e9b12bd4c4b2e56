package shim

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/acpd/acpd/events/logfile"
)

func extract(chunk logfile.Chunk) (report Report, log string) {
	extractReports(chunk, report.apply, func(c logfile.Chunk) { log += string(c.Text) })
	return report, log
}

func TestReports(t *testing.T) {
	for text, want := range map[string]Report{
		`{"acpd": {"progress": 0.4, "current_task": "x", "tokens_used": 5, "tool_calls": 3}}`: {Progress: new(0.4), Task: new("x"), Tokens: 5, ToolCalls: 3},

		`{"acpd":{}}`:                    {},
		`{"acpd":{"progress":7}}`:        {Progress: new(1.0)},
		`{"acpd":{"progress":-1}} `:      {Progress: new(0.0)},
		`{"acpd":{"tokens_used":5.0e3}}`: {Tokens: 5000},

		`{"acpd":{"tokens_used":9}}` + "\n" + `{"acpd":{"tokens_used":2}}`: {Tokens: 9},
		`{"acpd":{"current_task":"` + strings.Repeat("界", 400) + `"}}`:     {Task: new(strings.Repeat("界", maxTaskBytes/3))},
	} {
		got, log := extract(logfile.Chunk{Text: []byte("before\n" + text + "\nafter\n")})
		if !reflect.DeepEqual(got, want) || log != "before\nafter\n" {
			t.Errorf("%s gave %+v and logged %q", text, got, log)
		}
	}
}

func TestMalformedReportsAreLogLines(t *testing.T) {
	chunks := []logfile.Chunk{
		{Text: []byte(`{"acpd":{"progress":1}}`)},
		{Text: []byte(`{"acpd":{"progress":1}}` + "\n"), Continues: logfile.Info},
	}
	for _, line := range []string{
		`{"acpd"`, `{"acpd":null}`, `{"acpd":1}`, `{"acpd":{"progres":1}}`, `{"acpd":{"progress":"1"}}`, `{"acpd":{}} more`,
		`{"acpd":{"tokens_used":-1}}`, `{"acpd":{"tool_calls":1.5}}`, `{"acpd":{"tokens_used":1e30}}`, ` {"acpd":{"progress":1}}`,
	} {
		chunks = append(chunks, logfile.Chunk{Text: []byte(line + "\n")})
	}
	for _, chunk := range chunks {
		if got, log := extract(chunk); got != (Report{}) || log != string(chunk.Text) {
			t.Errorf("%q gave %+v and logged %q", chunk.Text, got, log)
		}
	}
}

// Exactly the valid reports are taken out of the log, and they keep to their ranges.
func FuzzReports(f *testing.F) {
	f.Add([]byte("a\n{\"acpd\":{\"progress\":0.5,\"tokens_used\":3}}\n{\"acpd\":\nb {\"acpd\":{}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		text = append(slices.Clone(text), '\n')
		var kept []byte
		for line := range bytes.Lines(text) {
			if _, valid := parseReport(line); !valid || !bytes.HasPrefix(line, []byte(reportPrefix)) {
				kept = append(kept, line...)
			}
		}
		want := string(kept)
		r, log := extract(logfile.Chunk{Text: text})
		if log != want {
			t.Fatalf("logged %q, want %q", log, want)
		}
		if r.Tokens < 0 || r.ToolCalls < 0 || r.Progress != nil && (*r.Progress < 0 || *r.Progress > 1) {
			t.Fatalf("out of range: %+v", r)
		}
	})
}

func TestNewerMessageIsRefused(t *testing.T) {
	if _, err := parseMessage([]byte(`{"status":"of another shape","version":2}`)); !errors.Is(err, ErrNewer) {
		t.Errorf("got %v", err)
	}
}

// A message that is accepted has this version, and survives being stored as a record.
func FuzzMessage(f *testing.F) {
	f.Add([]byte(`{"version":1,"done":2,"error":{"code":-32004,"message":"x"},"status":{"shim":{"pid":1,"start":2},` +
		`"state":"paused","note":{"a":1},"report":{"progress":0.5},"line":3,"exit":{"code":0,"at":"2030-01-02T03:04:05Z"}}}`))
	f.Add([]byte(`{"version":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseMessage(data)
		if err != nil {
			return
		} else if m.Version != version {
			t.Fatalf("accepted version %d", m.Version)
		}
		stored, err := json.Marshal(m)
		if err != nil {
			return // a time zone that Go reads but will not write
		}
		again, err := parseMessage(stored)
		if restored, _ := json.Marshal(again); err != nil || !bytes.Equal(stored, restored) {
			t.Fatalf("%s came back as %s (%v)", stored, restored, err)
		}
	})
}
