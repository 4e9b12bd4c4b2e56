//go:build linux

package clients

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// take takes one step. The README of the scenarios describes each verb.
func (p *player) take(verb string, argument any, s scenarioStep) {
	name := fmt.Sprint(argument)
	switch verb {
	case "for_each":
		for _, item := range argument.([]any) {
			p.saved["each"] = item
			p.play(s.Steps)
		}

	// What the client does.
	case "call":
		p.check(s, func() driverMessage { return p.sendCall(name, s).wait() })
	case "begin":
		p.requests[s.As] = p.sendCall(name, s)
	case "follow", "subscribe", "prompt":
		p.openStream(verb, argument, s)
	case "release":
		p.driver.send(driverRequest{Op: "release"}).wait()
	case "close":
		p.expectOutcome(s, p.driver.send(driverRequest{Op: "close"}).wait())

	// What happens around it.
	case "ask":
		p.check(s, func() driverMessage { return p.ask(name, p.expand(s.Params)) })
	case "agent":
		p.startAgent(name, s.As)
	case "print":
		p.print(name, s)
	case "finish":
		p.finish(name)
	case "open_gate":
		p.daemon.fake.Open(name)
		harness.Eventually(p.t, "the agent has passed the gate", func() bool { return p.daemon.fake.Reached(name) })
	case "break":
		p.cause(name)
	case "mend":
		p.mend()
	case "lose_reply":
		p.proxy.loseReply(name)
	case "configure":
		p.daemon.configure(name)
	case "expire":
		p.awaitExpiry()

	// What must come of it.
	case "await":
		p.awaitEvent(name, p.expand(s.Event))
	case "ended":
		p.expectOutcome(s, p.request(name).wait())
	case "received":
		p.expectMatch("the events of "+name, p.request(name).received(), p.expand(s.Events))
	case "received_lines":
		p.expectLines(name, s.Lines)
	case "same_as_stored":
		p.expectStored(name, s)
	case "sent":
		expect.MustEqual(p.t, "calls of "+name, len(p.proxy.paramsOf(name)), s.Times)
	case "await_sent":
		harness.Eventually(p.t, name+" is sent", func() bool { return len(p.proxy.paramsOf(name)) >= max(s.Times, 1) })
	case "timeout_shrank":
		p.expectShorterTimeout(name)
	case "await_proxy":
		p.awaitProxy(name, s.Times)
	case "settle":
		p.settle(harness.Must(time.ParseDuration(name)))
	case "memory":
		p.measureMemory(argument)
	default:
		p.t.Fatalf("%q is no verb", verb)
	}
}

func (p *player) request(name string) *driverExchange {
	request := p.requests[name]
	if request == nil {
		p.t.Fatalf("no stream or call is named %q", name)
	}
	return request
}

func (p *player) sendCall(method string, s scenarioStep) *driverExchange {
	params := p.expand(s.Params)
	if params == nil {
		params = harness.Obj{}
	}
	return p.driver.send(driverRequest{Op: "call", Method: method, Params: params})
}

// check makes a call, compares its outcome with the step's, and saves its result.
func (p *player) check(s scenarioStep, call func() driverMessage) {
	var got driverMessage
	harness.Eventually(p.t, "the call has the step's outcome", func() bool {
		got = call()
		return !s.Repeat || p.outcomeMismatch(s, got) == ""
	})
	p.expectOutcome(s, got)
	p.saved[s.As] = got.Result
}

func (p *player) openStream(kind string, params any, s scenarioStep) {
	stream := p.driver.send(driverRequest{Op: "stream", Method: kind, Params: params, Reader: s.Reader})
	p.requests[s.As] = stream
	if kind != "prompt" {
		stream.awaitOpened()
	}
}

func (p *player) awaitEvent(name string, pattern any) {
	stream := p.request(name)
	harness.Eventually(p.t, fmt.Sprintf("%s has the event %v", name, pattern), func() bool {
		outcome := stream.outcome() // first, so that no event can come after it
		events := stream.received()
		i := slices.IndexFunc(events, func(event any) bool { return mismatch(event, pattern) == "" })
		if i >= 0 {
			p.saved[name] = events[i]
		} else if outcome != nil {
			p.t.Fatalf("%s ended without the event %v: %.500s", name, pattern, harness.Encode(outcome))
		}
		return i >= 0
	})
}

// dial connects to the daemon as its owner, without the client or the proxy.
func (p *player) dial() *harness.Conn {
	return harness.Dial(p.t, p.daemon.URL, harness.Bearer(p.daemon.Token))
}

func (p *player) ask(method string, params any) driverMessage {
	conn := p.dial()
	defer conn.HangUp()
	reply := conn.Call(method, params)
	if reply.Error != nil {
		return driverMessage{Error: &driverError{Reason: reply.Outcome(), Message: reply.Error.Error()}}
	}
	return driverMessage{Result: harness.Decode[any](p.t, reply.Result)}
}

