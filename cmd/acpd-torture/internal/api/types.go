// Package api is a client of the daemon, written from its manual. It shares
// nothing with the daemon's own, so that one mistake cannot be in both.
package api

import (
	"cmp"
	"encoding/json"
	"time"
)

// Owner is the principal of the daemon's first token.
const Owner = "owner"

// Params has the params of the methods that the core workload uses. Each call sets its own.
type Params struct {
	AgentID string `json:"agent_id,omitempty"`
	Name    string `json:"name,omitempty"`
	Profile string `json:"profile,omitempty"`
	Timeout string `json:"timeout,omitempty"`
	Cursor  string `json:"cursor,omitempty"`
	State   State  `json:"state,omitempty"`

	Command        []string `json:"command,omitempty"`
	Cwd            string   `json:"cwd,omitempty"`
	Sandbox        bool     `json:"sandbox,omitempty"`
	Restart        string   `json:"restart,omitempty"`
	MaxRestarts    int      `json:"max_restarts,omitempty"`
	StopTimeout    string   `json:"stop_timeout,omitempty"`
	IdempotencyKey string   `json:"idempotency_key,omitempty"`

	SessionID   string `json:"session_id,omitempty"`
	RunID       string `json:"run_id,omitempty"`
	Message     string `json:"message,omitempty"`
	ClientMsgID string `json:"client_msg_id,omitempty"`
	ApprovalID  string `json:"approval_id,omitempty"`
	Approved    *bool  `json:"approved,omitempty"`

	After      *uint64           `json:"after,omitempty"`
	AfterSeq   *uint64           `json:"after_seq,omitempty"`
	AfterLines map[string]uint64 `json:"after_lines,omitempty"`
	Since      time.Time         `json:"since,omitzero"`
	Types      []string          `json:"types,omitempty"`
	Follow     bool              `json:"follow,omitempty"`
	Batch      bool              `json:"batch,omitempty"`
	Blocks     bool              `json:"blocks,omitempty"`
}

// State is that of an agent, a run or an approval.
type State string

// The states that are told apart.
const (
	Starting  State = "starting"
	Running   State = "running"
	Paused    State = "paused"
	Stopping  State = "stopping"
	Backoff   State = "backoff"
	Stopped   State = "stopped"
	Completed State = "completed"
	Failed    State = "failed"

	Denied      State = "denied"
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted"

	Pending  State = "pending"
	Approved State = "approved"
)

// Final reports whether an agent or a run in s has finished.
func (s State) Final() bool {
	return s == Stopped || s == Completed || s == Failed || s == Denied || s == Cancelled || s == Interrupted
}

// Status describes an agent.
type Status struct {
	AgentID  string `json:"agent_id"`
	Owner    string `json:"owner,omitempty"`
	Profile  string `json:"profile,omitempty"`
	State    State  `json:"state"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Durable  *bool  `json:"durable,omitempty"`
}

// Stored reports whether the daemon claims that this is on disk.
func (s Status) Stored() bool { return s.Durable == nil || *s.Durable }

// The types of events.
const (
	StateChange       = "StateChange"
	LogLine           = "LogLine"
	Removed           = "Removed"
	RunChange         = "RunChange"
	RunUpdate         = "RunUpdate"
	ProgressUpdate    = "ProgressUpdate"
	ApprovalRequested = "ApprovalRequested"
	ApprovalDecided   = "ApprovalDecided"
	ToolAllowed       = "ToolAllowed"
	ModelCall         = "ModelCall"
	BudgetAlert       = "BudgetAlert"
	JobFired          = "JobFired"
	Gap               = "Gap"
	End               = "End"
)

// StoredTypes are the types of the events that have a seq.
var StoredTypes = []string{
	StateChange, Removed, ProgressUpdate, RunChange, RunUpdate, ApprovalRequested, ApprovalDecided, ToolAllowed, ModelCall, BudgetAlert, JobFired,
}

// Event has the fields of every type of event.
type Event struct {
	Type    string    `json:"type"`
	Seq     uint64    `json:"seq,omitempty"`
	AgentID string    `json:"agent_id,omitempty"`
	RunID   string    `json:"run_id,omitempty"`
	Time    time.Time `json:"time"`

	Name     string `json:"name,omitempty"`
	OldState State  `json:"old_state,omitempty"`
	NewState State  `json:"new_state,omitempty"`
	Reason   string `json:"reason,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`

	Line    uint64    `json:"line,omitempty"`
	Stream  string    `json:"stream,omitempty"`
	Message string    `json:"message,omitempty"`
	To      uint64    `json:"to,omitempty"`
	From    uint64    `json:"from,omitempty"`
	Block   *LogBlock `json:"block,omitempty"`

	Update   *Update   `json:"update,omitempty"`
	Approval *Approval `json:"approval,omitempty"`

	*Metered
	// These are decoded by the part that is about them.
	Firing json.RawMessage `json:"firing,omitempty"`
	Alert  json.RawMessage `json:"alert,omitempty"`
}

