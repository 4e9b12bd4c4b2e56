package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Spec says what an agent runs and under which rules. A field left at its zero
// value comes from the profile, or takes its default.
type Spec struct {
	Command Command `json:"command,omitzero"`
	Cwd     string  `json:"cwd,omitempty"`
	// User is the account to run as, when the daemon is root.
	User string `json:"user,omitempty"`
	// Env is added to the inherited environment and to EnvFile. In a reply,
	// every value is Hidden.
	Env     Env    `json:"env,omitempty"`
	EnvFile string `json:"env_file,omitempty"`
	// InheritEnv set to false passes on only PATH, HOME, LANG, TZ and TMPDIR.
	InheritEnv *bool         `json:"inherit_env,omitempty"`
	Protocol   Protocol      `json:"protocol,omitempty"`
	Restart    RestartPolicy `json:"restart,omitempty"`
	// MaxRestarts bounds the restarts in a row. A minute of running resets the count.
	MaxRestarts *int `json:"max_restarts,omitempty"`
	// StopTimeout is the time between SIGTERM and SIGKILL.
	StopTimeout *Duration         `json:"stop_timeout,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Limits      Limits            `json:"limits,omitzero"`

	// The rest applies to ProtocolACP alone. A timeout of zero never runs out.

	// Model is recorded with a run when the agent names none.
	Model      string      `json:"model,omitempty"`
	MCPServers []MCPServer `json:"mcp_servers,omitzero"`
	// Tools says what to answer when the agent asks to use a kind of tool. The default is ToolAsk.
	Tools map[ToolKind]ToolRule `json:"tools,omitempty"`
	// Approvers are the only principals who may decide approvals, if it is set.
	Approvers []string `json:"approvers,omitzero"`
	// ApprovalTimeout is when a request for permission expires, and counts as denied.
	ApprovalTimeout *Duration `json:"approval_timeout,omitempty"`
	// IdleTimeout is when a process with no run is stopped.
	IdleTimeout *Duration `json:"idle_timeout,omitempty"`
	// HandshakeTimeout bounds the answer to initialize, and the opening of each session.
	HandshakeTimeout *Duration `json:"handshake_timeout,omitempty"`
	// SilenceTimeout fails a turn that sends nothing, and awaits no approval, for this long.
	SilenceTimeout *Duration `json:"silence_timeout,omitempty"`
}

// MCPServer is a server of the Model Context Protocol, for the agent to start
// (Command) or to connect to (URL). A reply shows only names.
type MCPServer struct {
	Name    string   `json:"name"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	Env     Env      `json:"env,omitempty"`
	URL     string   `json:"url,omitempty"`
	// Type is "http", the default, or "sse".
	Type    string `json:"type,omitempty"`
	Headers Env    `json:"headers,omitempty"`
}

// ToolRule is the answer to a request for permission.
type ToolRule string

// The rules for tools.
const (
	ToolAllow ToolRule = "allow"
	ToolAsk   ToolRule = "ask"
	ToolDeny  ToolRule = "deny"
)

// Hidden stands in a reply for a value that may be secret.
const Hidden = "(hidden)"

// Protocol is what an agent speaks on its standard input and output.
type Protocol string

// The protocols.
const (
	// ProtocolPlain is any command: its output is its log.
	ProtocolPlain Protocol = "plain"
	// ProtocolACP is the Agent Client Protocol, version 1.
	ProtocolACP Protocol = "acp"
)

// RestartPolicy says which endings start an agent again.
type RestartPolicy string

// The restart policies.
const (
	RestartNever     RestartPolicy = "never"
	RestartOnFailure RestartPolicy = "on-failure"
	RestartAlways    RestartPolicy = "always"
)

// Limits bound what an agent may spend. Zero means no limit.
type Limits struct {
	// MaxTokens and MaxToolCalls are budgets: reaching one pauses the agent.
	MaxTokens    int64 `json:"max_tokens,omitempty"`
	MaxToolCalls int64 `json:"max_tool_calls,omitempty"`
	// Period renews the budgets.
	Period Duration `json:"period,omitempty"`
	// MaxMemoryKB and MaxRuntime end the agent as failed. Time spent paused
	// is not runtime.
	MaxMemoryKB int64    `json:"max_memory_kb,omitempty"`
	MaxRuntime  Duration `json:"max_runtime,omitempty"`
}

// Command is an argument list, or a line for sh -c. In JSON it is an array or
// a string.
type Command struct {
	Argv  []string
	Shell string
}

// IsZero reports whether no command was given.
func (c Command) IsZero() bool { return c.Argv == nil && c.Shell == "" }

// MarshalJSON implements [json.Marshaler].
func (c Command) MarshalJSON() ([]byte, error) {
	if c.Argv != nil {
		return json.Marshal(c.Argv)
	}
	return json.Marshal(c.Shell)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Command) UnmarshalJSON(data []byte) error {
	*c = Command{}
	if json.Unmarshal(data, &c.Shell) == nil || json.Unmarshal(data, &c.Argv) == nil {
		return nil
	}
	return errors.New(`command must be a list of strings such as ["python3", "main.py"], or one string for sh -c`)
}

// Duration is a [time.Duration] that is written with its unit, such as "10s".
type Duration time.Duration

// String formats d as [time.Duration] does.
func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It refuses a negative duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%.40q is not a duration: write a number and a unit, such as "500ms", "10s", "15m" or "24h"`, text)
	}
	*d = Duration(parsed)
	return nil
}
