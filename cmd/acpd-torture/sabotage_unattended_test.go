//go:build linux

package main

import "github.com/acpd/acpd/cmd/acpd-torture/internal/check"

// manyPowerCuts are the flags for a break that only a power cut shows.
var manyPowerCuts = []string{"-duration", "10s", "-power-cuts", "10"}

var unattendedSabotages = map[string]sabotage{
	"a run's diff begins at the base": {
		file:   "agents/turns/snapshots.go",
		sound:  "From: last.To, To: last.To}",
		broken: "To: last.To}",
		only:   "workspaces",
		kind:   check.Lost, about: "left the files .* and its diff",
	},
	"a run's diff is that of the latest run": {
		file:   "agents/turns/review.go",
		sound:  "get[snapshot](s, store.Snapshots, runID)",
		broken: "get[snapshot](s, store.Snapshots, session.ID)",
		only:   "workspaces",
		kind:   check.Lost, about: "the diff of the turn .* was",
	},
	"a new checkout is not flushed": {
		file:   "agents/internal/workspace/ensure.go",
		sound:  "flushFolder(ctx, checkout)",
		broken: "ctx.Err()",
		only:   "workspaces", flags: manyPowerCuts,
		kind: check.Lost, about: `untouched.txt":""`,
	},
	"a snapshot leaves the checkout unflushed": {
		file:   "agents/internal/workspace/snapshot.go",
		sound:  "slices.Concat(update.read, update.remove)",
		broken: "slices.Concat(update.remove)",
		only:   "workspaces", flags: manyPowerCuts,
		kind: check.Lost, about: "(found|had) the files",
	},
	"a snapshot's objects are not flushed": {
		file:   "agents/internal/workspace/git.go",
		sound:  "core.fsync=objects,pack-metadata,reference",
		broken: "core.fsync=none",
		only:   "workspaces", flags: manyPowerCuts,
		kind: check.Refused, about: "session.diff",
	},
	"a session waits for ever after its first snapshot": {
		file:   "agents/turns/snapshots.go",
		sound:  "return err != nil || last.Of != s.Checkout.Due",
		broken: `return err != nil || last.Of != s.Checkout.Due || last.Of != ""`,
		only:   "workspaces",
		kind:   check.Stalled, about: "run.wait",
	},
	"a keep does not move its branch": {
		file:   "agents/internal/workspace/keep.go",
		sound:  "b.move(ctx, tip, next.ID)",
		broken: "ctx.Err()",
		only:   "workspaces",
		kind:   check.Lost, about: "is not on the branch",
	},
	"a keep commits the files of the base": {
		file:   "agents/internal/workspace/keep.go",
		sound:  `"-p", parent, k.Tree)`,
		broken: `"-p", parent, parent+"^{tree}")`,
		only:   "workspaces",
		kind:   check.Lost, about: "its kept commit",
	},
	"a removed session's folder stays": {
		file:   "agents/turns/sweep.go",
		sound:  "workspace.Remove(folder)",
		broken: "ctx.Err()",
		only:   "workspaces",
		kind:   check.LeftRunning, about: "outlived its session",
	},
	"a delivery's id is forgotten": {
		file:   "daemon/jobs/records.go",
		sound:  "return max(s.options.Retention, minDeliveryLifetime)",
		broken: "return 0",
		only:   "jobs",
		kind:   check.RunTwice, about: "delivery-.* started both",
	},
	"a firing begins its work twice": {
		file:   "daemon/jobs/firing.go",
		sound:  "began, err := s.begin(in)",
		broken: `twin := *in; twin.RetryKey += "2"; s.begin(&twin); began, err := s.begin(in)`,
		only:   "jobs",
		kind:   check.Invented, about: "without a firing",
	},
	"only the firings of deliveries are stored": {
		file:   "daemon/jobs/records.go",
		sound:  "[]*events.Event{fired}",
		broken: "[]*events.Event{fired}[:min(len(r.Delivery), 1)]",
		only:   "jobs",
		kind:   check.Lost, about: "was answered with the firing",
	},
	"a job's runs overlap": {
		file:   "daemon/jobs/overlap.go",
		sound:  "!s.worker.isGoing(last)",
		broken: "true",
		only:   "jobs",
		kind:   check.RunTwice, about: "was unfinished",
	},
	"every missed time is made up": {
		file:   "daemon/jobs/schedule.go",
		sound:  "if due.Before(f.watchingSince) {",
		broken: "if false {",
		only:   "jobs",
		kind:   check.Invented, about: "should leave no record",
	},
	"no missed time is made up": {
		file:   "daemon/jobs/schedule.go",
		sound:  "if j.SkipMissed {",
		broken: "if true {",
		// Another fault may excuse any one outage, so this run has several, and few kills.
		only: "jobs", flags: []string{"-duration", "20s", "-kills", "8"},
		kind: check.Lost, about: "the latest was not made up",
	},
	"a notification that fails is dropped": {
		file:   "daemon/notify/deliver.go",
		sound:  "failure := n.send(ctx, m.Notification)",
		broken: "failure := n.send(ctx, m.Notification); failure = nil",
		only:   "notifications",
		kind:   check.Lost, about: "never delivered",
	},
	"a notification overtakes one that has failed": {
		file:   "daemon/notify/deliver.go",
		sound:  "first.failures[failure.Kind]++",
		broken: "sleep(ctx, 400*time.Millisecond, nil); n.probe(ctx)",
		only:   "notifications",
		kind:   check.Reordered, about: "was taken",
	},
	"notifications are sent twice": {
		file:   "daemon/notify/deliver.go",
		sound:  "failure := n.sender.Send(ctx, m)",
		broken: "n.sender.Send(ctx, m); failure := n.sender.Send(ctx, m)",
		only:   "notifications",
		kind:   check.Repeated, about: "the daemon had not died",
	},
	"a notifier's place is not stored": {
		file:   "daemon/notify/cursor.go",
		sound:  "if c.Seq == c.stored {",
		broken: "if true {",
		// In a shorter run the disk has always failed lately, which excuses any repeat.
		only: "notifications", flags: []string{"-duration", "30s", "-kills", "60"},
		kind: check.Repeated, about: "went back to event",
	},
	"each try has an id of its own": {
		file:   "daemon/notify/deliver.go",
		sound:  "failure := n.sender.Send(ctx, m)",
		broken: `m.ID += time.Now().Format("05.000"); failure := n.sender.Send(ctx, m)`,
		only:   "notifications",
		kind:   check.Repeated, about: "with the ids",
	},
	"a signature leaves out a byte": {
		file:   "daemon/notify/internal/send/webhook.go",
		sound:  "signer.Sign(id, now, body)",
		broken: "signer.Sign(id, now, body[1:])",
		only:   "notifications",
		kind:   check.Invented, about: "without a valid signature",
	},
	"a notification names an event that is not stored": {
		file:   "daemon/notify/describe.go",
		sound:  "Seq: e.Seq, Principal:",
		broken: "Seq: e.Seq + 1<<40, Principal:",
		only:   "notifications",
		kind:   check.Invented, about: "no stored event gives that",
	},
}
