package turns

import (
	"encoding/json"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/agents/policy"
	"github.com/acpd/acpd/config/wire"
)

// A conversationRecord says how far the daemon has come with one process, and what that process can do.
type conversationRecord struct {
	// LastLineRead is the last line of the spool whose effects are stored.
	LastLineRead uint64 `json:"read"`
	// LastOutgoingNumber is the number of the last frame for the agent. A request's number is its id.
	LastOutgoingNumber uint64 `json:"numbered"`
	// Outbox holds the frames that the shim may not have yet. Its last has LastOutgoingNumber.
	Outbox []json.RawMessage `json:"outbox,omitempty"`

	Ready     bool `json:"ready,omitempty"` // initialize has been answered
	CanLoad   bool `json:"can_load,omitempty"`
	CanResume bool `json:"can_resume,omitempty"`
	CanClose  bool `json:"can_close,omitempty"`
	// Capabilities is nil until the agent has said, and in a record from before this was kept.
	Capabilities *wire.Capabilities `json:"takes,omitempty"`
	Login        login              `json:"login,omitzero"`
	// HasServed says that a session has used the process.
	HasServed bool `json:"has_served,omitempty"`
	// SetupBegan is set while the setup of its workspace runs.
	SetupBegan time.Time `json:"setup_began,omitzero"`
	// Failure says why the process is to be stopped.
	Failure string `json:"failure,omitempty"`

	// LargeFrameTries counts the daemons that have begun on the large frame after LastLineRead.
	LargeFrameTries int `json:"attempts,omitempty"`
	// Activity tells which session has started which of the agent's processes.
	Activity []activity `json:"activity,omitempty"`
	// Subagents ties the latest of the sessions that the agent has made by itself to those that they work for.
	Subagents []subagent `json:"subagents,omitempty"`
	// EarlyCommands holds, by the agent's id for a session, the commands that it
	// announced before it answered session/new.
	EarlyCommands map[string]json.RawMessage `json:"early_commands,omitempty"`

	Tokens    int64    `json:"tokens,omitempty"`
	ToolCalls int64    `json:"tool_calls,omitempty"`
	Cost      wire.USD `json:"cost_usd,omitempty"`
	Progress  *float64 `json:"progress,omitempty"`
	Task      *string  `json:"task,omitempty"`
}

