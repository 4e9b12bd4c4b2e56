//go:build linux

package main

import "github.com/acpd/acpd/cmd/acpd-torture/internal/check"

const takeUpdate = "c.emitUpdate(r, encoded)"

var coreSabotages = map[string]sabotage{
	"a stop in backoff is acknowledged and forgotten": {
		file:   "agents/stop.go",
		sound:  "if r.State == wire.StateBackoff {",
		broken: "if r.State == wire.StateBackoff { return &revision{record: r.enter(wire.StateStopped, reason)}, nil;",
		kind:   check.Lost, about: "stop had .* no event stored",
	},
	"some lines are dropped": {
		file:   "agents/internal/shim/capture.go",
		sound:  "c.read(child.stderr, out.add, out.store)",
		broken: "c.read(child.stderr, func(k logfile.Chunk) { if time.Now().UnixMilli()%5 != 0 { out.add(k) } }, out.store)",
		kind:   check.Lost, about: "printed on stderr",
	},
	"some updates are stored twice": {
		file:   "agents/turns/receive.go",
		sound:  takeUpdate,
		broken: takeUpdate + "; if c.LastLineRead%5 == 0 { " + takeUpdate + " }",
		kind:   check.Repeated, about: "the stored reply",
	},
	"updates that are read together change places": {
		file:   "agents/turns/receive.go",
		sound:  takeUpdate,
		broken: takeUpdate + "; if e, n := c.draft.events, len(c.draft.events); n > 1 && e[n-2].Update != nil { e[n-2], e[n-1] = e[n-1], e[n-2] }",
		kind:   check.Reordered, about: "the stored reply",
	},
	"prompts are sent twice": {
		file:   "agents/turns/turn.go",
		sound:  "c.queueRequest(s, acp.MethodPrompt,",
		broken: "c.queueRequest(s, acp.MethodPrompt, acp.Prompt{SessionID: s.ACPSessionID, Prompt: prompt}); c.queueRequest(s, acp.MethodPrompt,",
		kind:   check.RunTwice, about: "agents got it 2 times",
	},
	"exit codes lose their high bits": {
		file:   "agents/backoff.go",
		sound:  "state, reason := wire.StateFailed, wire.ReasonLost",
		broken: "state, reason := wire.StateFailed, wire.ReasonLost; if exit.Code != nil { exit.Code = new(*exit.Code % 32) }",
		kind:   check.WrongExit, about: "ended with the exit code",
	},
	"what a killed shim leaves is not ended": {
		file:   "agents/lost.go",
		sound:  "proctree.KillOrphans(st.Main, r.identityEnv(),",
		broken: "proctree.KillOrphans(proctree.Process{}, nil,",
		kind:   check.LeftRunning, about: "outlived every agent",
	},
}
