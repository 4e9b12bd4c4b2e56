//go:build linux

package main

import "github.com/acpd/acpd/cmd/acpd-torture/internal/check"

var withPowerCuts = []string{"-kills", "4", "-power-cuts", "12"}

var faultsSabotages = map[string]sabotage{
	"a commit is not flushed": {
		file:   "events/store/open.go",
		sound:  "db.AllocSize = 1 << 20",
		broken: "db.NoSync = true; db.AllocSize = 1 << 20",
		flags:  withPowerCuts,
		kind:   check.Lost, about: "was acknowledged|and no event stored by then|has no events",
	},
	"an exit record is not flushed": {
		file:   "agents/internal/shim/exitrecord.go",
		sound:  "err := file.Sync()",
		broken: "err := error(nil)",
		flags:  withPowerCuts,
		kind:   check.WrongExit, about: "neither killed nor cut off",
	},
	"the log of a process that has ended is not flushed": {
		file:   "agents/internal/shim/capture.go",
		sound:  "c.statuses.retryWrite(c.log.Sync)",
		broken: "",
		flags:  withPowerCuts,
		kind:   check.Lost, about: "printed on std",
	},
	"line numbers are used again after a power cut": {
		file:   "agents/lost.go",
		sound:  "max(count.Reserved, lastKnown+shim.ReservedLines)",
		broken: "0",
		flags:  withPowerCuts,
		kind:   check.Repeated, about: "after a power cut",
	},
	"a daemon goes on after a failed flush of its database": {
		file:   "events/writer.go",
		sound:  "w.exit(err)",
		broken: "w.setHealth(err)",
		flags:  []string{"-patience", "1m"}, // the run goes on until such a flush has failed
		kind:   check.Lost, about: "the daemon went on writing",
	},
	"a failed flush of a log is only repeated": {
		file:   "events/logfile/writer.go",
		sound:  "flush = rewriteAndSync",
		broken: "flush = osfile.Sync",
		kind:   check.Lost, about: "without writing the file again",
	},
	"a daemon that was frozen gives up on its agents": {
		file:  "agents/shimconn.go",
		sound: "feed := reg.journal.Feed(a.id)",
		broken: "feed := reg.journal.Feed(a.id); go func() { for t := time.Now(); time.Since(t) < 250*time.Millisecond; time.Sleep(20 * time.Millisecond) { t = time.Now() }; " +
			"a.mu.Lock(); defer a.mu.Unlock(); if a.shim == conn { a.post(shim.Command{Op: shim.OpStop, Reason: `idle`}) } }()",
		kind: check.WrongExit, about: "which nobody had asked for",
	},
}
