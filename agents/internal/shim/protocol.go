// Package shim is the small process that stands between the daemon and one attempt
// (one execution of an agent's command), and the daemon's link to it. It is the daemon's own, not a
// public API.
//
// The shim is the program acpd-shim, or else the daemon's binary, executed in a new
// process session. It is the agent's parent and a subreaper, owns its pipes, writes its log,
// carries out pauses and stops, and enforces its limits. It needs nothing from the
// daemon, which may die or be replaced at any moment.
//
// # Protocol
//
// Both sides write one JSON value to a line on a Unix socket in the agent's
// directory. The shim sends its whole [Status], on each new connection and
// after each change. There is no history to replay, so a daemon that has been
// away needs only the latest. The daemon sends a [Command] at a time, and every
// command may be repeated safely. So a [Link] whose connection breaks only has to
// connect again, and repeat the command that was not answered.
//
// The shim's last act is to write its final status as the exit record, into the
// file with which it claimed the attempt. The daemon creates the socket before the
// shim exists, so at any moment exactly one of these holds:
//
//	the socket accepts             a shim is alive
//	the exit record is whole       the attempt has ended, as that says
//	the exit record is not whole   the shim died after it had claimed the attempt
//	there is no exit record        the command was never started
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
// # Gateways
//
// For an agent with providers, the shim has a second child: the gateway. It is no part
// of the tree that is paused, stopped and measured. The shim keeps its listening socket,
// starts it again if it dies, passes on its share of the budget, and ends it after the tree.
// A gateway is the daemon's binary, which the shim keeps open so that an upgrade cannot take it away.
//
// # Sandboxes
//
// For a confined agent, the shim's child is bubblewrap, and the agent's parent is the sandbox's first
// stage, which tells the shim how the main process has ended. Neither is a part of the tree.
//
// # Locks
//
// The lock of the statusStore may be taken under that of the capture or of the gateway.
// A write that waits for room holds no lock between its tries.
//
// # Imports
//
// This package is entered from init, in the daemon's binary before the heavy packages have
// initialised. Go takes packages in the order of their paths once their imports
// are ready, so keep net, log/slog and path/filepath out of what it imports.
// A test in cmd/acpd-shim lists what it may import.
package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/acpd/acpd/agents/internal/gateway/control"
	"github.com/acpd/acpd/agents/internal/proctree"
	"github.com/acpd/acpd/agents/internal/sandbox"
	"github.com/acpd/acpd/config/wire"
)

const (
	version = 1
	// processName keeps shims out of the way of "pkill acpd".
	processName = "agent-shim"
	socketName  = "shim.sock"
	// crashLogName receives the shim's own standard error.
	crashLogName = "shim.err"

	// SpoolDir is the directory of the spool, within the agent's. A line of its
	// stream Stdout is a frame or a piece of one. A line of Stderr says why a frame is missing.
	SpoolDir = "spool"
)

// The descriptors that a shim inherits, after the standard three.
const (
	listenerFD = 3 + iota
	// executableFD is acpd-shim, unless the shim is the daemon's binary.
	executableFD
	// daemonBinaryFD is passed to a shim that has a gateway. The gateway runs from it, since acpd-shim does not contain one.
	daemonBinaryFD
	// gatewayListenerFD is the gateway's listener. It is not passed if a sandbox opens the listener.
	gatewayListenerFD
)

// ErrNewer means that a later release started the shim.
var ErrNewer = errors.New("started by a newer release of acpd")

// A Launch is all that a shim needs to know to run a command.
type Launch struct {
	// Attempt numbers the executions of an agent's command. Each is started at most once.
	Attempt int `json:"run"`
	// Path and Env are bytes, because JSON would alter a string that is not UTF-8.
	Path    []byte   `json:"path"`
	Env     [][]byte `json:"env"`
	Argv    []string `json:"argv"`
	Cwd     string   `json:"cwd"`
	Account *Account `json:"account,omitempty"`
	Input   string   `json:"input,omitempty"`
	// KeepStdinOpen withholds the end of file that otherwise follows Input.
	KeepStdinOpen bool `json:"keep_stdin_open,omitempty"`
	// StopSignal is a name such as "SIGINT". The default is SIGTERM.
	StopSignal string `json:"stop_signal,omitempty"`
	// StopMainFirst keeps StopSignal from the other processes until the main one has exited.
	StopMainFirst bool `json:"stop_main_first,omitempty"`
	// Converse is set for an agent that speaks the Agent Client Protocol. Its standard
	// input and output then carry frames, in place of Input and reports.
	Converse bool `json:"converse,omitempty"`
	// StopTimeout applies when the shim ends the tree of its own accord.
	StopTimeout time.Duration `json:"stop_timeout"`
	Allowance   Allowance     `json:"allowance"`
	LogMaxSize  int64         `json:"log_max_size"`
	// LastLine is the highest line number that the agent has used.
	LastLine uint64 `json:"last_line"`
	// Gateway is set for an agent with providers.
	Gateway *GatewayLaunch `json:"gateway,omitempty"`
	// Sandbox is set for an agent that is confined.
	Sandbox *sandbox.Plan `json:"sandbox,omitempty"`
}

