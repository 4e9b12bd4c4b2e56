package fakeagent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const messageChunk = "agent_message_chunk"

// options lists the "always" and "never" options first, as some real agents do.
var options = []obj{
	{"optionId": "always", "name": "Always", "kind": "allow_always"},
	{"optionId": "never", "name": "Never", "kind": "reject_always"},
	{"optionId": "no", "name": "No", "kind": "reject_once"},
	{"optionId": "once", "name": "Yes", "kind": "allow_once"},
}

// A task is the work on one request.
type task struct {
	*process
	id       json.RawMessage
	session  string
	ctx      context.Context
	cancel   context.CancelFunc
	usage    atomic.Int64
	answered atomic.Bool
}

func (t *task) run(script string) {
	for line := range strings.Lines(script) {
		if t.ctx.Err() == nil {
			t.step(strings.TrimSuffix(line, "\n"))
		}
	}
}

func (t *task) step(line string) {
	verb, text, _ := strings.Cut(line, " ")
	first, rest, _ := strings.Cut(text, " ")
	switch verb {
	case "":
	case "say":
		t.say(text)
	case "think":
		t.write(t.chunk("agent_thought_chunk", text))
	case "count":
		t.repeat(number(first), rest, func(i int) string { return strconv.Itoa(i) + " " })
	case "stamp":
		t.repeat(number(first), rest, func(int) string { return strconv.FormatInt(time.Now().UnixNano(), 10) })
	case "fill":
		t.write(strings.Replace(t.chunk(messageChunk, "?"), "?", strings.Repeat(cmp.Or(rest, "x"), number(first)+1-len(t.chunk(messageChunk, "?"))), 1))
	case "history":
		t.say(strconv.Itoa(len(t.history()) - 1))
	case "tool":
		t.announce(first, rest)
	case "large":
		kind, size, _ := strings.Cut(rest, " ")
		t.update(obj{"sessionUpdate": "tool_call", "toolCallId": first, "kind": kind, "rawInput": strings.Repeat("x", number(size))})
	case "done":
		t.finish(first, "completed", cmp.Or(strings.Repeat("x", number(rest)), "ok"))
	case "ask":
		t.ask(strings.Fields(text))
	case "permit":
		request := decode[obj]([]byte(text))
		if request["sessionId"] == nil {
			request["sessionId"] = t.session
		}
		t.say("[" + (<-t.request("session/request_permission", request)).option() + "]")
	case "call":
		t.say(fmt.Sprintf("[%d]", decode[struct{ Code int }]((<-t.request(text, obj{"sessionId": t.session})).Error).Code))
	case "spawn":
		cmd := exec.Command("sh", "-c", text)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		must(cmd.Start())
		go cmd.Wait() //nolint:errcheck // only so that it leaves no zombie
	case "relay":
		t.relay(text)
	case "plan":
		t.plan(number(first), number(rest))
	case "spend":
		t.update(obj{"sessionUpdate": messageChunk, "content": obj{"type": "text", "text": ""}, "_meta": obj{"usage": usage(int64(number(first)))}})
	case "usage":
		t.usage.Store(int64(number(first)))
	case "update":
		t.update(json.RawMessage(text))
	case "raw":
		t.write(strings.ReplaceAll(text, "$SESSION", t.session))
	case "log":
		fmt.Fprintln(os.Stderr, text)
	case "noise":
		fmt.Fprint(os.Stderr, strings.Repeat(strings.Repeat("~", 63)+"\n", number(first)/64))
	case "mark":
		must(os.WriteFile(t.path("mark", text), nil, 0o600))
	case "wait":
		for !exists(t.path("gate", text)) && t.ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	case "hang":
		time.Sleep(time.Hour)
	case "end":
		t.end(cmp.Or(text, "end_turn"))
	case "fail":
		t.answer("error", obj{"code": number(first), "message": rest})
	case "exit":
		os.Exit(number(first))
	default:
		t.say(line)
	}
}

func number(text string) int {
	n, err := strconv.Atoi(cmp.Or(text, "0"))
	must(err)
	return n
}

func (t *task) notification(update []byte) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%q,"update":%s}}`, t.session, update)
}

func (t *task) chunk(kind, text string) string {
	return t.notification(fmt.Appendf(nil, `{"sessionUpdate":%q,"content":{"type":"text","text":%s}}`, kind, encode(text)))
}

func (t *task) update(update any) { t.write(t.notification(encode(update))) }

func (t *task) say(text string) { t.write(t.chunk(messageChunk, text)) }

func (t *task) repeat(n int, pause string, text func(int) string) {
	interval, err := time.ParseDuration(cmp.Or(pause, "0s"))
	must(err)
	var burst []string
	for i := 1; i <= n && t.ctx.Err() == nil; i++ {
		if pause == "" {
			burst = append(burst, t.chunk(messageChunk, text(i)))
			continue
		}
		t.say(text(i))
		time.Sleep(interval)
	}
	if burst != nil {
		t.write(burst...)
	}
}

func (t *task) announce(id, kind string) {
	t.update(obj{"sessionUpdate": "tool_call", "toolCallId": id, "title": "Use " + id, "kind": kind, "status": "pending", "rawInput": obj{"arg": id}})
}

func (t *task) finish(id, status, result string) {
	t.update(obj{"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "rawOutput": result})
}

// ask names each call only by its id, and waits for the answers even if it is
// cancelled. A call that is cancelled it reports as completed. Real agents do all three.
func (t *task) ask(calls []string) {
	var responses []<-chan Frame
	for call := range slices.Chunk(calls, 2) {
		t.announce(call[0], call[1])
		responses = append(responses, t.request("session/request_permission", obj{"sessionId": t.session, "toolCall": obj{"toolCallId": call[0]}, "options": options}))
	}
	for i, response := range responses {
		id := calls[2*i]
		option := (<-response).option()
		if option == "no" || option == "never" {
			t.finish(id, "failed", "refused")
		} else {
			t.finish(id, "completed", "ok")
		}
		t.say("[" + id + " " + option + "]")
	}
}

func (t *task) plan(done, total int) {
	entries := make([]obj, total)
	for i := range entries {
		status := [...]string{"completed", "in_progress", "pending"}[cmp.Compare(i, done)+1]
		entries[i] = obj{"content": fmt.Sprint("step ", i+1), "priority": "medium", "status": status}
	}
	t.update(obj{"sessionUpdate": "plan", "entries": entries})
}

func usage(tokens int64) obj {
	return obj{"inputTokens": tokens / 2, "outputTokens": tokens - tokens/2, "totalTokens": tokens}
}

func (t *task) end(reason string) {
	result := obj{"stopReason": reason}
	if tokens := t.usage.Load(); tokens > 0 {
		result["usage"] = usage(tokens)
	}
	t.answer("result", result)
}

// answer responds to the request, unless that has been done.
func (t *task) answer(member string, value obj) {
	if !t.answered.Swap(true) {
		t.write(string(encode(obj{"jsonrpc": "2.0", "id": t.id, member: value})))
	}
}
