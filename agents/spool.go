package agents

import (
	"os"
	"path/filepath"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/events/logfile"
)

// releaseBytes is how much of a spool is read before its shim is told that it may drop it.
const releaseBytes = 1 << 20

// A Frame is one message from an agent.
type Frame struct {
	// Line is its last in the spool.
	Line uint64
	// Data is only valid until the function that received it returns.
	Data []byte
	// Fault, in place of Data, completes "the agent cannot go on: …".
	Fault string
}

// A Spool reads the frames that a process has written.
type Spool struct {
	cursor     *logfile.Cursor
	pieces     []byte
	unreleased int
}

func (p *Process) spoolDir() string { return filepath.Join(p.agent.dir(), shim.SpoolDir) }

// Spool returns a reader of the frames after a line.
func (p *Process) Spool(after uint64) *Spool {
	return &Spool{cursor: logfile.NewCursor(p.spoolDir(), after)}
}

// Read passes the frames up to a line to yield, and stops after one for which it returns false.
func (s *Spool) Read(through uint64, yield func(Frame) bool) error {
	return s.cursor.Read(through, func(line *logfile.Line) bool {
		f := Frame{Line: line.Number, Data: line.Text}
		s.unreleased += len(line.Text)
		switch {
		case line.Missing > 0:
			f = Frame{Line: line.Number + line.Missing - 1, Fault: "some of what it said was damaged on the disk"}
		case line.Stream == logfile.Stderr:
			f = Frame{Line: line.Number, Fault: string(line.Text)}
		case line.Partial:
			s.pieces = append(s.pieces, line.Text...)
			return true
		case s.pieces != nil:
			f.Data = append(s.pieces, line.Text...) //nolint:gocritic // the frame takes the pieces over
		}
		s.pieces = nil
		return yield(f)
	})
}

// Release lets the shim drop what s has read. Its effects must be stored.
func (p *Process) Release(s *Spool) {
	if s.unreleased < releaseBytes || s.pieces != nil {
		return
	}
	err := p.do(func(a *Agent) error { return a.tell(shim.Command{Op: shim.OpRelease, Number: s.cursor.After()}) })
	if err == nil {
		s.unreleased = 0
	}
}

// DiscardSpool deletes the spool of a process that has ended.
func (p *Process) DiscardSpool() {
	_ = os.RemoveAll(p.spoolDir()) // or it goes with the next run, or the agent
}