// A GatewayLaunch is all that a shim needs to know to run a gateway.
type GatewayLaunch struct {
	// Listener is passed on as a descriptor. Whoever made it must close it.
	// It is nil if the agent's sandbox has a network of its own, in which the listener is opened.
	Listener *os.File `json:"-"`
	Env      []string `json:"env"`
	// Options are those of [control.Start].
	Options json.RawMessage `json:"options"`
	Share   control.Amount  `json:"share"`
}

// An Account is whom a command runs as.
type Account = sandbox.Account

// An Allowance is what this attempt may use in all. Nil or zero means no limit.
type Allowance struct {
	// Reaching Tokens, ToolCalls or Cost by the attempt's own report pauses the tree.
	Tokens    *int64    `json:"tokens,omitempty"`
	ToolCalls *int64    `json:"tool_calls,omitempty"`
	Cost      *wire.USD `json:"cost_usd,omitempty"`
	// Spent names a budget that metered calls have used up. A held request then pauses the tree.
	Spent wire.Reason `json:"spent,omitempty"`
	// Passing MemoryKB or Runtime ends it.
	MemoryKB int64         `json:"memory_kb,omitempty"`
	Runtime  time.Duration `json:"runtime,omitempty"`
}

// A Status is all that a shim knows of its attempt.
type Status struct {
	Shim      proctree.Process `json:"shim"`
	Main      proctree.Process `json:"main,omitzero"`
	StartedAt time.Time        `json:"started_at,omitzero"`
	// State is running, paused or stopping.
	State  wire.State  `json:"state"`
	Reason wire.Reason `json:"reason,omitempty"`
	// PauseAudit came with the last pause or resume, and StopNote with a stop.
	PauseAudit json.RawMessage `json:"note,omitempty"`
	StopNote   json.RawMessage `json:"stop_note,omitempty"`
	Report     Report          `json:"report,omitzero"`
	// Line is the last line written to the log.
	Line uint64 `json:"line"`
	// Spooled is the last line of the last whole frame in the spool, and
	// StoppedAfter what that was when the stop began, or when a signal killed the main process and left others.
	Spooled      uint64  `json:"spooled,omitempty"`
	StoppedAfter *uint64 `json:"stopped_after,omitempty"`
	// StuckProcess names a process that outlasts SIGKILL.
	StuckProcess string `json:"stuck,omitempty"`
	// WriteError says why the shim cannot write. It holds the output and retries.
	WriteError string        `json:"stalled,omitempty"`
	Gateway    GatewayStatus `json:"gateway,omitzero"`
	// Exit is set once every process has gone.
	Exit *Exit `json:"exit,omitempty"`
}

// A GatewayStatus is where an attempt's gateway stands.
type GatewayStatus struct {
	// Line is the last line of its call log, as of the last call that has ended.
	Line uint64 `json:"line"`
	// Share is the latest that the daemon has set.
	Share control.Amount `json:"share"`
	// Claimed is what the attempt may come to spend in all, but for one call. It is
	// above Share until the gateway obeys a lower one, and while its calls in flight need more.
	Claimed control.Amount `json:"claimed"`
	// Holding says that a request waits.
	Holding bool `json:"holding,omitempty"`
}

// A Report is the sum of what an attempt has said about itself.
type Report struct {
	// Progress and Task are nil until the attempt has named them.
	Progress  *float64 `json:"progress,omitempty"`
	Task      *string  `json:"task,omitempty"`
	Tokens    int64    `json:"tokens,omitempty"`
	ToolCalls int64    `json:"tool_calls,omitempty"`
	Cost      wire.USD `json:"cost_usd,omitempty"`
}

// An Exit is how an attempt ended: with a code, by a signal, or without starting.
type Exit struct {
	Code       *int      `json:"code,omitempty"`
	Signal     string    `json:"signal,omitempty"`
	StartError string    `json:"start_error,omitempty"`
	At         time.Time `json:"at"`
	CPUTimeMS  int64     `json:"cpu_time_ms"`
	// Runtime leaves out the time spent paused.
	Runtime time.Duration `json:"runtime"`
	// Leftovers is how many processes were still alive, and so were ended, when
	// the main process exited by itself. It is 0 after a stop.
	Leftovers int `json:"leftovers,omitempty"`
	// Detail says why the shim killed the processes, if no limit and no caller asked for that.
	Detail string `json:"detail,omitempty"`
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
	// OpFlush ends the FlushDelay of a stop.
	OpFlush Op = "flush"
	// OpAllow sets a new Allowance.
	OpAllow Op = "allow"
	// OpSend writes Frame to the agent, unless its Number has been sent.
	OpSend Op = "send"
	// OpRelease allows the shim to drop the spool up to the line Number.
	OpRelease Op = "release"
	// OpCount sets the counts of a conversing agent, which only the daemon can read.
	OpCount Op = "count"
	// OpShare sets the gateway's Share.
	OpShare Op = "share"
	// OpReleaseCalls allows the gateway to drop its call log up to the line Number.
	OpReleaseCalls Op = "release_calls"
	// OpRefuseHeld has the gateway answer the requests that it holds with an error.
	OpRefuseHeld Op = "refuse_held"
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
	Share     control.Amount  `json:"share,omitzero"`
	// FlushDelay comes with a stop. The shim does not flush its log and exit until this long after
	// it, or until [OpFlush]. That leaves the processors to shims that have yet to signal their trees.
	FlushDelay time.Duration `json:"flush_delay,omitempty"`
}

// A message is what a shim sends, and what it leaves as its exit record.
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
