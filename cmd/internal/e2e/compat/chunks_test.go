//go:build compat && linux

package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// replay returns the journal's events as they are sent, up to a seq. A Gap fails the test.
func (d daemon) replay(through uint64) (events []string) {
	d.t.Helper()
	conn := harness.Dial(d.t, d.HTTP("/rpc"), http.Header{"Authorization": {"Bearer " + d.Token}})
	defer conn.HangUp()
	conn.OK("subscribe", harness.Obj{"after_seq": 0, "batch": true, "types": []string{"RunUpdate", "RunChange"}})
	for {
		var batch struct{ Events []json.RawMessage }
		expect.OK(d.t, json.Unmarshal(conn.Notification().Params, &batch))
		for _, event := range batch.Events {
			e := harness.Decode[wire.Event](d.t, event)
			if e.Gap != nil {
				d.t.Fatalf("the replay has %s", event)
			}
			events = append(events, string(event))
			if e.Seq >= through {
				return events
			}
		}
	}
}

// eventsOf returns the events of a run that has ended.
func (d daemon) eventsOf(runID string) (events []wire.Event) {
	for page, after := (wire.RunEvents{More: true}), uint64(0); page.More; after = events[len(events)-1].Seq {
		page = call[wire.RunEvents](d, "run.events", harness.Obj{"run_id": runID, "after_seq": after})
		events = append(events, page.Events...)
	}
	return events
}

// killAndCount returns the number of records that hold events, in the journal and in the logs of runs.
func (d daemon) killAndCount() (records int) {
	d.Kill()
	db := harness.Must(store.Open(filepath.Join(d.DataDir, "acpd.db")))
	defer db.Close()
	expect.OK(d.t, db.View(func(tx store.Tx) error {
		for _, bucket := range []store.Bucket{store.Events, store.RunLogs} {
			for range tx.Ascend(bucket, nil) {
				records++
			}
		}
		return nil
	}))
	return records
}

func TestTheChunksOfAReleaseArePackedThroughKills(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r *release) {
		const chunks = 3 * 5000
		d := startDaemon(t, r.binary())
		script := "think hm\nsay <a> & \"é\"\ncount 4950\ntool t1 read\ndone t1\nfill 40000\ncount 50 1ms"
		var runIDs []string
		for range 3 { // at once, so that their events are interleaved
			runIDs = append(runIDs, call[wire.Run](d, "prompt", harness.Obj{"profile": "fake", "message": script}).RunID)
		}
		runs, logs := map[string]harness.Obj{}, map[string]string{}
		var last uint64
		for _, id := range runIDs {
			runs[id] = call[harness.Obj](d, "run.wait", harness.Obj{"run_id": id})
			events := d.eventsOf(id)
			logs[id], last = harness.Encode(events), max(last, events[len(events)-1].Seq)
		}
		journal := d.replay(last)
		underWay := leaveTurnUnderWay(d)
		// If its first chunk were left in the spool, this version would store it, and there would be no way back.
		harness.Eventually(t, "the release has stored that turn's first chunk", func() bool {
			runs := call[wire.RunList](d, "run.list", nil).Runs
			return slices.ContainsFunc(runs, func(r wire.Run) bool { return r.Content == "before," })
		})
		expectAllKept := func() {
			t.Helper()
			for _, id := range runIDs {
				expectKept(t, "run", call[harness.Obj](d, "run.get", harness.Obj{"run_id": id}), runs[id])
				expect.Equal(t, "a run's events are the same", harness.Encode(d.eventsOf(id)) == logs[id], true)
			}
			expect.Equal(t, "the journal's events are the same", slices.Equal(d.replay(last), journal), true)
			found := call[wire.RunList](d, "run.list", harness.Obj{"text": `"É"1 2 3`, "brief": true})
			expect.Equal(t, "the runs that a search finds", len(found.Runs), len(runIDs))
		}

		// Until this version stores a chunk, the release can take over again.
		d.Kill()
		d.upgrade()
		expectAllKept()
		d.Kill()
		d.Binary = r.binary()
		d.Start()
		before := d.killAndCount()
		d.upgrade()
		d.fake.Open("upgraded")
		harness.Eventually(t, "the packing has begun", func() bool { return strings.Contains(d.Output(), "packing the chunks") })

		// Each daemon lives a little longer than the last, until one has finished the work.
		var counts []int
		for life := time.Millisecond; !strings.Contains(d.Output(), "packed the chunks"); life += life/4 + time.Millisecond {
			counts = append(counts, d.killAndCount())
			if counts[len(counts)-1] < chunks/20 {
				d.Start()
				break // it was killed before it could say so
			}
			d.Start()
			time.Sleep(life)
		}
		expectAllKept()
		underWay(d)
		after := d.killAndCount()
		t.Logf("there were %d records, at each kill %v, and at last %d", before, counts, after)
		expect.Equal(t, fmt.Sprint(after, " records are few"), before > 2*chunks && after < chunks/20, true)
		expect.Equal(t, "a kill came midway", slices.ContainsFunc(counts, func(n int) bool { return n > chunks/20 && n < before }), true)
		d.Start()
		r.refusesDataOf(t, d)
	})
}

// The archive's own format stays, or a release's command line could not take a backup any more.
func TestAReleaseTakesABackupWithBlocksButDoesNotRestoreIt(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r *release) {
		d := startDaemon(t, harness.Binary(t))
		run := d.converse(harness.Obj{"profile": "fake", "message": "say saved"})
		archive := filepath.Join(t.TempDir(), "backup.tar.gz")
		d.commandLine(r.binary(), "backup", archive)

		restored := newDaemon(t, r.binary())
		_, err := outputOf(restored.Command("restore", archive))
		expect.Contains(t, fmt.Sprint(err), "a newer release of acpd wrote it")
		_, err = os.Stat(filepath.Join(restored.DataDir, "acpd.db"))
		expect.Equal(t, "it has left no database", os.IsNotExist(err), true)

		restored = newDaemon(t, d.Binary)
		restored.commandLine(d.Binary, "restore", archive)
		restored.Start()
		expect.Equal(t, "the reply", restored.awaitEnd(run.RunID).Content, "saved")
	})
}
