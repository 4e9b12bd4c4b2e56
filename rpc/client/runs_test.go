package client_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func TestPromptKeepsItsMessageIDAcrossAttempts(t *testing.T) {
	f, c := connect(t, client.Options{})
	p := wire.PromptParams{Profile: "p", Message: wire.Prompt{Text: "hi"}}
	seen := make(map[string]bool)
	for range 2 {
		done := async(t, func() (wire.Run, error) { return c.Prompt(t.Context(), p) })
		first := f.expect("prompt", "")
		first.crash()
		f.expect("prompt", string(first.Params)).reply(wire.Run{RunID: "R"})
		if run, err := done(); err != nil || run.RunID != "R" || seen[string(first.Params)] {
			t.Fatalf("%s got %v, %v after %v", first.Params, run, err, seen)
		}
		seen[string(first.Params)] = true
	}

	p.Message.Text = "caf\xe9"
	if _, err := c.Prompt(t.Context(), p); wire.CodeOf(err) != wire.CodeInvalidParams {
		t.Errorf("text that is not UTF-8 got %v", err)
	}
}

func TestWaitRunResumesWithTheTimeLeft(t *testing.T) {
	f, c := connect(t, client.Options{})
	done := async(t, func() (wire.Run, error) {
		return c.WaitRun(t.Context(), wire.RunWaitParams{RunID: "R", Timeout: new(wire.Duration(time.Hour))})
	})
	left := wire.Duration(time.Hour)
	for _, answer := range []func(request){request.crash, func(r request) { r.reply(wire.Run{State: wire.RunDenied}) }} {
		req := f.expect("run.wait", "")
		var p wire.RunWaitParams
		if err := json.Unmarshal(req.Params, &p); err != nil || *p.Timeout >= left || *p.Timeout == 0 {
			t.Fatalf("got %s with %v left", req.Params, left)
		}
		left = *p.Timeout
		answer(req)
	}
	if run, err := done(); err != nil || run.State != wire.RunDenied {
		t.Fatalf("got %v, %v", run, err)
	}
}

func TestSubscriptionToARunResumes(t *testing.T) {
	f, c := connect(t, client.Options{})
	reply := wire.Subscription{Seq: 9, Since: epoch}
	stream, req := subscribe(t, f, c, wire.SubscribeParams{RunID: "R", AfterSeq: new(uint64(3))}, reply)
	deliver(t, req, stream,
		wire.Event{Seq: 4, Type: wire.EventRunChange, RunID: "R", Time: epoch, RunChange: &wire.RunChange{NewState: wire.RunQueued}},
		wire.Event{Seq: 6, Type: wire.EventRunUpdate, RunID: "R", Time: epoch, Update: json.RawMessage(`{"sessionUpdate":"plan"}`)})
	req.crash()
	resumed(t, f, stream, "subscribe", `{"run_id":"R","after_seq":6,"since":"2026-01-02T03:04:05Z","batch":true}`, reply)
}
