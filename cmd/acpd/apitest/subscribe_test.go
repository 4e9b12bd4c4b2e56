package apitest

import (
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/config/wire"
)

func TestTheReplyComesBeforeTheFirstEvent(t *testing.T) {
	d, owner := begin(t)
	id := owner.finish(obj{"profile": "brief"})
	for range 20 {
		for method, params := range map[string]obj{"subscribe": {"after_seq": 0}, "logs": {"agent_id": id, "follow": true}} {
			p := dial(t, d, d.Token)
			reply := result[wire.Subscription](p, method, params)
			expect.Equal(t, "events ahead of the reply", len(p.backlog), 0)
			first := p.next()
			expect.Equal(t, "method", first.Method, "event")
			expect.Equal(t, "subscription", decode[wire.Event](t, first.Params).Subscription, reply.Subscription)
		}
	}
}

func TestEventsWaitForTheWholeBatchToBeAnswered(t *testing.T) {
	d, owner := begin(t)
	agent := obj{"agent_id": owner.start(obj{"profile": "idle"})}
	p := dial(t, d, d.Token)
	p.send(batch(request(-1, "subscribe", obj{"after_seq": 0}), request(-2, "wait", agent)))
	p.ok("inspect", agent)
	owner.ok("stop", agent)
	expect.Equal(t, "events ahead of the reply", len(p.backlog), 0)
	expect.Equal(t, "first message", summary(t, p.read()), "[-1:ok -2:ok]")
	expect.Equal(t, "second message", p.next().Method, "event")
}

func TestNoEventFollowsUnsubscribe(t *testing.T) {
	d, owner := begin(t)
	id := owner.start(obj{"command": "while echo tick; do sleep 0.01; done"})
	dropped := obj{"subscription": result[wire.Subscription](owner, "subscribe", nil).Subscription}
	owner.notification()
	dial(t, d, d.Token).refused("not_found", "unsubscribe", dropped)
	owner.ok("unsubscribe", dropped)
	owner.backlog = nil
	owner.refused("not_found", "unsubscribe", dropped)

	kept := result[wire.Subscription](owner, "subscribe", nil).Subscription
	owner.ok("stop", obj{"agent_id": id})
	for _, e := range owner.eventsUntil(endOf(id)) {
		expect.Equal(t, "subscription", e.Subscription, kept)
	}
}

func TestBatchedEventsShareNotifications(t *testing.T) {
	_, owner := begin(t)
	const lines = 5000
	id := owner.finish(obj{"command": "seq 5000"})
	for method, params := range map[string]obj{
		"subscribe": {"after_seq": 0, "types": []string{"LogLine"}, "batch": true},
		"logs":      {"agent_id": id, "after": 0, "follow": true, "batch": true},
	} {
		subscription := result[wire.Subscription](owner, method, params).Subscription
		var seen, notifications uint64
		for ended := false; seen < lines || method == "logs" && !ended; notifications++ {
			m := owner.notification()
			got := decode[wire.EventBatch](t, m.Params)
			expect.Equal(t, "notification", m.Method+" "+got.Subscription, "events "+subscription)
			for _, e := range got.Events {
				if ended = e.Type == wire.EventEnd; !ended {
					seen++
					expect.Equal(t, "line", e.Line, seen)
				}
			}
		}
		if notifications > lines/10 {
			t.Errorf("%s sent %d stored lines in %d notifications", method, lines, notifications)
		}
	}
}

func TestProgressIsShortForProgressUpdate(t *testing.T) {
	_, owner := begin(t)
	owner.ok("subscribe", obj{"types": []string{"Progress", "Progress"}})
	owner.start(obj{"command": `echo line; echo '{"acpd":{"progress":0.5}}'`})
	expect.Equal(t, "first event", decode[wire.Event](t, owner.notification().Params).Type, wire.EventProgressUpdate)
}
