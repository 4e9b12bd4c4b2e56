// Package shim is the small process that stands between the daemon and one run
// of one agent, and the daemon's link to it. It is the daemon's own, not a
// public API.
//
// The shim is the daemon's binary, executed again in a new session. It is the
// agent's parent and a subreaper, owns its pipes, writes its log, carries out
// pauses and stops, and enforces its limits. It needs nothing from the daemon,
// which may die or be replaced at any moment.
//
// # Protocol
//
// Both sides write one JSON value to a line on a Unix socket in the agent's
// directory. The shim sends its whole [Status], on each new connection and
// after each change. There is no history to replay, so a daemon that has been
// away needs only the latest. The daemon sends a [Command] at a time, and every
// command may be repeated safely.
//
// The shim's last act is to write its final status as the run's record, into the
// file with which it claimed the run. The daemon creates the socket before the
// shim exists, so at any moment exactly one of these holds:
//
//	the socket accepts      a shim is alive
//	the record is whole     the run has ended, as the record says
//	the record is not       the shim died after it had claimed the run
//	there is no record      the command was never started
//
// Fields and operations may be added within a version; a shim answers an
// operation that it does not know with an error.
//
// # Conversations
//
// For an agent that converses, the shim keeps standard input open, and copies the
// JSON-RPC frames on standard output to a spool: a second log, from which only
// the daemon drops anything. Frames for the agent are numbered, and the shim
// passes on each number once.
//
// This package is entered from init, before the heavy packages have
// initialised. Go takes packages in the order of their paths once their imports
// are ready, so keep net, log/slog and path/filepath out of what it imports.
package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/config/wire"
)

const (
	version = 1
	// processName keeps shims out of the way of "pkill acpd".
	processName = "agent-shim"
	socketName  = "shim.sock"
	// crashLogName receives the shim's own standard error.
	crashLogName = "shim.err"
	listenerFD   = 3

	// SpoolDir is the directory of the spool, within the agent's. A line of its
	// stream Stdout is a frame or a piece of one. A line of Stderr says why a frame is missing.
	SpoolDir = "spool"
)

func recordName(run int) string { return "run-" + strconv.Itoa(run) }

// ErrNewer means that a later release started the shim.
var ErrNewer = errors.New("started by a newer release of acpd")

// A Launch is all that a shim needs to know to run a command.
type Launch struct {
	// Run counts an agent's starts. A run is started at most once.
	Run int `json:"run"`
	// Path and Env are bytes, because JSON would alter a string that is not UTF-8.
	Path    []byte   `json:"path"`
	Env     [][]byte `json:"env"`
	Argv    []string `json:"argv"`
	Cwd     string   `json:"cwd"`
	Account *Account `json:"account,omitempty"`
	Input   string   `json:"input,omitempty"`
	// Converse takes the place of Input, and of reports on standard output.
	Converse bool `json:"converse,omitempty"`
	// StopTimeout applies when the shim ends the tree of its own accord.
	StopTimeout time.Duration `json:"stop_timeout"`
	Allowance   Allowance     `json:"allowance"`
	LogMaxSize  int64         `json:"log_max_size"`
	// LastLine is the highest line number that the agent has used.
	LastLine uint64 `json:"last_line"`
}

// An Account is whom a command runs as.
type Account struct {
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups"`
}

// An Allowance is what this run may use in all. Nil or zero means no limit.
type Allowance struct {
	// Reaching Tokens or ToolCalls pauses the tree.
	Tokens    *int64 `json:"tokens,omitempty"`
	ToolCalls *int64 `json:"tool_calls,omitempty"`
	// Passing MemoryKB or Runtime ends it.
	MemoryKB int64         `json:"memory_kb,omitempty"`
	Runtime  time.Duration `json:"runtime,omitempty"`
}

