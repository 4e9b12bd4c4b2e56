package api

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// converse makes the test parallel, and gives it a daemon with the profile "fake". settings end its configuration.
func converse(t *testing.T, settings string) (*harness.Daemon, *connection) {
	t.Helper()
	t.Parallel()
	d := harness.Start(t, "profiles:\n"+fakeagent.New(t).Profile("fake")+settings)
	return d, dial(t, d, d.Token)
}

func (p *connection) turn(script string) wire.Run {
	p.t.Helper()
	run := harness.Result[wire.Run](p, "prompt", harness.Obj{"profile": "fake", "message": script})
	return harness.Result[wire.Run](p, "run.wait", harness.Obj{"run_id": run.RunID})
}

// rewriteStore changes the store between two starts of the daemon, and connects to the second.
func rewriteStore(t *testing.T, d *harness.Daemon, change func(store.Tx)) *connection {
	t.Helper()
	d.Kill()
	db, err := store.Open(filepath.Join(d.DataDir, "acpd.db"))
	expect.OK(t, err)
	expect.OK(t, db.Update(func(tx store.Tx) error {
		change(tx)
		return nil
	}))
	expect.OK(t, db.Close())
	d.Start()
	return dial(t, d, d.Token)
}

// replaceStored replaces text in the last value of a bucket that has it, or with no replacement spoils that value.
func replaceStored(t *testing.T, tx store.Tx, bucket store.Bucket, text, replacement string) {
	t.Helper()
	for key, value := range tx.Descend(bucket, nil) {
		if !bytes.Contains(value, []byte(text)) {
			continue
		}
		changed := bytes.Replace(value, []byte(text), []byte(replacement), 1)
		if replacement == "" {
			changed = []byte("\x00\xffgarbage")
		}
		expect.OK(t, tx.PutRaw(bucket, bytes.Clone(key), changed))
		return
	}
	t.Fatalf("nothing in %s has %q", bucket, text)
}

func TestADamagedRecordFailsNoList(t *testing.T) {
	d, owner := converse(t, "")
	lost, noPrompt, noEvent := owner.turn("say one"), owner.turn("say two"), owner.turn("say kept\nthink in another block\nsay spoilt")
	owner.OK("stop", harness.Obj{"agent_id": lost.AgentID}) // the records of a live process would be made anew
	sound, asking := owner.turn("ask t1 edit"), owner.turn("ask t2 edit")
	owner = rewriteStore(t, d, func(tx store.Tx) {
		replaceStored(t, tx, store.Runs, lost.RunID, "")
		replaceStored(t, tx, store.Sessions, lost.SessionID, "")
		replaceStored(t, tx, store.Prompts, "say two", "")
		replaceStored(t, tx, store.RunLogs, "spoilt", "")
		replaceStored(t, tx, store.Approvals, asking.RunID, "")
	})
	for _, brief := range []bool{false, true} {
		expect.Equal(t, "runs", len(harness.Result[wire.RunList](owner, "run.list", harness.Obj{"brief": brief}).Runs), 4)
	}
	expect.Equal(t, "sessions", len(harness.Result[wire.SessionList](owner, "session.list", nil).Sessions), 4)
	for _, a := range harness.Result[wire.ApprovalList](owner, "approval.list", nil).Approvals {
		expect.Equal(t, "the run of a listed approval", a.RunID, sound.RunID)
	}
	expect.Contains(t, owner.Refused("internal_error", "run.get", harness.Obj{"run_id": lost.RunID}), "is damaged")

	run := harness.Result[wire.Run](owner, "run.get", harness.Obj{"run_id": noPrompt.RunID})
	expect.Contains(t, fmt.Sprint(run.Content, run.Notices), "two[The prompt of this run is damaged")
	run = harness.Result[wire.Run](owner, "run.get", harness.Obj{"run_id": noEvent.RunID})
	expect.Contains(t, fmt.Sprint(run.Content, run.Notices), "kept[Event ")
	expect.Contains(t, string(owner.OK("run.events", harness.Obj{"run_id": noEvent.RunID})), "is damaged")
}

