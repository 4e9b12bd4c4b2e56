package wire

import "time"

// Empty is the params or the result of a method that has none.
type Empty struct{}

// Page selects a page of a list.
type Page struct {
	// Limit is 1,000 by default, and at most 10,000.
	Limit int `json:"limit,omitempty"`
	// Cursor is the NextCursor of the page before.
	Cursor string `json:"cursor,omitempty"`
}

// PageInfo describes a page of a list.
type PageInfo struct {
	// Seq is the last event before the first page was read. Subscribing after
	// it misses no change to the list.
	Seq uint64 `json:"seq"`
	// NextCursor is set when there is more.
	NextCursor string `json:"next_cursor,omitempty"`
	// Unreachable names the nodes whose items are missing from this page of a fleet's
	// list. Those that are not in Failures did not answer.
	Unreachable []string `json:"unreachable,omitempty"`
	// Failures has the error of each of those nodes that answered with one.
	Failures []NodeFailure `json:"failures,omitempty"`
}

// AgentRef names an agent by its id, by NAME (the caller's newest agent of
// that name) or by OWNER/NAME. It is the params of inspect, pause, restart and
// remove.
type AgentRef struct {
	AgentID string `json:"agent_id"`
}

// StartParams are the params of start. Spec fields override the profile's;
// all but Labels need the permission agent:exec.
type StartParams struct {
	Spec
	Profile string `json:"profile,omitempty"`
	Name    string `json:"name,omitempty"`
	// Input is written to the agent's standard input, which then closes unless Stdin is open.
	Input string `json:"input,omitempty"`
	// IdempotencyKey makes a retry return the agent that the first call started.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	// Owner gives the agent to another principal. It needs the permission admin.
	Owner string `json:"owner,omitempty"`
	// Raise sets higher budgets for the owner's agents of the profile, until the period
	// renews. Like the limits of a resume, it needs a role over all agents.
	Raise Limits `json:"raise,omitzero"`
	// Node is where to start it: a name or [NodeAuto]. The default is the node that is called.
	Node string `json:"node,omitempty"`
}

// StopParams are the params of stop.
type StopParams struct {
	AgentID string `json:"agent_id"`
	// Timeout takes the place of the spec's StopTimeout.
	Timeout *Duration `json:"timeout,omitempty"`
}

// ResumeParams are the params of resume.
type ResumeParams struct {
	AgentID string `json:"agent_id"`
	// Limits replaces each limit that it sets. It needs a role over all agents.
	Limits Limits `json:"limits,omitzero"`
}

// WaitParams are the params of wait.
type WaitParams struct {
	AgentID string `json:"agent_id"`
	// Timeout ends the wait with the agent's current status. Nil waits for ever.
	Timeout *Duration `json:"timeout,omitempty"`
}

// ListParams are the params of list. An agent must match every filter.
type ListParams struct {
	State  State             `json:"state,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Reach
	Page
}

// AgentList is the result of list, oldest first.
type AgentList struct {
	Agents []Status `json:"agents"`
	PageInfo
}

// ProfileListParams are the params of profile.list.
type ProfileListParams struct {
	Reach
	Page
}

// ProfileList is the result of profile.list.
type ProfileList struct {
	Profiles []Profile `json:"profiles"`
	PageInfo
}

// LogsParams are the params of logs. After, Before and Since bound a range of
// lines, and Tail keeps the last lines of that range. With none of the four,
// Tail is 100.
type LogsParams struct {
	AgentID string     `json:"agent_id"`
	After   *uint64    `json:"after,omitempty"`
	Before  *uint64    `json:"before,omitempty"`
	Since   *time.Time `json:"since,omitempty"`
	Tail    *int       `json:"tail,omitempty"`
	// Limit is 1,000 by default, and at most 10,000. It does not apply to Follow.
	Limit int `json:"limit,omitempty"`
	// Level leaves out lines that are less severe.
	Level Level `json:"level,omitempty"`
	// Text leaves out the lines that lack it, whatever its case. Colour codes are ignored, and a
	// line in pieces is matched as a whole. Tail and Limit count what is left.
	Text string `json:"text,omitempty"`
	// Context adds that many lines, of any level, before and after each that has the Text. It is at most 100.
	Context int `json:"context,omitempty"`
	// Follow makes the result a Subscription, which ends with an End event.
	Follow bool `json:"follow,omitempty"`
	Batch  bool `json:"batch,omitempty"`
	// Blocks has Follow send LogBlock events in place of LogLine events, which costs much less.
	// It does nothing if Level or Text leaves lines out.
	Blocks bool `json:"blocks,omitempty"`
}

// LogPage is the result of logs without Follow.
type LogPage struct {
	// Lines are LogLine events, oldest first.
	Lines []Event `json:"lines"`
	// More says that the range has lines that did not fit: older ones when only
	// Before bounds it, and otherwise newer ones.
	More bool `json:"more"`
	// Gaps are Gap events for the lines of this page's range that have been deleted.
	Gaps []Event `json:"gaps,omitempty"`
}

// SubscribeParams are the params of subscribe.
type SubscribeParams struct {
	AgentID string `json:"agent_id,omitempty"`
	// RunID selects the events of one run, and no others.
	RunID  string            `json:"run_id,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Types selects event types. Empty selects all; a Gap is always sent.
	Types []EventType `json:"types,omitempty"`
	// AfterSeq resumes after that event. Nil starts at the present.
	AfterSeq *uint64 `json:"after_seq,omitempty"`
	// AfterLines holds, by agent id, the last line already received.
	AfterLines map[string]uint64 `json:"after_lines,omitempty"`
	// Since is the time from which the agents that AfterLines does not name
	// send their lines. The default is the time of the event AfterSeq.
	Since *time.Time `json:"since,omitempty"`
	// Batch sends notifications named "events", with many events in each.
	Batch bool `json:"batch,omitempty"`
	// Fleet covers every node, and makes AfterSeq a number of the fleet's events. Log lines
	// then come only if Types names them.
	Fleet bool `json:"fleet,omitempty"`
}

// Subscription is the result of subscribe, and of logs with Follow.
type Subscription struct {
	Subscription string `json:"subscription"`
	// Seq and Since say where the subscription starts. To resume it exactly,
	// send this Since, the last seq received (else this Seq) as AfterSeq, and
	// the last line received of each agent as AfterLines.
	Seq   uint64    `json:"seq"`
	Since time.Time `json:"since"`
	// AgentID is the id that the call's agent_id stood for.
	AgentID string `json:"agent_id,omitempty"`
	// After is set by logs: the subscription starts after this line.
	After *uint64 `json:"after,omitempty"`
}

// UnsubscribeParams are the params of unsubscribe.
type UnsubscribeParams struct {
	Subscription string `json:"subscription"`
}
