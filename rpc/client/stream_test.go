package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func line(agent string, n uint64) wire.Event {
	return wire.Event{Type: wire.EventLogLine, AgentID: agent, Time: epoch, LogLine: &wire.LogLine{Line: n, Stream: "stdout"}}
}

func gap(agent string, from, to uint64) wire.Event {
	return wire.Event{Type: wire.EventGap, AgentID: agent, Time: epoch, Gap: &wire.Gap{From: from, To: to}}
}

func subscribe(t *testing.T, f *fake, c *client.Client, p wire.SubscribeParams, reply wire.Subscription) (*client.Stream, request) {
	t.Helper()
	opening := async(t, func() (*client.Stream, error) { return c.Subscribe(t.Context(), p) })
	req := f.expect("subscribe", "").reply(reply)
	stream, err := opening()
	if err != nil {
		t.Fatal(err)
	}
	return stream, req
}

// deliver sends events, and checks that the stream returns them.
func deliver(t *testing.T, req request, stream *client.Stream, events ...wire.Event) {
	t.Helper()
	req.events(events...)
	for i, want := range events {
		got, err := stream.Next(t.Context())
		if err != nil || !reflect.DeepEqual(got, want) || stream.Buffered() != len(events)-1-i {
			t.Fatalf("got %s, %v with %d buffered; want %s", marshal(got), err, stream.Buffered(), marshal(want))
		}
	}
}

// resumed checks the call that a broken stream resumes with.
func resumed(t *testing.T, f *fake, stream *client.Stream, method, params string, reply wire.Subscription) request {
	t.Helper()
	next := async(t, func() (wire.Event, error) { return stream.Next(t.Context()) })
	req := f.expect(method, params).reply(reply).events(wire.Event{Type: "Future"})
	if e, err := next(); err != nil || e.Type != "Future" {
		t.Fatalf("got %v, %v", e, err)
	}
	return req
}

func TestSubscriptionResumesAtItsCursor(t *testing.T) {
	f, c := connect(t, client.Options{})
	reply := wire.Subscription{Seq: 7, Since: epoch, AgentID: "A"}
	given := wire.SubscribeParams{AgentID: "name", AfterLines: map[string]uint64{"B": 2}}
	stream, req := subscribe(t, f, c, given, reply)

	for _, step := range []struct {
		events []wire.Event
		cursor string
	}{
		{nil, `"after_seq":7,"after_lines":{"B":2}`},
		{[]wire.Event{line("A", 1), line("B", 3)}, `"after_seq":7,"after_lines":{"A":1,"B":3}`},
		{[]wire.Event{gap("A", 2, 90), gap("", 8, 20)}, `"after_seq":20,"after_lines":{"A":90,"B":3}`},
		{[]wire.Event{{Type: wire.EventRemoved, AgentID: "B", Seq: 21}}, `"after_seq":21,"after_lines":{"A":90}`},
	} {
		deliver(t, req, stream, step.events...)
		req.crash()
		want := `{"agent_id":"A",` + step.cursor + `,"since":"2026-01-02T03:04:05Z","batch":true}`
		req = resumed(t, f, stream, "subscribe", want, reply)
	}
	if len(given.AfterLines) != 1 || given.AfterLines["B"] != 2 {
		t.Errorf("the caller's map became %v", given.AfterLines)
	}
}

func TestFollowResumesAfterItsLastLine(t *testing.T) {
	f, c := connect(t, client.Options{})
	opening := async(t, func() (*client.Stream, error) {
		return c.Follow(t.Context(), wire.LogsParams{AgentID: "name", Tail: new(5), Since: &epoch, Level: wire.LevelWarn})
	})
	at := func(after uint64) wire.Subscription { return wire.Subscription{AgentID: "A", After: &after} }
	f.expect("logs", "").fail(wire.CodeUnavailable).crash() // as in a shutdown
	f.expect("logs", "").reply(at(10)).crash()
	stream, err := opening()
	if err != nil {
		t.Fatal(err)
	}

	const rest = `,"level":"warn","follow":true,"batch":true,"blocks":true}`
	req := resumed(t, f, stream, "logs", `{"agent_id":"A","after":10`+rest, at(10))
	deliver(t, req, stream, line("A", 11), gap("A", 12, 40))
	req.crash()
	req = resumed(t, f, stream, "logs", `{"agent_id":"A","after":40`+rest, at(40))

	req.events(line("A", 41), wire.Event{Type: wire.EventEnd})
	var types []wire.EventType
	for e, err := range stream.All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		types = append(types, e.Type)
	}
	if _, err := stream.Next(t.Context()); !errors.Is(err, io.EOF) || len(types) != 2 || types[1] != wire.EventEnd {
		t.Fatalf("the stream ended with %v, then %v", types, err)
	}
}

