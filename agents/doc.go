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
// Each agent has a stored record and, during a run, a shim. Two rules make it
// safe for the daemon to die at any moment:
//
//   - What must happen even if the daemon dies is stored first and done second:
//     a start, a stop, a restart. The next daemon finds it in the record.
//   - What has happened to the processes is the shim's to say: a pause, a
//     report, an exit. The record follows the shim's latest status.
//
// Both are carried out by reconcile, which compares the record with the shim.
// Recovery is only the first call of it, and has no logic of its own to go wrong.
//
// An agent's lock is held through each stimulus, its commit included. Readers
// take no lock: records are immutable, and each points to the one that replaced it.
package agents
