package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/acpd/acpd/config/wire"
)

func batchOf(events string) []byte {
	return []byte(`{"jsonrpc":"2.0","method":"events","params":{"subscription":"s","events":` + events + `}}`)
}

func lineWith(fields string) string {
	return `{"type":"LogLine","agent_id":"A","time":"2026-01-02T03:04:05.6Z","stream":"stdout","level":"info","partial":false,` + fields + `}`
}

func blockWith(fields string) string {
	return `{"type":"LogBlock","agent_id":"A","time":"2026-01-02T03:04:05.6Z","block":{"stream":"stdout",` + fields + `}}`
}

// checkAgainstJSON decodes a list of events in every way there is.
func checkAgainstJSON(t interface{ Fatalf(string, ...any) }, list string) {
	var want []wire.Event
	wantErr := json.Unmarshal([]byte(list), &want)
	batch, batchErr := decodeEvents(batchOf(list), []wire.Event{})
	page, pageErr := decodeLogPage([]byte(`{"lines":` + list + `,"more":true}`))
	if (batchErr == nil) != (wantErr == nil) || (pageErr == nil) != (wantErr == nil) {
		t.Fatalf("%s: the errors are %v and %v, want %v", list, batchErr, pageErr, wantErr)
	}
	if wantErr != nil {
		return
	}
	wantJSON, _ := json.Marshal(want)
	for _, got := range [][]wire.Event{batch, page.Lines} {
		if gotJSON, _ := json.Marshal(got); !bytes.Equal(gotJSON, wantJSON) || !page.More {
			t.Fatalf("%s:\ngot  %s\nwant %s", list, gotJSON, wantJSON)
		}
	}
}

func TestDecodeOddEvents(t *testing.T) {
	plain := lineWith(`"line":1,"message":"first"`)
	for _, event := range []string{
		lineWith(`"line":2,"message":"\"q\" \\ \n\t\b\f \u00e9 \u2028"`),
		lineWith(`"line":2,"message":"a\/b \ud83d\ude00 \ud83d"`),
		lineWith(`"line":2,"message":"` + "\xff" + `"`),
		lineWith(`"line":18446744073709551615,"message":""`),
		lineWith(`"line":18446744073709551616,"message":""`),
		lineWith(`"line":2.5,"message":""`),
		lineWith(`"line":2,"message":null`),
		lineWith(`"line":2`),
		lineWith(`"line":2,"message":"m","node":"b\u001b"`),
		lineWith(`"line":2,"message":"m","node":"b","node_seq":4`),
		`{"seq":3001,"node":"b","node_seq":7,"type":"Removed","agent_id":"B"}`,
		lineWith(`"line": 2, "message": "spaced"`),
		lineWith(`"line":2,"message":"m","added":{"later":["}"]}`),
		lineWith(`"line":2,"message":"m","time":"yesterday"`),
		lineWith(`"line":2,"message":"cut`),
		`{"type":"StateChange","seq":3,"agent_id":"B","name":"n","old_state":null,"new_state":"running"}`,
		`{"type":"Gap","from":1,"to":2}`,
		blockWith(`"line":2,"levels":"iw","text":"a \"q\" \\n\n\u001b[0m é\n"`),
		blockWith(`"line":2,"levels":"i","text":"a\/b\n"`),
		blockWith(`"line":2,"levels":"i","text":"m\n","added":1`),
		blockWith(`"line":2,"levels":"i","text":"cut\n`),
		blockWith(`"line":2,"levels":"i","text":"cut\`),
		`{}`,
		` {}`,
	} {
		checkAgainstJSON(t, "["+plain+","+event+","+plain+"]")
	}
}

func TestDecodeAgreesWithJSON(t *testing.T) {
	event := rapid.Custom(func(t *rapid.T) wire.Event {
		e := wire.Event{
			Type:    wire.EventLogLine,
			AgentID: rapid.SampledFrom([]string{"A", "B", ""}).Draw(t, "agent"),
			Node:    rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "node"),
			Time:    time.Unix(rapid.Int64Range(0, 2).Draw(t, "time"), 5).UTC(),
		}
		if rapid.IntRange(0, 4).Draw(t, "kind") == 0 {
			e.Type, e.Gap = wire.EventGap, new(rapid.Make[wire.Gap]().Draw(t, "gap"))
		} else {
			e.LogLine = new(rapid.Make[wire.LogLine]().Draw(t, "line"))
		}
		return e
	})
	rapid.Check(t, func(t *rapid.T) {
		list, err := json.Marshal(append([]wire.Event{}, rapid.SliceOf(event).Draw(t, "events")...))
		if err != nil {
			t.Fatal(err)
		}
		checkAgainstJSON(t, string(list))
	})
}

func TestDecodeAModelCall(t *testing.T) {
	call := `{"type":"ModelCall","seq":4,"agent_id":"A","model":"m","status":200,"cache_read_tokens":7,"cost_usd":%s}`
	line := lineWith(`"line":1,"message":"m"`)
	events, err := decodeEvents(batchOf("["+fmt.Sprintf(call, "1234567.000000000001")+","+line+","+fmt.Sprintf(call, "null")+"]"), nil)
	if err != nil || len(events) != 3 {
		t.Fatalf("got %v, %v", events, err)
	}
	if priced := events[0]; *priced.CostUSD != 1234567*wire.Dollar+1 || priced.CacheReadTokens != 7 || priced.Model != "m" {
		t.Errorf("the priced call is %+v", priced.ModelCall)
	}
	if events[1].ModelCall != nil || events[2].CostUSD != nil {
		t.Errorf("the line has the call %+v, and the unpriced call is %+v", events[1].ModelCall, events[2].ModelCall)
	}
}

func TestAFleetsLinesTakeTheFastPath(t *testing.T) {
	s := scanner{rest: []byte(lineWith(`"line":1,"message":"m","node":"b"`))}
	if !s.logLine() || s.prev.Node != "b" {
		t.Errorf("got %+v", s.prev)
	}
}

func TestABlockTakesTheFastPath(t *testing.T) {
	s := scanner{rest: []byte(blockWith(`"line":1,"levels":"ii","text":"a\n\"b\"\n"`))}
	var e wire.Event
	if !s.logBlock(&e) || e.Block.Text != "a\n\"b\"\n" {
		t.Errorf("got %+v", e.Block)
	}
}

func TestDecodeIgnoresOtherMessages(t *testing.T) {
	for _, frame := range []string{`{"method":"news","params":{"events":[{}]}}`, `{"method":"news","params":[1]}`, `{"id":1,"result":{}}`} {
		if events, err := decodeEvents([]byte(frame), nil); len(events) != 0 || err != nil {
			t.Errorf("%s: got %v, %v", frame, events, err)
		}
	}
}

func BenchmarkDecodeEvents(b *testing.B) {
	const n = 1000
	lines := make([][]byte, n)
	for i := range lines {
		lines[i] = []byte(lineWith(fmt.Sprintf(`"line":%d,"message":"fetched page %d of the crawl"`, i, i)))
	}
	frame := batchOf("[" + string(bytes.Join(lines, []byte(","))) + "]")
	var events []wire.Event
	for b.Loop() {
		events, _ = decodeEvents(frame, events[:0])
		if len(events) != n {
			b.Fatalf("got %d events", len(events))
		}
	}
	b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "lines/s")
}
