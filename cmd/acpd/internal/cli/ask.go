package cli

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/acpd/acpd/config/wire"
)

const question = "Allow it? [y]es, [n]o, or no but [c]ontinue: "

// ask puts an approval to the user, and returns once it is decided, here or
// anywhere else. Until then the run's events wait in the backlog, so that the
// agent cannot push the question off the screen or write one of its own.
func (f *follower) ask(ctx context.Context, approval *wire.Approval) error {
	decided := make(chan error, 1)
	go func() { decided <- f.readUntilDecided(ctx, approval) }()

	// What was typed before the question was not an answer to it.
	f.keyboard.discardTypeahead()
	for {
		f.printer.ask(question)
		var typed keystrokes
		select {
		case err := <-decided:
			return err
		case typed = <-f.keyboard.read():
			f.keyboard.received()
		}
		if typed.err != nil {
			f.keyboard = nil
			f.printer.note("waiting for a decision from elsewhere")
			return <-decided
		}
		f.printer.answered()
		p, ok := parseAnswer(typed.line)
		if !ok {
			continue
		}
		p.ApprovalID = approval.ApprovalID
		_, err := f.client.Decide(ctx, p)
		switch code := wire.CodeOf(err); {
		case err == nil || ctx.Err() != nil:
			return <-decided
		case code == wire.CodeConflict:
			f.printer.note("%v", err)
			return <-decided
		case code == wire.CodeForbidden:
			f.keyboard = nil
			f.printer.note("%v; waiting for a decision from elsewhere", err)
			return <-decided
		}
		f.printer.note("%v", err)
	}
}

func (f *follower) readUntilDecided(ctx context.Context, approval *wire.Approval) error {
	for {
		e, err := f.events.Next(ctx)
		if err != nil {
			return err
		}
		f.backlog = append(f.backlog, e)
		if decides(&e, approval) || e.Type == wire.EventGap {
			return nil
		}
	}
}

// parseAnswer has no default, so that a stray Enter decides nothing.
func parseAnswer(line string) (p wire.DecideParams, ok bool) {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return wire.DecideParams{Approved: new(true)}, true
	case "n", "no":
		return wire.DecideParams{Approved: new(false)}, true
	case "c", "continue":
		return wire.DecideParams{Approved: new(false), Continue: true}, true
	}
	return p, false
}

// A keyboard reads lines from a terminal, and only when asked for one: a job in
// the background is stopped if it reads.
type keyboard struct {
	terminal *os.File
	lines    *bufio.Reader
	// reading is where the read in progress will deliver, or nil.
	reading chan keystrokes
}

type keystrokes struct {
	line string
	err  error
}

// keyboard returns nil unless there is a person who can see a question and answer it.
func (a *app) keyboard() *keyboard {
	terminal, ok := a.Stdin.(*os.File)
	if !ok || !isTerminal(terminal) || !isTerminal(a.Stderr) {
		return nil
	}
	return &keyboard{terminal: terminal, lines: bufio.NewReader(terminal)}
}

// read returns where the next line will come. A read of a terminal cannot be
// interrupted, so one that a decision elsewhere has overtaken serves the next
// question, or ends with the process.
func (k *keyboard) read() <-chan keystrokes {
	if k.reading == nil {
		reading := make(chan keystrokes, 1)
		k.reading = reading
		go func() {
			line, err := k.lines.ReadString('\n')
			reading <- keystrokes{line, err}
		}()
	}
	return k.reading
}

func (k *keyboard) received() { k.reading = nil }

func (k *keyboard) discardTypeahead() {
	_ = flushInput(k.terminal) // a terminal that refuses this fails the read too
	select {
	case <-k.reading:
		k.received()
	default:
	}
}
