//go:build linux

package fleet

import "github.com/acpd/acpd/cmd/acpd-torture/internal/scene"

// activities are what every playing of the scene must do.
var activities = []scene.Activity{scene.DaemonKilled}

func activity(description string) scene.Activity {
	a := scene.Activity("fleet: " + description)
	activities = append(activities, a)
	return a
}

var (
	nodeKilled     = activity("kills of a node")
	natsKilled     = activity("kills of NATS")
	linkReset      = activity("links reset")
	linkRefused    = activity("links refused")
	stalledToNATS  = activity("links stalled towards NATS")
	stalledToNode  = activity("links stalled towards their node")
	stalledBoth    = activity("links stalled both ways")
	stallNoticed   = activity("stalls that lasted until the node dialled again")
	faultsTogether = activity("times with several faults")
	healed         = activity("times that it healed")

	callMoved        = activity("calls sent again to another node")
	keyRepeated      = activity("acknowledged keys sent to another node")
	startedOnNamed   = activity("starts on a named node")
	startedOnAuto    = activity("starts with auto")
	startedOnAny     = activity("starts with no node")
	stopForwarded    = activity("stops through another node")
	promptForwarded  = activity("prompts through another node")
	verdictForwarded = activity("approvals decided through another node")
	logFollowed      = activity("logs followed through another node")
	followerResumed  = activity("followers resumed")
	subscriberMoved  = activity("subscriptions resumed on another node")
	tokenMade        = activity("tokens made")
	tokenRevoked     = activity("tokens revoked")
	hookDelivered    = activity("deliveries to a job")
	scheduleFired    = activity("scheduled firings")
)

func (f *fleet) count(a scene.Activity) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.done[a]++
}

func (f *fleet) countOf(a scene.Activity) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.done[a]
}

func (f *fleet) hasDoneAll() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(scene.Outcome{Required: activities, Done: f.done}.Missing()) == 0
}
