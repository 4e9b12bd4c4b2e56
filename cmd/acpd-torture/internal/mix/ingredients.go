//go:build linux

package mix

// An Ingredient is something that every run must do, or it proves too little.
type Ingredient string

// Ingredients lists them all.
var Ingredients []Ingredient

func ingredient(description string) Ingredient {
	Ingredients = append(Ingredients, Ingredient(description))
	return Ingredient(description)
}

var (
	daemonKilled    = ingredient("kills of the daemon")
	killedStarting  = ingredient("kills of the daemon before it served")
	shimKilled      = ingredient("kills of a shim")
	diskFilled      = ingredient("full disks")
	refusedForRoom  = ingredient("calls refused on a full disk")
	descriptorsGone = ingredient("shortages of descriptors that the daemon logged")
	callRepeated    = ingredient("calls sent again")

	byWebSocket     = ingredient("calls by WebSocket over TCP")
	byUnixWebSocket = ingredient("calls by WebSocket over the Unix socket")
	byPost          = ingredient("calls by POST over TCP")
	byUnixPost      = ingredient("calls by POST over the Unix socket")

	acknowledged = map[string]Ingredient{
		"start": ingredient("starts"), "pause": ingredient("pauses"), "resume": ingredient("resumes"),
		"restart": ingredient("restarts"), "stop": ingredient("stops"), "remove": ingredient("removals"),
	}
	policyRestarted = ingredient("restarts by policy")
	loudStarted     = ingredient("loud agents")
	childForked     = ingredient("children of agents")

	byRPC         = ingredient("turns by JSON-RPC")
	byAuraBoot    = ingredient("turns by AuraBoot's routes")
	byCloudBase   = ingredient("turns by CloudBase's route")
	byEditor      = ingredient("turns by an editor's WebSocket")
	streamResumed = ingredient("streams resumed with Last-Event-ID")
	toolApproved  = ingredient("tools approved")
	toolDenied    = ingredient("tools denied")

	subscriberResumed  = ingredient("subscriptions resumed")
	subscriberStalled  = ingredient("subscribers that stopped reading")
	subscriberVanished = ingredient("subscribers that vanished")
	logFollowed        = ingredient("logs followed to their end")
)

func (m *Mix) count(i Ingredient) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done[i]++
}
