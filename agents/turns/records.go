package turns

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
)

// A conversationRecord is where the daemon stands with one process.
type conversationRecord struct {
	// Read is the last line of the spool whose effects are stored.
	Read uint64 `json:"read"`
	// Numbered is the number of the last frame for the agent. A request's number is its id.
	Numbered uint64 `json:"numbered"`
	// Outbox ends with that frame, and holds those that the shim may not have yet.
	Outbox []json.RawMessage `json:"outbox,omitempty"`

	Ready     bool `json:"ready,omitempty"` // initialize has been answered
	CanLoad   bool `json:"can_load,omitempty"`
	CanResume bool `json:"can_resume,omitempty"`
	// Failure says why the process is to be stopped.
	Failure string `json:"failure,omitempty"`

	Tokens    int64    `json:"tokens,omitempty"`
	ToolCalls int64    `json:"tool_calls,omitempty"`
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
	// RemoteID is the agent's own id for it, which it can restore only if it was Prompted.
	RemoteID string `json:"remote_id,omitempty"`
	Prompted bool   `json:"prompted,omitempty"`
	Model    string `json:"model,omitempty"`
	// Forgot says that the agent could not restore it, and no run has said so yet.
	Forgot bool `json:"forgot,omitempty"`

	Name string `json:"name,omitempty"`
	// These choose what code runs, and only a caller with agent:exec sets them.
	Cwd        string            `json:"cwd,omitempty"`
	MCPServers []json.RawMessage `json:"mcp_servers,omitempty"`
	Settings   []acp.Setting     `json:"settings,omitempty"`
	// Offered is what the agent last said can be set, and Problem why the last attempt failed.
	Offered acp.SessionSettings `json:"offered,omitzero"`
	Problem string              `json:"problem,omitempty"`

	Hosting hosting `json:"hosting,omitzero"`
}

// hosting is the part of a session that ends with its process.
type hosting struct {
	// Open says that this process has made or restored the session.
	Open bool `json:"open,omitempty"`
	// Applied counts the Settings that it has been told.
	Applied int `json:"applied,omitempty"`
	// Wanted says that a caller waits for it to be open, with all of them applied.
	Wanted bool `json:"wanted,omitempty"`
	// Request is the id of the one request in flight, and Method its method.
	Request uint64 `json:"request,omitempty"`
	Method  string `json:"method,omitempty"`
	// Queue is the runs that have yet to be sent.
	Queue []string `json:"queue,omitempty"`
	// Last is the run that was sent last. Updates belong to it, even after it has ended.
	Last string `json:"last,omitempty"`
}

func (s *sessionRecord) describe() wire.Session {
	return wire.Session{
		SessionID: s.ID, Owner: s.Owner, Profile: orNil(s.Profile), AgentID: orNil(s.AgentID),
		Name: s.Name, Cwd: s.Cwd, Customized: s.Cwd != "" || len(s.MCPServers)+len(s.Settings) > 0,
		Title: s.Title, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
}

// A party is who may see a run without a role over all agents.
type party struct {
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
	party
	TraceID   string    `json:"trace_id"`
	CreatedAt time.Time `json:"created_at"`
	AfterSeq  uint64    `json:"after_seq"`
	Policy    policy    `json:"policy"`
	// MessageKeys recognise a retry, and Digest is a hash of its prompt.
	MessageKeys []string `json:"message_keys,omitempty"`
	Digest      string   `json:"digest,omitempty"`
	AuditKey    []byte   `json:"audit_key,omitempty"`

	State      wire.RunState `json:"state"`
	StopReason string        `json:"stop_reason,omitempty"`
	Error      string        `json:"error,omitempty"`
	Model      string        `json:"model,omitempty"`
	Tokens     int64         `json:"tokens,omitempty"`
	EndedAt    time.Time     `json:"ended_at,omitzero"`
	// SentAt is when the agent was given the prompt, on the kernel's clock for processes.
	SentAt uint64 `json:"sent_at,omitempty"`
	// Rejected says that the agent was refused a tool and allowed to go on.
	Rejected bool `json:"rejected,omitempty"`
	// Cut is set once the daemon has told the agent to end the turn.
	Cut *cut `json:"cut,omitempty"`
}

// A cut is the daemon's own account of why a turn ends. Agents misreport that.
type cut struct {
	State       wire.RunState `json:"state"`
	Explanation string        `json:"explanation,omitempty"`
	// Tools are the tool calls that had not finished by then.
	Tools []string `json:"tools,omitempty"`
}

// A policy is the rules for a run's tools, as they were when it was prompted.
type policy struct {
	// Kinds are those that the caller's token allows. Nil is all.
	Kinds     []wire.ToolKind                 `json:"kinds,omitzero"`
	Rules     map[wire.ToolKind]wire.ToolRule `json:"rules,omitempty"`
	Approvers []string                        `json:"approvers,omitzero"`
	Timeout   time.Duration                   `json:"timeout,omitempty"`
}

func (p policy) mayDecide(principal string) bool {
	return p.Approvers == nil || slices.Contains(p.Approvers, principal)
}

// An approvalRecord is an approval, and how to answer the agent.
type approvalRecord struct {
	wire.Approval
	party
	RequestID json.RawMessage `json:"request_id"`
	// Allow and Reject are ids of options. Nil stands for the outcome "cancelled".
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