// Metered has the fields of a ModelCall.
type Metered struct {
	Provider         string   `json:"provider"`
	Model            string   `json:"model"`
	Status           int      `json:"status"`
	InputTokens      int64    `json:"input_tokens"`
	CacheReadTokens  int64    `json:"cache_read_tokens"`
	CacheWriteTokens int64    `json:"cache_write_tokens"`
	OutputTokens     int64    `json:"output_tokens"`
	CostUSD          *float64 `json:"cost_usd"`
	Estimated        bool     `json:"estimated"`
}

// Update is an update of the Agent Client Protocol.
type Update struct {
	Kind       string `json:"sessionUpdate"`
	Content    Block  `json:"content,omitzero"`
	ToolCallID string `json:"toolCallId,omitempty"`
	Title      string `json:"title,omitempty"`
	Status     string `json:"status,omitempty"`
}

// Block is a content block of the Agent Client Protocol, or CloudBase's answer to an approval.
type Block struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	ToolUseID string `json:"tool_use_id,omitempty"`
	Decision  string `json:"decision,omitempty"`
}

// Run is one turn of a session.
type Run struct {
	RunID    string `json:"run_id"`
	AgentID  string `json:"agent_id"`
	State    State  `json:"state"`
	Error    string `json:"error,omitempty"`
	Content  string `json:"content"`
	Messages []Said `json:"messages"`
	// Approvals are in any state.
	Approvals []Approval `json:"approvals,omitempty"`
	EndedAt   time.Time  `json:"ended_at"`
}

// Said is a message of a run.
type Said struct {
	Content string `json:"content"`
}

// Prompt returns the message that began the run.
func (r Run) Prompt() string {
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[0].Content
}

// Approval is a request for permission.
type Approval struct {
	ApprovalID string `json:"approval_id"`
	ToolID     string `json:"tool_id"`
	State      State  `json:"state"`
}

// Page is a page of agents, runs or lines.
type Page struct {
	Agents     []Status `json:"agents"`
	Runs       []Run    `json:"runs"`
	Lines      []Event  `json:"lines"`
	More       bool     `json:"more"`
	NextCursor string   `json:"next_cursor"`
	Seq        uint64   `json:"seq"`
}

// Message is any message of JSON-RPC.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Refusal        `json:"error,omitempty"`
}

// Request returns a call, or with a nil id a notification.
func Request(id json.RawMessage, method string, params any) Message {
	return Message{Version: "2.0", ID: id, Method: method, Params: Encode(params)}
}

// Reply returns the answer to a call.
func Reply(id json.RawMessage, result any) Message {
	return Message{Version: "2.0", ID: id, Result: Encode(result)}
}

// Encode is [json.Marshal] for plain data, with which that cannot fail.
func Encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// A Refusal is an error that the daemon answered with. After any other error,
// the call may or may not have happened.
type Refusal struct {
	Message string `json:"message"`
	Data    struct {
		Reason  string `json:"reason"`
		Detail  string `json:"detail"`
		AgentID string `json:"agent_id"`
		Node    string `json:"node,omitempty"`
	} `json:"data"`
}

func (r *Refusal) Error() string { return r.Data.Reason + ": " + cmp.Or(r.Data.Detail, r.Message) }
