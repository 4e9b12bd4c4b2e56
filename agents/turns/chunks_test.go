package turns

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// updateForms are updates with TEXT in some place, which is not always the one that a decoder reads.
var updateForms = []string{
	`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"TEXT"}}`,
	`{"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "TEXT"}}`,
	`{"content":{"text":"TEXT","type":"text"},"messageId":"m1","sessionUpdate":"agent_message_chunk"}`,
	`{"sessionUpdate":"agent_message_chunk","messageId":"m2","content":{"type":"text","text":"TEXT"},"_meta":{"echo":"TEXT"}}`,
	`{"sessionUpdate":"agent_message_chunk","messageId":"TEXT","content":{"type":"text","text":"x"}}`,
	`{"sessionUpdate":"agent_message_chunk","messageId":"` + acp.DenialMessageID + `","content":{"type":"text","text":"TEXT"}}`,
	`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"TEXT","text":"word"}}`,
	`{"sessionUpdate":"agent_message_chunk","content":{"text":"TEXT"},"Content":{"Text":"word"}}`,
	`{"sessionUpdate":"agent_message_chunk","content":{"type":"image","data":"TEXT"}}`,
	`{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"TEXT"}}`,
	`{"sessionUpdate":"tool_call","toolCallId":"tTEXT","title":"a_chunk","content":{"text":"TEXT"}}`,
}

var spellings = []string{
	"word", "word", "", " é ", `\u00e9`, `a\n\"b\"\\`, `\/<\u003c`, `\ud83d`, `\ude00`, `\u0000`, `a","more":"b`, strings.Repeat("long", 200),
}

// eventsOf returns all the events of a run that has ended.
func (b *bench) eventsOf(run wire.Run) (all []wire.Event) {
	p := wire.RunEventsParams{RunID: run.RunID}
	for {
		page, err := b.service.Events(b.t.Context(), p, agents.Scope{All: true})
		b.ok(err)
		all = append(all, page.Events...)
		if !page.More {
			return all
		}
		p.AfterSeq = all[len(all)-1].Seq
	}
}

func TestARunIsWhatItsUpdatesAddUpToHoweverTheyAreSpelled(t *testing.T) {
	for seed := range uint64(5) {
		inBubble(t, wire.Spec{}, func(b *bench) {
			random := rand.New(rand.NewPCG(seed, 0))
			run := b.beginTurn("s")
			var sent []string
			for range 30 {
				var frames []string
				form := updateForms[random.IntN(len(updateForms))]
				for range 1 + random.IntN(12) {
					u := strings.ReplaceAll(form, "TEXT", spellings[random.IntN(len(spellings))])
					var compact bytes.Buffer
					b.ok(json.Compact(&compact, []byte(u)))
					sent, frames = append(sent, compact.String()), append(frames, usualFrame+`s","update":`+u+`}}`)
				}
				b.write(frames...)
				b.sleep(time.Millisecond)
				if random.IntN(10) == 0 {
					b.crash(0)
				}
			}
			b.write(b.answerTo(acp.MethodPrompt, turnEnded))

			var stored []string
			want := &transcript{tools: map[string]*acp.Tool{}}
			for _, e := range b.eventsOf(run) {
				if e.Update != nil {
					stored = append(stored, string(e.Update))
					want.addUpdate(new(acp.Decode[acp.Update](e.Update)), e.Time)
				}
			}
			if !slices.Equal(stored, sent) {
				b.t.Fatalf("seed %d: the updates are\n%q, want\n%q", seed, stored, sent)
			}
			measured, err := b.service.measureRun(b.t.Context(), &runRecord{ID: run.RunID})
			b.ok(err)
			got, err := b.service.fold(b.t.Context(), run.RunID, measured.log)
			b.ok(err)
			if got.content.String() != want.content.String() || !reflect.DeepEqual(got.messages, want.messages) || len(got.notices) > 0 {
				b.t.Fatalf("seed %d: the reply is\n%q in %v, want\n%q in %v", seed, got.content.String(), got.messages, want.content.String(), want.messages)
			}
		})
	}
}

