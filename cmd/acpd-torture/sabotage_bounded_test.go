//go:build linux

package main

import "github.com/acpd/acpd/cmd/acpd-torture/internal/check"

const judgeAgentForExpiry = "if ctx.Err() != nil || !expired(a.latest.Load().record) {"

// timeForACrowd lets loud agents, which come late in a run, print and be looked at.
var timeForACrowd = []string{"-duration", "12s"}

var boundedSabotages = map[string]sabotage{
	"agents expire after a tenth of the retention": {
		file:   "daemon/retention.go",
		sound:  "d.registry.Expire(ctx, cutoff),",
		broken: "d.registry.Expire(ctx, time.Now().Add(-d.config.Retention/10)),",
		only:   "retention", kind: check.Lost, about: "dropped too young",
	},
	"unfinished runs expire": {
		file:   "agents/turns/expire.go",
		sound:  "if !r.State.Final() || !r.EndedAt.Before(cutoff) ||",
		broken: "if r.State.Final() && !r.EndedAt.Before(cutoff) || r.State.Final() &&",
		only:   "retention", flags: []string{"-duration", "30s"}, kind: check.Lost, about: "dropped while it was live",
	},
	"the text of a run expires before the run": {
		file:   "agents/turns/expire.go",
		sound:  "if !r.State.Final() || !r.EndedAt.Before(cutoff) ||",
		broken: "if r.State.Final() && !r.EndedAt.Before(cutoff) { return func() error { return tx.Put(store.RunTrash, id, true) } } else if !r.State.Final() ||",
		only:   "retention", flags: []string{"-duration", "8s"}, kind: check.Lost, about: "has a part of its text|chunks, and has only",
	},
	"a session expires before its runs": {
		file:   "agents/turns/expire.go",
		sound:  "s.sweep(ctx, store.Sessions, cutoff, expireSession),",
		broken: "s.sweep(ctx, store.Sessions, time.Now(), func(tx store.Tx, id []byte, _ time.Time) func() error { return func() error { return tx.Delete(store.Sessions, id) } }),",
		only:   "retention", kind: check.Lost, about: "has outlived its session",
	},
	"a log expires before its record": {
		file:   "agents/remove.go",
		sound:  judgeAgentForExpiry,
		broken: "if a.latest.Load().State.Final() { a.discardOutput() }; " + judgeAgentForExpiry,
		only:   "retention", kind: check.Lost, about: "a record without its files",
	},
	"the folder of an expired agent comes back": {
		file:   "agents/remove.go",
		sound:  "os.RemoveAll(dir); err != nil",
		broken: "os.MkdirAll(dir, 0o700); err != nil",
		only:   "retention", kind: check.Kept, about: "folder .* never expired",
	},
	"events expire after a tenth of the retention": {
		file:   "daemon/retention.go",
		sound:  "d.journal.Prune(cutoff),",
		broken: "d.journal.Prune(time.Now().Add(-d.config.Retention/10)),",
		only:   "retention", kind: check.Lost, about: "gap for event .* only .* old",
	},
	"a gap for events ends one too soon": {
		file:   "events/merge.go",
		sound:  `gapEvent("", s.seq+1, e.seq-1)`,
		broken: `gapEvent("", s.seq+1, max(s.seq+1, e.seq-2))`,
		only:   "retention", kind: check.Lost, about: "nor a gap for them",
	},
	"a gap for lines begins one too late": {
		file:   "events/logs.go",
		sound:  "gapEvent(f.id, line.Number,",
		broken: "gapEvent(f.id, line.Number+1,",
		only:   "retention", flags: timeForACrowd, kind: check.Lost, about: "with no gap for them",
	},
	"nothing is freed at max_disk": {
		file:   "daemon/maxdisk.go",
		sound:  "over := l.measure() > l.max",
		broken: "over := l.measure() > 10*l.max",
		only:   "retention", flags: timeForACrowd, kind: check.Kept, about: "passes max_disk",
	},

	"a backup lacks its end": {
		file:   "events/archive.go",
		sound:  "return archive.Finish()",
		broken: "return nil",
		only:   "backups", kind: check.Lost, about: "reported complete, and is not whole",
	},
	"a backup has half of each log": {
		file:   "events/archive.go",
		sound:  "backup.Segment(id, name), size, content)",
		broken: "backup.Segment(id, name), size/2, content)",
		only:   "backups", kind: check.Lost, about: "had line .* before, and ends with",
	},
	"a restore forgets finished agents": {
		file:   "agents/restore.go",
		sound:  "r.RestoreID = restoreID",
		broken: "r.RestoreID = restoreID; if r.State.Final() { _ = tx.Delete(store.Agents, []byte(r.ID)); continue }",
		only:   "backups", kind: check.Lost, about: "is missing in the backup",
	},
	"a restore does not read the checksum": {
		file:   "events/backup/read.go",
		sound:  "_, err = io.Copy(io.Discard, damageReader{unzipped})",
		broken: "err = nil",
		only:   "backups", kind: check.Invented, about: "without its last bytes, was restored",
	},
	"a refused restore leaves what it had unpacked": {
		file:   "daemon/restore.go",
		sound:  `errors.Join(fmt.Errorf("nothing was restored: %w", err), discardRestore(dir))`,
		broken: "err",
		only:   "backups", kind: check.Kept, about: "left a part behind",
	},
}
