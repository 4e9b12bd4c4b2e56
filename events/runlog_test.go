package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/acpd/acpd/config/jsonenc"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/chunkblock"
	"github.com/acpd/acpd/events/store"
)

// splitSaid takes apart the updates that said makes.
func splitSaid(update []byte) *chunkblock.Update {
	const opening, closing = `"said":"`, `","end":`
	start, end := bytes.Index(update, []byte(opening))+len(opening), bytes.LastIndex(update, []byte(closing))
	var fields struct{ Voice, Said string }
	if end < 0 || json.Unmarshal(update, &fields) != nil {
		return nil
	}
	return &chunkblock.Update{Voice: fields.Voice, Text: []byte(fields.Said), Before: update[:start], Spelling: update[start:end], After: update[end:]}
}

func inRun(runID string, update string) *Event {
	return &Event{
		Subject: Subject{AgentID: "agent of " + runID, Owner: "owner", RunID: runID}, InRunLog: true,
		Event: wire.Event{Type: wire.EventRunUpdate, Update: json.RawMessage(update)},
	}
}

// said returns a chunk, given its text as a JSON string.
func said(runID, voice, quoted string, end int) *Event {
	e := inRun(runID, fmt.Sprintf(`{"voice":%q,"said":%s,"end":%d}`, voice, quoted, end))
	e.Chunk = splitSaid(e.Update)
	return e
}

// say stores chunks of four bytes in one commit.
func (w *world) say(runID string, chunks int) {
	var c Change
	for range chunks {
		c.Events = append(c.Events, said(runID, "a", `"word"`, 0))
	}
	check(w.t, w.journal.Commit(c))
}

func (w *world) change(write func(store.Tx) error) {
	check(w.t, w.journal.Commit(Change{Write: write}))
}

func (w *world) look(read func(store.Tx)) {
	check(w.t, w.journal.View(func(tx store.Tx) error {
		read(tx)
		return nil
	}))
}

// forget has the journal read from the disk from now on.
func (w *world) forget() {
	w.journal.Close()
	w.open()
}

func (w *world) entriesAfter(seq uint64) (all []*entry) {
	for {
		entries, err := w.journal.read(seq)
		check(w.t, err)
		if len(entries) == 0 {
			return all
		}
		all, seq = append(all, entries...), entries[len(entries)-1].seq
	}
}

func (w *world) records(bucket store.Bucket) (keys [][]byte) {
	w.look(func(tx store.Tx) {
		for key := range tx.Ascend(bucket, nil) {
			keys = append(keys, bytes.Clone(key))
		}
	})
	return keys
}

func (w *world) deleteRun(runID string) {
	w.change(func(tx store.Tx) error {
		seqs := slices.Collect(maps.Keys(maps.Collect(RunRecords(tx, runID, 0))))
		check(w.t, tx.Delete(store.Runs, []byte(runID)))
		return DropRunRecords(tx, runID, seqs)
	})
}

// A chronicle does all that can be done to stored events, and knows what must be read back.
type chronicle struct {
	*world
	stored []*Event // by seq, from 1
	runs   []string
	made   int
	// cutoff is the latest time before which events have been dropped.
	cutoff time.Time
}

func (c *chronicle) beginRun() {
	c.made++
	id := fmt.Sprint("run", c.made)
	c.runs = append(c.runs, id)
	c.change(func(tx store.Tx) error { return tx.Put(store.Runs, []byte(id), true) })
}

func (c *chronicle) drawEvent(t *rapid.T) *Event {
	runID := rapid.SampledFrom(c.runs).Draw(t, "run")
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "a\n\"b\"\\", "<&>\u2028\x00", strings.Repeat("long", 700)})).Draw(t, "text")
	quoted, _ := rapid.SampledFrom([]func(any) ([]byte, error){jsonenc.Marshal, json.Marshal}).Draw(t, "spelling")(text)
	e := said(runID, "a", string(quoted), 0)
	switch rapid.IntRange(0, 12).Draw(t, "kind") {
	case 8:
		e = said(runID, "b", string(quoted), 0)
	case 9:
		e = said(runID, "a", string(quoted), len(c.stored))
	case 10:
		e.Subject.Labels, e.Subject.Caller = map[string]string{"team": "<a>"}, "another"
	case 11:
		e = inRun(runID, `{"tool":`+string(quoted)+`}`)
	case 12:
		e = &Event{Subject: Subject{AgentID: "plain"}, Event: wire.Event{Type: wire.EventProgressUpdate}}
	}
	return e
}

