// Package turns is the one service behind every way to converse with an agent:
// sessions, their runs, and the approvals that those wait for. It is the
// daemon's own, not a public API.
//
// # How a turn survives the daemon
//
// A conversation is the daemon's side of one process that speaks the Agent
// Client Protocol. The process's shim spools what it says, and numbers it.
//
// Each step of a conversation reads some frames, and commits in one transaction
// their effects, its new position in the spool, and the frames that it owes the
// agent. Only then does it send those, each with a number by which the shim
// drops a repeat. The next daemon loads that commit and carries on, so every
// frame takes effect once, in each direction.
//
// A commit that fails is handled the same way: memory is thrown away and loaded
// again. There is no second path for undoing things.
//
// # Reading
//
// A run is a small record and a log of its events, which only grows. Its text,
// tool calls and approvals are folded from that log when someone asks, so a
// chunk costs the same to store however long the run, and none stays in memory.
package turns
