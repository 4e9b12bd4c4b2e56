//go:build linux

package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/model"
)

// crashCode is the exit code of an agent that a script tells to crash.
const crashCode = 9

// A Script is a prompt, as JSON. The agent says Chunks numbered pieces, and as
// many again after asking about each of the Tools.
type Script struct {
	Turn   string
	Chunks int
	Rest   time.Duration
	Tools  []string
	// Calls are made to a model before anything is said.
	Calls []model.Order `json:",omitempty"`
	// Crash exits in place of ending the turn.
	Crash bool
}

// An acpAgent speaks the Agent Client Protocol on its standard input and output.
type acpAgent struct {
	*attempt
	sessions int
	cancels  map[string]context.CancelFunc // of each session's latest turn
	// answered holds a channel for each tool that has been asked about.
	answered sync.Map
}

// Converse serves the daemon. It returns only if it cannot understand it.
func Converse(ledgers, _ string) error {
	l, err := begin(ledgers, false)
	if err == nil {
		err = l.fork()
	}
	c := &acpAgent{attempt: l, cancels: map[string]context.CancelFunc{}}
	for input := json.NewDecoder(os.Stdin); err == nil; {
		var m api.Message
		if input.Decode(&m) != nil {
			linger() // its shim has gone
		}
		if m.Method == "" {
			err = c.hearAnswer(m)
		} else {
			err = c.serve(m)
		}
	}
	return err
}

func frame(m api.Message) string { return string(api.Encode(m)) + "\n" }

func send(m api.Message) {
	if _, err := os.Stdout.WriteString(frame(m)); err != nil {
		linger()
	}
}

func (c *acpAgent) serve(m api.Message) error {
	var p api.SessionParams
	if err := json.Unmarshal(m.Params, &p); err != nil {
		return err
	}
	switch m.Method {
	case "initialize":
		send(api.Reply(m.ID, api.Handshake{ProtocolVersion: 1}))
	case "session/new":
		c.sessions++
		send(api.Reply(m.ID, api.SessionParams{SessionID: fmt.Sprint(c.Attempt, "-", c.sessions)}))
	case "session/cancel":
		c.cancels[p.SessionID]()
	case "session/prompt":
		var script Script
		if err := json.Unmarshal([]byte(p.Prompt[0].Text), &script); err != nil {
			return err
		}
		c.Note(ledger.Entry{Kind: ledger.Prompted, Key: script.Turn})
		ctx, cancel := context.WithCancel(context.Background())
		c.cancels[p.SessionID] = cancel
		go func() {
			reason := c.play(ctx, p.SessionID, script)
			send(api.Reply(m.ID, api.TurnEnd{StopReason: reason}))
			c.Note(ledger.Entry{Kind: ledger.Replied, Key: script.Turn, Text: reason})
		}()
	default:
		return fmt.Errorf("unexpected method %q", m.Method)
	}
	return nil
}

// hearAnswer notes every answer, so that a repeated one shows. A request's id is its tool's.
func (c *acpAgent) hearAnswer(m api.Message) error {
	var tool string
	var answer api.Permission
	if err := cmp.Or(json.Unmarshal(m.ID, &tool), m.Outcome(&answer)); err != nil {
		return err
	}
	c.Note(ledger.Entry{Kind: ledger.Answered, Key: tool, Text: answer.Outcome.OptionID})
	if waiting, ok := c.answered.LoadAndDelete(tool); ok {
		close(waiting.(chan struct{}))
	}
	return nil
}

// play carries out a script, and returns the stop reason.
func (c *acpAgent) play(ctx context.Context, session string, s Script) string {
	update := func(u api.Update) api.Message {
		return api.Request(nil, "session/update", api.SessionParams{SessionID: session, Update: u})
	}
	c.print(ledger.Stderr, 2)
	c.callModel(s.Calls)
	var said uint64
	for part := 0; ctx.Err() == nil; part++ {
		for range s.Chunks {
			said++
			c.write(os.Stdout, s.Turn, said, frame(update(api.Update{Kind: api.Chunk, Content: api.Text(ledger.Chunk(s.Turn, said))[0]})))
			time.Sleep(s.Rest)
		}
		if part == len(s.Tools) {
			if s.Crash {
				c.exit(crashCode)
			}
			return "end_turn"
		}
		tool := s.Tools[part]
		send(update(api.Update{Kind: "tool_call", ToolCallID: tool, Title: tool, Status: "pending"}))
		c.ask(session, tool)
		send(update(api.Update{Kind: "tool_call_update", ToolCallID: tool, Status: "completed"}))
	}
	return "cancelled"
}

// ask waits for the answer, which the protocol owes it even in a cancelled turn.
func (c *acpAgent) ask(session, tool string) {
	answered := make(chan struct{})
	c.answered.Store(tool, answered)
	send(api.Request(api.Encode(tool), "session/request_permission", api.SessionParams{
		SessionID: session, ToolCall: api.ToolCall{ToolCallID: tool, Kind: "edit"},
		Options: []api.Choice{{OptionID: api.Allow, Name: "Yes", Kind: "allow_once"}, {OptionID: api.Reject, Name: "No", Kind: "reject_once"}},
	}))
	<-answered
}