// commit stores some events, as this release does or as an earlier one did.
func (c *chronicle) commit(t *rapid.T) {
	var change Change
	isEarlier := rapid.Bool().Draw(t, "earlier")
	for _, e := range rapid.SliceOfN(rapid.Custom(c.drawEvent), 1, 8).Draw(t, "events") {
		if isEarlier {
			e.Chunk = nil
		}
		for range rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 2, 90}).Draw(t, "repeats") {
			change.Events = append(change.Events, new(*e))
		}
	}
	check(t, c.journal.Commit(change))
	c.stored = append(c.stored, change.Events...)
	time.Sleep(rapid.SampledFrom([]time.Duration{0, 1, 20 * time.Millisecond, time.Second}).Draw(t, "pause"))
}

func (c *chronicle) migrate(t *rapid.T) {
	done, err := c.journal.migrateStep(splitSaid)
	check(t, err)
	if done { // the next commit may again be an earlier release's
		c.change(func(tx store.Tx) error { return tx.Delete(store.Migrations, migrationKey) })
	}
}

func (c *chronicle) prune(t *rapid.T) {
	cutoff := time.Now().Add(-time.Duration(rapid.IntRange(0, 3000).Draw(t, "age")) * time.Millisecond)
	check(t, c.journal.Prune(cutoff))
	if cutoff.After(c.cutoff) {
		c.cutoff = cutoff
	}
}

func (c *chronicle) replaceRun(*rapid.T) {
	c.deleteRun(c.runs[0])
	c.runs = c.runs[1:]
	c.beginRun()
}

func encoded(e *Event) string {
	data, _ := e.MarshalJSON()
	return string(data)
}

func (c *chronicle) verify(t *rapid.T) {
	after := rapid.IntRange(0, len(c.stored)).Draw(t, "after")
	want, got := c.stored[after:], c.entriesAfter(uint64(after))
	for ; len(want) > len(got); want = want[1:] {
		if !want[0].Time.Before(c.cutoff) {
			t.Fatalf("event %d is missing", want[0].Seq)
		}
	}
	for i, en := range got {
		e := want[i]
		if string(en.body) != encoded(e) || en.seq != e.Seq || en.Type != e.Type || !en.Time.Equal(e.Time) || !en.equal(e.Subject) {
			t.Fatalf("the journal has %s about %+v, want %s about %+v", en.body, en.envelope, encoded(e), e.Subject)
		}
	}
	for _, runID := range c.runs {
		var got, want []string
		for _, e := range c.stored[after:] {
			if e.RunID == runID {
				want = append(want, fmt.Sprint(e.Seq, encoded(e)))
			}
		}
		c.look(func(tx store.Tx) {
			for seq, event := range RunEvents(tx, runID, uint64(after)) {
				got = append(got, fmt.Sprint(seq, string(event)))
			}
		})
		if !slices.Equal(got, want) {
			t.Fatalf("the log of %s has\n%q, want\n%q", runID, got, want)
		}
	}
}

func TestAnySequenceOfEventsReadsBackIdentically(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			own, err := os.MkdirTemp(dir, "")
			check(t, err)
			c := &chronicle{world: newWorld(t, own)}
			defer c.close()
			c.beginRun()
			c.beginRun()
			steps := []func(*rapid.T){c.commit, c.commit, c.migrate, c.migrate, func(*rapid.T) { c.forget() }, c.verify, c.prune, c.replaceRun}
			for _, step := range rapid.SliceOfN(rapid.SampledFrom(steps), 8, 18).Draw(t, "steps") {
				step(t)
			}
			c.forget()
			c.verify(t)

			for _, runID := range c.runs {
				c.deleteRun(runID)
			}
			c.chatter("plain", c.journal.Seq()+1)
			check(t, c.journal.Prune(time.Now().Add(time.Hour)))
			if left := slices.Concat(c.records(store.RunLogs), c.records(store.OrphanBlocks)); len(left) > 0 {
				t.Fatalf("%q are left without a run or an event", left)
			}
		})
	})
}

