// Package events is the daemon's one write path, and the subscriptions that
// read from it. It is the daemon's own, not a public API.
//
// # Writing
//
// A [Change] holds records and the events that announce them. One goroutine
// commits whatever changes are waiting in a single transaction. Only then does
// it apply them to memory and publish their events, in one step as seen from
// [Journal.Snapshot]. So no client ever sees an event that a crash could undo.
//
// # Reading
//
// A subscriber is a cursor: a seq in the journal, and a line number for each
// agent. Nothing is queued for it and no publisher waits for it. It is woken,
// and reads on from where it stands, from memory while it keeps up and from
// disk when it does not. It sees:
//
//   - stored events in the order of their seq, each once, or a Gap;
//   - each agent's lines in the order of their numbers, each once, or a Gap;
//   - the lines of a run after the event that began it, and before the event
//     that ended it.
//
// The lines of different agents are in no particular order.
package events
