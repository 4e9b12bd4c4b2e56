package events

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/logfile"
)

// printBlocks runs the agent "a" to its end. Each text is one block of its log.
func (w *world) printBlocks(texts ...string) {
	w.advance("a")
	w.advance("a")
	for _, text := range texts {
		check(w.t, w.logs["a"].Append(logfile.Stdout, logfile.Chunk{Text: []byte(text)}, time.Now()))
	}
	w.journal.Feed("a").Advance(w.logs["a"].Last())
	w.advance("a")
}

// follow describes each batch of a follow of the agent "a".
func (w *world) follow(q wire.LogsParams) (batches [][]string) {
	s, err := w.journal.Feed("a").Follow(context.Background(), q)
	check(w.t, err)
	defer s.Close()
	check(w.t, s.Run(context.Background(), func(b *Batch) error {
		var batch []string
		for encoded := range b.All() {
			var e wire.Event
			check(w.t, json.Unmarshal(encoded, &e))
			batch = append(batch, describeLogEvent(e))
		}
		batches = append(batches, batch)
		return nil
	}))
	return batches
}

func describeLogEvent(e wire.Event) string {
	switch e.Type {
	case wire.EventLogBlock:
		return fmt.Sprintf("block %d %s %q", e.Block.Line, e.Block.Levels, e.Block.Text)
	case wire.EventLogLine:
		return fmt.Sprintf("line %d %s", e.Line, e.Message)
	case wire.EventGap:
		return fmt.Sprintf("gap %d-%d", e.From, e.To)
	}
	return string(e.Type)
}

func (w *world) expectFollow(q wire.LogsParams, want ...string) {
	if got := slices.Concat(w.follow(q)...); !slices.Equal(got, want) {
		w.t.Fatalf("after line %d came\n%q\nwant\n%q", *q.After, got, want)
	}
}

func blocksAfter(line uint64) wire.LogsParams { return wire.LogsParams{After: &line, Blocks: true} }

func TestAFollowInBlocks(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// With another reader there, follows share what they have encoded.
		other := w.subscribe(Filter{Owner: "nobody"}, Cursor{})
		defer other.hangUp()
		w.printBlocks("one\nWARN two\n  three\n", "four\n", "fi")
		const first, second, third = `block 1 iww "one\nWARN two\n  three\n"`, `block 4 i "four\n"`, `block 5 i "fi"`
		w.expectFollow(blocksAfter(0), first, second, third, "End")
		w.expectFollow(blocksAfter(2), `block 3 w "  three\n"`, second, third, "End")
		w.expectFollow(wire.LogsParams{After: new(uint64(3))}, "line 4 four", "line 5 fi", "End")

		filtered := blocksAfter(0)
		filtered.Level = wire.LevelWarn
		w.expectFollow(filtered, "line 2 WARN two", "line 3   three", "End")
		searched := blocksAfter(0)
		searched.Text = "four"
		w.expectFollow(searched, "line 4 four", "End")

		// With the log gone, what comes can only be what was encoded before.
		check(t, os.RemoveAll(w.journal.LogDir("a")))
		w.expectFollow(blocksAfter(3), second, third, "End")
		w.expectFollow(blocksAfter(1), "gap 2-5", "End")
	})
}

func TestADamagedBlockIsAGapAmongBlocks(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.printBlocks("one\n", "two\nthree\n", "four\n")
		segments, err := filepath.Glob(filepath.Join(w.journal.LogDir("a"), "*.log"))
		check(t, err)
		data, err := os.ReadFile(segments[0])
		check(t, err)
		check(t, os.WriteFile(segments[0], []byte(strings.Replace(string(data), "three", "THREE", 1)), 0o600))
		w.expectFollow(blocksAfter(0), `block 1 i "one\n"`, "gap 2-3", `block 4 i "four\n"`, "End")
	})
}

func TestABatchOfBlocksHasOnlySoManyLines(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.printBlocks(strings.Repeat("\n", 2*maxBlockLines+1))
		full := fmt.Sprintf("%s %q", strings.Repeat("i", maxBlockLines), strings.Repeat("\n", maxBlockLines))
		want := [][]string{{"block 1 " + full}, {"block 2049 " + full}, {`block 4097 i "\n"`, "End"}}
		if got := w.follow(blocksAfter(0)); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("the batches are %.30q", got)
		}
	})
}