func TestAChunkOfFourBytesTakesAtMostAHundred(t *testing.T) {
	const chunks, runs = 600, 5
	inWorld(t, func(t *testing.T, w *world) {
		before := w.journal.Used()
		for i := range chunks {
			w.say(fmt.Sprintf("%026d", i%runs), 1)
			time.Sleep(20 * time.Millisecond)
		}
		each := (w.journal.Used() - before) / chunks
		if each > 100 && os.Getpagesize() == 4096 { // so few would not fill larger pages
			t.Errorf("one chunk in each commit takes %d bytes", each)
		}
	})
}

func TestADamagedRecordCostsOnlyItsOwnChunks(t *testing.T) {
	for _, bucket := range []store.Bucket{store.RunLogs, store.Events} {
		inWorld(t, func(t *testing.T, w *world) {
			w.say("run", 1000)
			keys := w.records(bucket)
			seqOf := func(key []byte) uint64 { return store.Number(key[len(key)-8:]) }
			last := len(keys) - 1
			for _, key := range [][]byte{keys[1], keys[last]} {
				w.change(func(tx store.Tx) error {
					record := bytes.Clone(tx.GetRaw(bucket, key))
					record[len(record)/2] ^= 1
					return tx.PutRaw(bucket, key, record)
				})
			}
			w.forget()
			w.say("run", 1) // which must not be added to a damaged record
			w.forget()
			var gaps []wire.Gap
			var previous uint64
			for _, en := range w.entriesAfter(0) {
				if en.seq > previous+1 {
					gaps = append(gaps, wire.Gap{From: previous + 1, To: en.seq - 1})
				}
				previous = en.seq
			}
			want := []wire.Gap{{From: seqOf(keys[0]) + 1, To: seqOf(keys[1])}, {From: seqOf(keys[last-1]) + 1, To: 1000}}
			if !slices.Equal(gaps, want) || previous != 1001 {
				t.Errorf("damage in %s costs %v of %d events, want %v of 1001", bucket, gaps, previous, want)
			}
		})
	}
}

func TestTrimmingEventsCountsTheBlocksOfDeletedRuns(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.say("run", 10000)
		w.deleteRun("run")
		blocks := len(w.records(store.RunLogs))
		for _, step := range []struct {
			trim Trim
			left int // blocks of about 2,000 bytes
		}{{Trim{Bytes: 20000}, blocks - 10}, {Trim{Bytes: math.MaxInt32, Spare: 20000}, 10}} {
			check(t, w.journal.TrimEvents(step.trim, time.Now().Add(time.Hour)))
			if left := len(w.records(store.RunLogs)); left < step.left-2 || left > step.left+2 {
				t.Errorf("%+v leaves %d of %d blocks, want about %d", step.trim, left, blocks, step.left)
			}
		}
	})
}

func TestTheMigrationWaitsUntilAnUpgradeCannotBeUndone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const chunks = 3 * migrationRecords
		earlier := Change{Write: func(tx store.Tx) error { return tx.Put(store.Runs, []byte("run"), true) }}
		for range chunks {
			earlier.Events = append(earlier.Events, inRun("run", `{"said":"word","end":0}`))
		}
		check(t, w.journal.Commit(earlier))
		done := make(chan struct{})
		go func() {
			defer close(done)
			w.journal.Migrate(t.Context(), splitSaid)
		}()
		expect := func(format, fewest, most int) {
			t.Helper()
			records := len(w.records(store.RunLogs)) + len(w.records(store.Events))
			w.look(func(tx store.Tx) {
				if got, _ := tx.Format(); got != format || records < fewest || records > most {
					t.Errorf("the format is %d with %d records, want %d with %d to %d", got, records, format, fewest, most)
				}
			})
		}
		time.Sleep(time.Hour)
		expect(1, 2*chunks, 2*chunks)
		w.say("another", 1)
		<-done
		expect(store.BlockFormat, 1, chunks/100)
	})
}
