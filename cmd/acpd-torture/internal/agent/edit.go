//go:build linux

package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/ledger"
)

// RoleEdit is the agent that works in a checkout.
var RoleEdit = role("editing-agent", edit)

// A Task is a prompt for that agent, as JSON. It makes the Edits in its working directory, with a Rest after each.
type Task struct {
	Turn  string
	Edits []ledger.Edit
	Rest  time.Duration
}

// edit serves the daemon, one request at a time. It returns only if it cannot understand it.
func edit(ledgers, _ string) error {
	l, err := begin(ledgers, false)
	for input := json.NewDecoder(os.Stdin); err == nil; {
		var m api.Message
		if input.Decode(&m) != nil {
			linger() // its shim has gone
		}
		switch m.Method {
		case "initialize":
			send(api.Reply(m.ID, api.Handshake{ProtocolVersion: 1}))
		case "session/new":
			send(api.Reply(m.ID, api.SessionParams{SessionID: fmt.Sprint(l.Attempt)}))
		case "session/prompt":
			err = l.carryOutTask(m)
		default:
			err = fmt.Errorf("unexpected method %q", m.Method)
		}
	}
	return err
}

// carryOutTask flushes nothing, and neither do real agents.
func (l *attempt) carryOutTask(prompt api.Message) error {
	var p api.SessionParams
	if err := json.Unmarshal(prompt.Params, &p); err != nil {
		return err
	}
	var task Task
	if err := json.Unmarshal([]byte(p.Prompt[len(p.Prompt)-1].Text), &task); err != nil {
		return err
	}
	found := ledger.Files{}
	untilTheDiskAllows(func() error { return readCheckout(found) })
	l.Note(ledger.Entry{Kind: ledger.Found, Key: task.Turn, Text: string(api.Encode(found))})
	for i, e := range task.Edits {
		l.Note(ledger.Entry{Kind: ledger.Editing, Key: task.Turn, N: uint64(i + 1)})
		untilTheDiskAllows(func() error { return applyEdit(e) })
		l.Note(ledger.Entry{Kind: ledger.Edited, Key: task.Turn, N: uint64(i + 1)})
		time.Sleep(task.Rest)
	}
	send(api.Reply(prompt.ID, api.TurnEnd{StopReason: "end_turn"}))
	return nil
}

func untilTheDiskAllows(try func() error) {
	for try() != nil {
		time.Sleep(50 * time.Millisecond)
	}
}

func applyEdit(e ledger.Edit) error {
	if e.Text == "" {
		return os.RemoveAll(e.Path)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(e.Path), 0o777), os.WriteFile(e.Path, []byte(e.Text+"\n"), 0o666))
}

func readCheckout(into ledger.Files) error {
	return filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		into[path] = strings.TrimSuffix(string(text), "\n")
		return err
	})
}
