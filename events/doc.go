// Package events is the daemon's one write path, and the subscriptions that
// read from it. It is the daemon's own, not a public API.
//
// # Writing
//
// A [Change] holds records and the events that announce them. One goroutine
// commits whatever changes are waiting in a single transaction. Only then does
// it apply them to memory and publish their events, in one step as seen from
// [Journal.BetweenChanges]. So no client ever sees an event that a crash could undo.
//
// The events of a run are also kept in that run's log (runlog.go), since either may outlive the
// other. A chunk is only there, in a block, and the journal refers to it (packer.go).
//
// # Reading
//
// A subscriber is a cursor: a seq in the journal, and a line number for each
// agent. Nothing is queued for it and no publisher waits for it. It is woken,
// and continues from its position, from memory while it keeps up and from
// disk when it does not. It sees:
//
//   - stored events in the order of their seq, each once, or a Gap;
//   - each agent's lines in the order of their numbers, each once, or a Gap;
//   - the lines of an attempt after the event that began it, and before the
//     event that ended it.
//
// The lines of different agents are in no particular order.
//
// # Locks and goroutines
//
// Journal.mu is taken first. Subscription.mu and lineCache.mu may be taken while it is held, and no
// lock is taken while either of those is. A change's Stored and Apply, and the function given to
// [Journal.BetweenChanges], run under Journal.mu, so any lock that they take comes after it. No lock is held
// while the disk or a subscriber is waited for.
//
// The writer is the package's only goroutine. [Open] starts it and [Journal.Close] waits for it. A
// subscription runs on the goroutine that calls [Subscription.Run], and a scan on the one that calls [Journal.Scan].
package events