func (p *player) mustAsk(method string, params any) any {
	got := p.ask(method, params)
	p.expectOutcome(scenarioStep{}, got)
	return got.Result
}

// startAgent starts an agent that prints what is written to a named pipe, and ends when that is closed.
func (p *player) startAgent(name, as string) {
	pipe := filepath.Join(p.t.TempDir(), "input")
	expect.OK(p.t, syscall.Mkfifo(pipe, 0o600))
	if as == "" {
		as = name
	}
	p.saved[as] = p.mustAsk("start", harness.Obj{
		"name": name, "owner": p.me, "labels": harness.Obj{"scenario": p.me}, "command": []string{"cat", pipe},
	})
	harness.Eventually(p.t, "the agent has opened its pipe", func() bool {
		input, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		p.inputs[as] = input
		return err == nil
	})
	p.t.Cleanup(func() { p.inputs[as].Close() })
}

// print has an agent print numbered lines. If the daemon is up, it waits until they are in the log.
func (p *player) print(agent string, s scenarioStep) {
	expect.OK(p.t, p.inputs[agent].SetWriteDeadline(time.Now().Add(harness.Patience)))
	w := bufio.NewWriter(p.inputs[agent])
	text, padding := p.expand(s.Text), strings.Repeat(".", s.Padding)
	var line string
	for i := range max(s.Lines, 1) {
		line = fmt.Sprintf("%v %d%s", text, i+1, padding)
		fmt.Fprintln(w, line)
	}
	expect.OK(p.t, w.Flush())
	if !p.daemonIsDown {
		p.awaitLine(lookUp(p.saved[agent], "agent_id").(string), line)
	}
}

// awaitLine waits until an agent's log ends with a line, and until subscribers are told of it, which is later.
func (p *player) awaitLine(agentID, text string) {
	var last any
	harness.Eventually(p.t, "the line is in the log", func() bool {
		last = lookUp(p.mustAsk("logs", harness.Obj{"agent_id": agentID, "tail": 1}), "lines.0")
		return lookUp(last, "message") == text
	})
	conn := p.dial()
	defer conn.HangUp()
	previous := harness.Obj{agentID: lookUp(last, "line").(float64) - 1}
	conn.OK("subscribe", harness.Obj{"agent_id": agentID, "types": []string{"LogLine"}, "after_lines": previous})
	conn.Notification()
}

func (p *player) finish(agent string) {
	expect.OK(p.t, p.inputs[agent].Close())
	p.mustAsk("wait", harness.Obj{"agent_id": lookUp(p.saved[agent], "agent_id")})
}

func (p *player) cause(fault string) {
	switch fault {
	case "kill":
		p.endDaemon(syscall.SIGKILL)
	case "shutdown":
		p.endDaemon(syscall.SIGTERM)
	case "cut":
		p.proxy.cut()
	case "stall":
		p.proxy.stall()
	case "tear":
		p.proxy.tear()
	case "no_blocks":
		p.proxy.spoilBlocks()
	default:
		p.t.Fatalf("%q is no fault", fault)
	}
}

func (p *player) endDaemon(signal syscall.Signal) {
	if p.daemon.shared {
		p.t.Fatal(`a scenario that ends its daemon needs the key "daemon"`)
	}
	p.daemon.Signal(signal)
	p.daemon.Wait()
	p.proxy.cut() // another test may get the daemon's port
	p.daemonIsDown = true
}

func (p *player) mend() {
	if p.daemonIsDown {
		p.daemon.Start()
		p.daemonIsDown = false
	}
	p.proxy.mend(p.daemon.URL)
}

// awaitExpiry waits until retention has dropped the daemon's first event.
func (p *player) awaitExpiry() {
	harness.Eventually(p.t, "events have expired", func() bool {
		conn := p.dial()
		defer conn.HangUp()
		conn.OK("subscribe", harness.Obj{"after_seq": 0})
		first := harness.Decode[wire.Event](p.t, conn.Notification().Params)
		return first.Type == wire.EventGap && first.AgentID == ""
	})
}

func (p *player) awaitProxy(what string, times int) {
	before := p.proxy.count()
	harness.Eventually(p.t, "the proxy has seen: "+what, func() bool {
		now := p.proxy.count()
		switch what {
		case "refusal":
			return now.refused-before.refused >= max(times, 1)
		case "probe":
			return now.mostProbes >= times
		case "unsubscribe":
			return now.subscriptions == 0
		}
		p.t.Fatalf("the proxy does not count %q", what)
		return false
	})
}

// settle waits for a span in which the client opens no connection and is sent no event.
// A slow machine can only end that wait too soon, which fails no client.
func (p *player) settle(span time.Duration) {
	harness.Eventually(p.t, "the client is at rest", func() bool {
		before := p.proxy.count()
		time.Sleep(span)
		after := p.proxy.count()
		return after.dials == before.dials && after.messages == before.messages
	})
}