func TestATextIsTakenFromAPlaceOnlyOnceThatIsProven(t *testing.T) {
	var s chunkSplitter
	for _, first := range []string{"word", "word", "other"} {
		chunk := s.split(fmt.Appendf(nil, `{"sessionUpdate":"agent_message_chunk","content":{"text":%q,"text":"word"}}`, first))
		if chunk != nil && string(chunk.Text) != "word" {
			t.Errorf("got the text %q, where a decoder reads the last", chunk.Text)
		}
	}
}

func TestABlockThatGrowsIsReadOnlyAsFarAsItWasMeasured(t *testing.T) {
	inBubble(t, wire.Spec{}, func(b *bench) {
		run := b.beginTurn("s")
		b.write(chunk("s", "one "), chunk("s", "two "))
		measured, err := b.service.measureRun(b.t.Context(), &runRecord{ID: run.RunID})
		b.ok(err)
		b.write(chunk("s", "three"))
		got, err := b.service.fold(b.t.Context(), run.RunID, measured.log)
		b.ok(err)
		if got.content.String() != "one two " {
			b.t.Errorf("the reply is %q", got.content.String())
		}
	})
}

func TestADeletedRunLeavesItsBlocksOnlyForTheJournal(t *testing.T) {
	inBubble(t, wire.Spec{}, func(b *bench) {
		run := b.beginTurn("s")
		thought := update("s", `{"sessionUpdate":"agent_thought_chunk","content":{"text":"hm"}}`)
		const blocks = expiryKeys + 2
		b.write(slices.Repeat([]string{chunk("s", "word"), thought}, blocks/2)...)
		b.write(b.answerTo(acp.MethodPrompt, turnEnded))
		b.expect(run, wire.RunCompleted)
		expectBlocks := func(want int) {
			b.t.Helper()
			got := 0
			b.ok(b.journal.View(func(tx store.Tx) error {
				for _, record := range tx.Ascend(store.RunLogs, nil) {
					got++
					if !chunkblock.IsBlock(record) {
						b.t.Errorf("%s is left", record)
					}
				}
				return nil
			}))
			if got != want {
				b.t.Errorf("%d records are left, want %d", got, want)
			}
		}
		b.sleep(time.Second)
		b.ok(b.service.Expire(b.t.Context(), time.Now()))
		expectBlocks(blocks)
		b.ok(b.journal.Prune(time.Now()))
		expectBlocks(0)
	})
}

func TestASearchFindsTheTextOfALargeBlockThatGrowsMeanwhile(t *testing.T) {
	labels := map[string]string{}
	for i := range 60 {
		labels[fmt.Sprint("label", i)] = strings.Repeat("v", 1000)
	}
	inBubble(t, wire.Spec{Labels: labels}, func(b *bench) {
		run := b.beginTurn("s")
		b.write(chunk("s", "needle"), chunk("s", strings.Repeat("hay", 10000)))
		// The search reserves memory between seeing that the block is large and reading it.
		grow := sync.OnceFunc(func() { b.write(chunk("s", "more")) })
		ctx := events.WithReserver(b.t.Context(), func(context.Context, int) error {
			grow()
			return nil
		})
		found, err := b.service.newSearch("needle").inRun(ctx, run.RunID)
		b.ok(err)
		if !found {
			b.t.Error("the text was not found")
		}
	})
}

func TestDeletingARunTakesNoMoreRoomThanAFullDiskHas(t *testing.T) {
	const reserved = 512 << 10 // the least that the database keeps allocated ahead
	inBubble(t, wire.Spec{}, func(b *bench) {
		run := b.beginTurn("s")
		tool := update("s", `{"sessionUpdate":"tool_call_update","toolCallId":"t"}`)
		for range 20 { // one large commit would leave many free pages
			b.write(slices.Repeat([]string{chunk("s", strings.Repeat("word", 400)), tool}, 40)...)
		}
		b.write(b.answerTo(acp.MethodPrompt, turnEnded))
		b.expect(run, wire.RunCompleted)
		fileSize := func() (size int64) {
			b.ok(b.journal.View(func(tx store.Tx) error {
				size = tx.Size()
				return nil
			}))
			return size
		}
		b.sleep(time.Second)
		before := fileSize()
		b.ok(b.service.Expire(b.t.Context(), time.Now()))
		if grown := fileSize() - before; grown > reserved {
			b.t.Errorf("the database grew by %d bytes", grown)
		}
	})
}
