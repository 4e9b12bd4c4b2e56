// Package turns is the one service behind every way to converse with an agent:
// sessions, their runs, and the approvals that those wait for. It is the
// daemon's own, not a public API.
//
// A run is the record of one prompt and all that came of it. Its turn is the part
// of its life in which the agent has the prompt and has not answered it. A
// conversation is the daemon's side of one process, and serves many sessions.
//
// # A prompt's way
//
// [Service.Prompt] finds the conversation for the prompt, or has the [Starter]
// start a process (recipient.go). It stores the run as queued, and returns. From
// there the conversation's own goroutine takes steps (step.go). A step takes in
// the agent's frames (receive.go), queues whatever is due (due.go),
// stores the result (commit.go), and only then sends (outbox.go).
//
// # How a turn survives the daemon
//
// The process's shim copies what the agent says to a spool, and numbers it. Each
// step commits in one transaction the effects of the frames that it has read, its
// new position in the spool, and the frames that it must send to the agent. Only
// then does it send those, each with a number by which the shim drops a repeat.
// The next daemon loads that commit and carries on, so every frame takes effect
// once, in each direction.
//
// A commit that fails is handled the same way: the state in memory is thrown away
// and loaded again. There is no second path for undoing things.
//
// # Reading
//
// A run is a small record and a log of its events, which only grows. Its chunks
// are in blocks (chunks.go), each with its text in one piece, so the reply is read by
// joining those. Its tool calls and approvals are worked out from the other events.
// A chunk costs the same to store however long the run, and none stays in memory.
//
// # Locks
//
// Locks are taken in this order: a recipient's, a conversation's, the agent's (inside
// the methods of its process), and last the service's. A conversation's lock covers
// a change and its commit, and the reading of the daemon's own files for it. For the call log, that
// includes the wait until the entries that were read are on the disk. Nothing waits under
// a lock for the shim's answer, a start, an exit, a permit, a caller, the agent or the agent's files.
//
// Work in a session's folder, such as running git, can take minutes. It is queued for that folder's
// goroutine (workqueue.go), and a caller can give up until its work has begun.
package turns