func TestWhatWasStoredVeryDeepCanBeRead(t *testing.T) {
	d, owner := converse(t, "")
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	run := owner.turn("tool whole read\ntool deep read\nsay done")
	owner = rewriteStore(t, d, func(tx store.Tx) {
		for _, bucket := range []store.Bucket{store.RunLogs, store.Events} {
			replaceStored(t, tx, bucket, `{"arg":"whole"}`, nested(8900))
			replaceStored(t, tx, bucket, `{"arg":"deep"}`, nested(9998))
		}
		replaceStored(t, tx, store.Prompts, `"type"`, `"_meta":`+nested(9999)+`,"type"`)
		replaceStored(t, tx, store.Runs, `"title"`, `"unknown"`) // as in a record from before runs had titles
	})
	got := harness.Result[wire.RunList](owner, "run.list", nil).Runs[0]
	expect.Equal(t, "the reply and notices", fmt.Sprint(got.Content, got.Notices), "done[]")
	expect.Equal(t, "an input within the bound", string(got.ToolCalls[0].Input), nested(8900))
	expect.Contains(t, string(got.ToolCalls[1].Input), "nested too deeply")
	expect.Equal(t, "the title", harness.Result[wire.RunList](owner, "run.list", harness.Obj{"brief": true}).Runs[0].Title, "tool whole read tool deep read say done")
	harness.Result[wire.RunEvents](owner, "run.events", harness.Obj{"run_id": run.RunID})
	owner.OK("subscribe", harness.Obj{"run_id": run.RunID, "after_seq": run.AfterSeq})
	owner.eventsUntil(func(e wire.Event) bool { return e.RunChange != nil && e.RunChange.NewState.Final() })
}

func TestAttachmentsAreListedAndGivenBack(t *testing.T) {
	d, owner := converse(t, "")
	run := harness.Obj{"run_id": owner.turn("say hi").RunID}
	// The fake agent takes no images, so they are put in the store as an earlier release left them.
	owner = rewriteStore(t, d, func(tx store.Tx) {
		replaceStored(t, tx, store.Prompts, `[`, `[{"type":"image","mimeType":"image/png","data":"AP8="},
			{"type":"audio","mimeType":"audio/wav","data":"not base64!"},
			{"type":"resource","resource":{"uri":"file:///a/my%20notes.md?x=1","mimeType":"text/markdown","text":"é"}},
			{"type":"resource","resource":{"uri":"file:///b.bin","blob":"AQID"}},
			{"type":"resource_link","uri":"https://example.com/c","name":"The link","size":99},`)
	})
	listed := harness.Result[wire.Run](owner, "run.get", run).Attachments
	want := []struct{ listed, data string }{
		{"{0 image image-0 image/png 2}", "\x00\xff"},
		{"{1 audio audio-1 audio/wav 11}", "not base64!"},
		{"{2 resource my notes.md text/markdown 2}", "é"},
		{"{3 resource b.bin  3}", "\x01\x02\x03"},
		{"{4 resource_link The link  99}", ""},
	}
	expect.Equal(t, "attachments", len(listed), len(want))
	for i, a := range listed {
		content := harness.Result[wire.AttachmentContent](owner, "run.attachment", harness.Obj{"run_id": run["run_id"], "index": i})
		expect.Equal(t, "the attachment", fmt.Sprint(a), want[i].listed)
		expect.Equal(t, "its description", content.Attachment, a)
		expect.Equal(t, "its data", string(content.Data), want[i].data)
	}
	for _, index := range []int{-1, len(want)} {
		expect.Contains(t, owner.Refused("not_found", "run.attachment", harness.Obj{"run_id": run["run_id"], "index": index}), "it has 5")
	}
}

func TestARunThatIsExpiringIsWholeOrGone(t *testing.T) {
	_, owner := converse(t, "retention: 2s\n")
	const chunks = 20000
	var reply strings.Builder
	for i := range chunks {
		fmt.Fprint(&reply, i+1, " ")
	}
	run := harness.Result[wire.Run](owner, "prompt", harness.Obj{"profile": "fake", "message": fmt.Sprint("count ", chunks)})
	owner.Call("run.wait", harness.Obj{"run_id": run.RunID}) // it may be gone already
	owner.Call("stop", harness.Obj{"agent_id": run.AgentID})
	for gone := false; !gone; {
		owner.Transcript.Reset()
		for _, listed := range harness.Result[wire.RunList](owner, "run.list", nil).Runs {
			expect.Equal(t, "the length of a listed reply", len(listed.Content), reply.Len())
		}
		got := owner.Call("run.get", harness.Obj{"run_id": run.RunID})
		gone = got.Outcome() == "not_found"
		if !gone {
			expect.Equal(t, "the length of the reply", len(harness.Decode[wire.Run](t, got.Result).Content), reply.Len())
		}
	}
	owner.Refused("not_found", "run.events", harness.Obj{"run_id": run.RunID})
}