func TestStreamOutlivesACancelledNext(t *testing.T) {
	f, c := connect(t, client.Options{})
	reply := wire.Subscription{Seq: 3, Since: epoch}
	stream, _ := subscribe(t, f, c, wire.SubscribeParams{}, reply)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := stream.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the context's error", err)
	}
	resumed(t, f, stream, "subscribe", `{"after_seq":3,"since":"2026-01-02T03:04:05Z","batch":true}`, reply)
}

func TestStreamEndsWhenItCannotResume(t *testing.T) {
	for code, refuse := range map[wire.Code]func(*fake, request){
		wire.CodeUnauthenticated: func(f *fake, req request) {
			f.refuse(http.StatusUnauthorized, wire.CodeUnauthenticated)
			req.crash()
		},
		wire.CodeUnavailable: func(f *fake, req request) {
			req.crash()
			f.expect("subscribe", "").fail(wire.CodeUnavailable)
		},
		wire.CodeConflict: func(f *fake, req request) {
			req.crash()
			f.expect("subscribe", "").fail(wire.CodeConflict)
		},
	} {
		f, c := connect(t, client.Options{})
		stream, req := subscribe(t, f, c, wire.SubscribeParams{}, wire.Subscription{})
		next := async(t, func() (wire.Event, error) { return stream.Next(t.Context()) })
		refuse(f, req)
		_, err := next()
		f.refuse(0, 0)
		if _, again := stream.Next(t.Context()); wire.CodeOf(err) != code || !errors.Is(again, err) {
			t.Errorf("got %v and then %v, want %v twice", err, again, code)
		}
	}
}

func TestUnreadStreamPushesBackAndDelaysNoCall(t *testing.T) {
	const batches = 100 // of 1 MiB, far more than a socket holds
	f, c := connect(t, client.Options{})
	stream, req := subscribe(t, f, c, wire.SubscribeParams{}, wire.Subscription{})
	sent := make(chan struct{}, batches)
	flood := async(t, func() (any, error) {
		big := line("A", 1)
		big.Message = strings.Repeat("x", 1<<20)
		frame := []byte(`{"method":"events","params":{"events":[` + string(marshal(big)) + `]}}`)
		for range batches {
			if err := req.socket.Write(t.Context(), websocket.MessageText, frame); err != nil {
				return nil, err
			}
			sent <- struct{}{}
		}
		return nil, nil
	})

	for range 100 {
		done := async(t, func() (wire.Identity, error) { return c.WhoAmI(t.Context()) })
		f.expect("whoami", "").reply(wire.Identity{})
		if _, err := done(); err != nil {
			t.Fatal(err)
		}
	}
	for read := range batches {
		if ahead := len(sent) - read; ahead > batches/2 {
			t.Fatalf("the client took %d MiB that nobody asked for", ahead)
		}
		if _, err := stream.Next(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := flood(); err != nil {
		t.Fatal(err)
	}
}

func TestCloseInterruptsNext(t *testing.T) {
	f, c := connect(t, client.Options{})
	stream, _ := subscribe(t, f, c, wire.SubscribeParams{}, wire.Subscription{})
	next := async(t, func() (wire.Event, error) { return stream.Next(t.Context()) })
	if err := stream.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := next(); !errors.Is(err, client.ErrClosed) {
		t.Fatalf("got %v, want ErrClosed", err)
	}
}
