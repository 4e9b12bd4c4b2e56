// Package agents is the registry of agents and their state machine. It is the
// daemon's own, not a public API.
//
//	          ┌───────────── backoff ◄──────────┐ the restart policy
//	          ▼                                 │
//	──► starting ──► running ◄──► paused ───────┤
//	          ▲         │           │           ▼
//	          └──── stopping ◄──────┘     completed, failed
//	   a restart        │
//	                    ▼
//	                 stopped
//
// An attempt is one execution of an agent's command. Each agent has a stored
// record and, during an attempt, a shim. Two rules make it safe for the daemon to
// die at any moment:
//
//   - What must happen even if the daemon dies is stored first and done second:
//     a start, a stop, a restart. The next daemon finds it in the record.
//   - What has happened to the processes is the shim's to say: a pause, a
//     report, an exit. The record follows the shim's latest status.
//
// Both are carried out by reconcile, which compares the record with the shim.
// Recovery is only the first call of it, and has no logic of its own to go wrong.
//
// # A start's way
//
//  1. [Registry.Start] makes a record, and beginAttempt commits it as starting (start.go).
//  2. In the background, startShim has package launch turn the spec into a launch,
//     and spawns the shim, which executes the command (startshim.go).
//  3. listenToShim receives the shim's status, and wakes watchShim (shimconn.go).
//  4. That calls reconcile, whose recordRunning commits the record as running (reconcile.go).
//  5. Each commit publishes a revision (commit.go). Start has been waiting in
//     awaitStartResult for one that is not starting, and returns.
//
// When the shim has gone, recordExit stores how the attempt ended (exit.go), and
// afterExit applies the restart policy (backoff.go).
//
// # Locks
//
// Locks are taken in this order: a recipient's and a conversation's (both in package
// turns), an agent's, the journal's, and last the index's or the budgets'. The
// lock of the shares is taken inside an agent's, and outside the budgets'. The locks
// of a shim's link, the stop wave and the turn service are also taken inside an agent's. Nobody
// holds the locks of two agents. Readers take no agent's lock, but load its latest revision.
//
// An agent's lock covers the commit of its record, and the queueing of commands for its
// shim, so that those are in one order. All waiting is done without it: for the shim's
// answer, timers, files, processes, launch slots and other agents.
// Where callers must not overtake such work, the agent is
// starting or busy meanwhile (busy.go), and they wait for a revision that is neither.
// One system call on a file remains under the lock: a restart whose spec has a
// relative path asks for the daemon's working directory.
package agents
