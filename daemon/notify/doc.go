// Package notify tells webhooks, chats and phones of approvals, of work that has ended and of budgets.
// It is the daemon's own, not a public API.
//
// A notifier is a stored cursor on the journal. One goroutine scans the journal from there, turns the
// events that matter into messages (describe.go) and queues them in memory. Another delivers them in
// order (deliver.go), and stores the cursor after each. So a crash repeats at most the message that was
// on its way, and any that had overtaken a refused one. A repeat has the same id.
//
// # Locks and goroutines
//
// The only lock is queue.mu, which is never held during a wait. Start, Reload and Close need none, since one
// goroutine calls them. They cancel a notifier before they wait for it, so they never wait for a receiver.
//
// [Service.Start] and [Service.Reload] start each notifier's two goroutines. Reload waits for those of the
// notifiers that it changes or removes, and [Service.Close] for all.
package notify
