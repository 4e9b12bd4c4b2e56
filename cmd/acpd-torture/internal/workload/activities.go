//go:build linux

package workload

import (
	"slices"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// An Activity is something that a run must do, or it proves too little.
type Activity = scene.Activity

// These are the activities of the faults, in every scene.
const (
	killedStarting Activity = "kills of the daemon before it served"
	diskFilled     Activity = "full disks"
	powerCut       Activity = "power cuts"
	writeFailed    Activity = "writes and flushes that failed"
	daemonFrozen   Activity = "freezes of the daemon"
	daemonThawed   Activity = "freezes after which it went on"
)

// The part core counts these as it reads back.
const (
	policyRestarted   Activity = "restarts by policy"
	childForked       Activity = "children of agents"
	beganInSandbox    Activity = "agents that found themselves in a sandbox"
	promptedInSandbox Activity = "prompts that they received"
)

// coreActivities are those that the part core must have while it works.
var coreActivities []Activity

func coreActivity(description Activity) Activity {
	coreActivities = append(coreActivities, description)
	return description
}

var (
	commitFailed    = coreActivity("failed flushes of the database")
	logFlushFailed  = coreActivity("failed flushes of a log")
	shimKilled      = coreActivity("kills of a shim")
	refusedForRoom  = coreActivity("calls refused on a full disk")
	descriptorsGone = coreActivity("shortages of descriptors that the daemon logged")
	callRepeated    = coreActivity("calls sent again")

	byWebSocket     = coreActivity("calls by WebSocket over TCP")
	byUnixWebSocket = coreActivity("calls by WebSocket over the Unix socket")
	byPost          = coreActivity("calls by POST over TCP")
	byUnixPost      = coreActivity("calls by POST over the Unix socket")

	acknowledged = map[string]Activity{
		"start": coreActivity("starts"), "pause": coreActivity("pauses"), "resume": coreActivity("resumes"),
		"restart": coreActivity("restarts"), "stop": coreActivity("stops"), "remove": coreActivity("removals"),
	}
	loudStarted = coreActivity("loud agents")

	byRPC         = coreActivity("turns by JSON-RPC")
	byAuraBoot    = coreActivity("turns by AuraBoot's routes")
	byCloudBase   = coreActivity("turns by CloudBase's route")
	byEditor      = coreActivity("turns by an editor's WebSocket")
	streamResumed = coreActivity("streams resumed with Last-Event-ID")
	toolApproved  = coreActivity("tools approved")
	toolDenied    = coreActivity("tools denied")

	subscriberResumed  = coreActivity("subscriptions resumed")
	subscriberStalled  = coreActivity("subscribers that stopped reading")
	subscriberVanished = coreActivity("subscribers that vanished")
	logFollowed        = coreActivity("logs followed to their end")
)

func (m *Workload) count(i Activity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done[i]++
}

// required returns all that the faults and the parts must do.
func (m *Workload) required() requirements {
	all := requirements{ofWork: []Activity{scene.DaemonKilled, killedStarting, diskFilled, writeFailed, daemonFrozen, daemonThawed}}
	if m.PowerCuts > 0 {
		all.ofWork = append(all.ofWork, powerCut)
	}
	for _, p := range m.parts {
		r := p.required()
		all.ofWork = append(all.ofWork, r.ofWork...)
		all.ofReadBack = append(all.ofReadBack, r.ofReadBack...)
	}
	return all
}

// lacksWork reports whether an activity that needs the faults to go on has yet to happen.
func (m *Workload) lacksWork() bool {
	required := m.required().ofWork
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(required, func(a Activity) bool { return m.done[a] == 0 })
}