// A sessionRecord outlives the processes that serve it.
type sessionRecord struct {
	ID        string    `json:"id"`
	Owner     string    `json:"owner"`
	Profile   string    `json:"profile,omitempty"`
	AgentID   string    `json:"agent_id,omitempty"`
	Title     string    `json:"title,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// ACPSessionID is the agent's own id for it, which it can restore only if it was Prompted.
	ACPSessionID string `json:"remote_id,omitempty"`
	Prompted     bool   `json:"prompted,omitempty"`
	Model        string `json:"model,omitempty"`
	// ContextLost says that the agent could not restore it, and no run has said so yet.
	ContextLost bool `json:"forgot,omitempty"`

	// Cost is that of all its runs, and ReportedCost the agent's own figure for it.
	Cost         wire.USD `json:"cost_usd,omitempty"`
	ReportedCost wire.USD `json:"reported_cost_usd,omitempty"`

	Name string `json:"name,omitempty"`
	// These choose what code runs, and only a caller with agent:exec sets them.
	Cwd        string            `json:"cwd,omitempty"`
	MCPServers []json.RawMessage `json:"mcp_servers,omitempty"`
	Settings   []acp.Setting     `json:"settings,omitempty"`
	// OnlyPresetMode says that Settings has the mode which a preset gives every session, and nothing of a caller's.
	OnlyPresetMode bool `json:"only_preset_mode,omitempty"`
	// Offered is the modes, options and commands that the agent last named. Problem
	// says why the last try to open or configure the session failed.
	Offered acp.SessionSettings `json:"offered,omitzero"`
	Problem string              `json:"problem,omitempty"`

	// Checkout is set if the session's profile had a workspace when it began.
	Checkout *checkout `json:"checkout,omitempty"`

	Hosting hosting `json:"hosting,omitzero"`
}

// hosting is the part of a session that ends with the process that serves it.
type hosting struct {
	// Open says that this process has made or restored the session.
	Open bool `json:"open,omitempty"`
	// Applied counts the Settings that it has been told.
	Applied int `json:"applied,omitempty"`
	// NewCommands says that the agent announced its commands when no run could carry them.
	NewCommands bool `json:"new_commands,omitempty"`
	// StaysOpen says that the agent has refused to close the session.
	StaysOpen bool `json:"stays_open,omitempty"`
	// HasReportedCost says that the agent has given the session's cost since it opened it.
	HasReportedCost bool `json:"has_reported_cost,omitempty"`
	// CallerWaits says that a caller waits for the session to be open, with all its Settings applied.
	CallerWaits bool `json:"wanted,omitempty"`
	// RequestID is the id of the one request in flight, and Method its method.
	RequestID uint64 `json:"request,omitempty"`
	Method    string `json:"method,omitempty"`
	// Queue is the runs that have yet to be sent.
	Queue []string `json:"queue,omitempty"`
	// Last is the run that was sent last. Updates belong to it, even after it has ended.
	Last string `json:"last,omitempty"`
}

func (s *sessionRecord) describe() wire.Session {
	return wire.Session{
		SessionID: s.ID, Owner: s.Owner, Profile: orNil(s.Profile), AgentID: orNil(s.AgentID),
		Name: s.Name, Cwd: s.Cwd, Customized: s.Cwd != "" || len(s.MCPServers) > 0 || len(s.Settings) > 0 && !s.OnlyPresetMode,
		Title: s.Title, CostUSD: s.Cost, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
}

// principals are those who may see a run without having a role over all agents.
type principals struct {
	// Owner is the session's principal. Caller is another if it acted for them.
	Owner  string `json:"owner"`
	Caller string `json:"caller"`
}

// A runRecord is a run without its prompt and its events.
type runRecord struct {
	ID        string `json:"id"`
	SessionID string `json:"session_id"`
	AgentID   string `json:"agent_id"`
	Profile   string `json:"profile,omitempty"`
	principals
	// Title is empty in a record from before runs had one.
	Title     string        `json:"title,omitempty"`
	TraceID   string        `json:"trace_id"`
	CreatedAt time.Time     `json:"created_at"`
	AfterSeq  uint64        `json:"after_seq"`
	Policy    policy.Policy `json:"policy"`
	// MessageKeys recognise a retry, and Hash is that of its prompt.
	MessageKeys []string `json:"message_keys,omitempty"`
	Hash        string   `json:"digest,omitempty"`
	AuditKey    []byte   `json:"audit_key,omitempty"`

	Job    string            `json:"job,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Timeout counts from CreatedAt. TimedOut says that it has cancelled the run.
	Timeout  wire.Duration `json:"timeout,omitempty"`
	TimedOut bool          `json:"timed_out,omitempty"`

	State      wire.RunState `json:"state"`
	StopReason string        `json:"stop_reason,omitempty"`
	Error      string        `json:"error,omitempty"`
	Model      string        `json:"model,omitempty"`
	Tokens     int64         `json:"tokens,omitempty"`
	Cost       wire.USD      `json:"cost_usd,omitempty"`
	EndedAt    time.Time     `json:"ended_at,omitzero"`
	// Metered says that Tokens and Cost are a gateway's counts. They leave out the calls that
	// could have been another run's if UsageShared is set, and Cost leaves out some if Unpriced is.
	Metered     bool `json:"metered,omitempty"`
	UsageShared bool `json:"usage_shared,omitempty"`
	Unpriced    bool `json:"unpriced,omitempty"`
	// RefusedHosts are those whose refusal by the sandbox it has been told of.
	RefusedHosts []string `json:"refused_hosts,omitempty"`
	// SentAt is when the agent was given the prompt, on the kernel's clock for processes.
	SentAt uint64 `json:"sent_at,omitempty"`
	// Incomplete says that one of its frames was lost. Later ones are not stored,
	// so that its reply has no hole.
	Incomplete bool `json:"incomplete,omitempty"`
	// Rejected says that the agent was refused a tool and allowed to go on.
	Rejected bool `json:"rejected,omitempty"`
	// Denials wait for the turn to complete. FollowUp is then the run that tells the agent of them.
	Denials  []denial `json:"denials,omitempty"`
	FollowUp string   `json:"follow_up,omitempty"`
	// EarlyEnd is set once the daemon has told the agent to end the turn.
	EarlyEnd *earlyEnd `json:"cut,omitempty"`
}

// An earlyEnd is the daemon's own account of why a turn did not complete. Agents misreport that.
type earlyEnd struct {
	State       wire.RunState `json:"state"`
	Explanation string        `json:"explanation,omitempty"`
	// Tools are the tool calls that had not finished by then.
	Tools []string `json:"tools,omitempty"`
	// Answered says that the agent has ended the turn. The run ends once its processes have.
	Answered bool `json:"answered,omitempty"`
}

// An approvalRecord is an approval, and how to answer the agent.
type approvalRecord struct {
	wire.Approval
	principals
	RequestID json.RawMessage `json:"request_id"`
	// Allow and Reject are the ids of the options for a decision that names none. Each
	// is nil unless just one option is of its kind. Nil stands for the outcome "cancelled".
	Allow  *string `json:"allow,omitempty"`
	Reject *string `json:"reject,omitempty"`
}

// childKey is the key of something that belongs to parent. With no child it is the prefix of them all.
func childKey(parent string, child []byte) []byte { return append([]byte(parent+"/"), child...) }

// orNil returns nil for the zero value, which is null on the wire.
func orNil[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