// A Status is all that a shim knows of its run.
type Status struct {
	Shim      proctree.Process `json:"shim"`
	Main      proctree.Process `json:"main,omitzero"`
	StartedAt time.Time        `json:"started_at,omitzero"`
	// State is running, paused or stopping.
	State  wire.State  `json:"state"`
	Reason wire.Reason `json:"reason,omitempty"`
	// Note came with the last pause or resume, and StopNote with a stop.
	Note     json.RawMessage `json:"note,omitempty"`
	StopNote json.RawMessage `json:"stop_note,omitempty"`
	Report   Report          `json:"report,omitzero"`
	// Line is the last line written to the log.
	Line uint64 `json:"line"`
	// Spooled is the last line of the last whole frame in the spool, and
	// StoppedAfter what that was when the stop began.
	Spooled      uint64  `json:"spooled,omitempty"`
	StoppedAfter *uint64 `json:"stopped_after,omitempty"`
	// Stuck names a process that outlasts SIGKILL.
	Stuck string `json:"stuck,omitempty"`
	// Stalled says why the shim cannot write. It holds the output and retries.
	Stalled string `json:"stalled,omitempty"`
	// Exit is set once every process has gone.
	Exit *Exit `json:"exit,omitempty"`
}

// A Report is the sum of what a run has said about itself.
type Report struct {
	// Progress and Task are nil until the run has named them.
	Progress  *float64 `json:"progress,omitempty"`
	Task      *string  `json:"task,omitempty"`
	Tokens    int64    `json:"tokens,omitempty"`
	ToolCalls int64    `json:"tool_calls,omitempty"`
}

// An Exit is how a run ended: with a code, by a signal, or without starting.
type Exit struct {
	Code       *int      `json:"code,omitempty"`
	Signal     string    `json:"signal,omitempty"`
	StartError string    `json:"start_error,omitempty"`
	At         time.Time `json:"at"`
	CPUTimeMS  int64     `json:"cpu_time_ms"`
	// Runtime leaves out the time spent paused.
	Runtime time.Duration `json:"runtime"`
}

// Op is an operation of a shim.
type Op string

// The operations.
const (
	// OpPause returns once every process is frozen.
	OpPause Op = "pause"
	// OpResume thaws the tree under a new Allowance.
	OpResume Op = "resume"
	// OpStop begins to end the tree. Of several, the earliest deadline stands.
	OpStop Op = "stop"
	// OpAllow sets a new Allowance.
	OpAllow Op = "allow"
	// OpSend writes Frame to the agent, unless its Number has been sent.
	OpSend Op = "send"
	// OpRelease lets go of the spool up to the line Number.
	OpRelease Op = "release"
	// OpCount sets the counts of a conversing agent, which only the daemon can read.
	OpCount Op = "count"
)

// A Command is a request to a shim.
type Command struct {
	ID uint64 `json:"id"`
	Op Op     `json:"op"`
	// Note is handed back in the status that the command leads to, so that a
	// daemon that died before it could record the change still learns who asked.
	Note      json.RawMessage `json:"note,omitempty"`
	Reason    wire.Reason     `json:"reason,omitempty"`
	Timeout   time.Duration   `json:"timeout,omitempty"`
	Allowance Allowance       `json:"allowance,omitzero"`
	Number    uint64          `json:"number,omitempty"`
	Frame     json.RawMessage `json:"frame,omitempty"`
	Report    Report          `json:"report,omitzero"`
}

// A message is what a shim sends, and what it leaves as its record.
type message struct {
	Version int `json:"version"`
	// Done is the last command carried out on this connection, and Error its failure.
	Done   uint64      `json:"done,omitempty"`
	Error  *wire.Error `json:"error,omitempty"`
	Status Status      `json:"status"`
}

func parseMessage(data []byte) (message, error) {
	var m message
	err := json.Unmarshal(data, &m) // reads the version even if other fields have changed type
	switch {
	case m.Version > version:
		return message{}, fmt.Errorf("its shim speaks protocol %d: %w", m.Version, ErrNewer)
	case err != nil:
		return message{}, fmt.Errorf("bad message from the shim: %w", err)
	case m.Version < 1:
		return message{}, errors.New("bad message from the shim: it has no version")
	}
	return m, nil
}
