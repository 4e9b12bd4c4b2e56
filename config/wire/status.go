package wire

import "time"

// State is where an agent is in its life.
type State string

// The states of an agent. The last three are final.
const (
	StateStarting  State = "starting"
	StateRunning   State = "running"
	StatePaused    State = "paused"
	StateStopping  State = "stopping"
	StateBackoff   State = "backoff"
	StateStopped   State = "stopped"
	StateCompleted State = "completed"
	StateFailed    State = "failed"
)

// States lists every state.
func States() []State {
	return []State{
		StateStarting, StateRunning, StatePaused, StateStopping, StateBackoff,
		StateStopped, StateCompleted, StateFailed,
	}
}

// Final reports whether an agent stays in s until someone restarts it.
func (s State) Final() bool {
	return s == StateStopped || s == StateCompleted || s == StateFailed
}

// Reason says why an agent is in its state. Later releases may add more.
type Reason string

// The reasons for a state.
const (
	ReasonRequested     Reason = "requested"
	ReasonExited        Reason = "exited"
	ReasonSignaled      Reason = "signaled"
	ReasonStartFailed   Reason = "start_failed"
	ReasonMaxRestarts   Reason = "max_restarts"
	ReasonShutdown      Reason = "shutdown"
	ReasonIdle          Reason = "idle"
	ReasonProtocolError Reason = "protocol_error"
	ReasonLost          Reason = "lost"
	ReasonMaxTokens     Reason = "max_tokens"
	ReasonMaxToolCalls  Reason = "max_tool_calls"
	ReasonMaxMemory     Reason = "max_memory_kb"
	ReasonMaxRuntime    Reason = "max_runtime"
)

// Status describes one agent. A nil field is null in JSON: it does not apply yet.
type Status struct {
	AgentID string            `json:"agent_id"`
	Name    string            `json:"name"`
	Owner   string            `json:"owner"`
	Node    string            `json:"node"`
	Profile *string           `json:"profile"`
	Labels  map[string]string `json:"labels"`
	State   State             `json:"state"`
	Reason  *Reason           `json:"reason"`
	// Detail explains the reason in a sentence, such as why a start failed.
	Detail      string  `json:"detail,omitempty"`
	Progress    float64 `json:"progress"`
	CurrentTask *string `json:"current_task"`
	// PID is the command's own process id, while it runs.
	PID      *int `json:"pid"`
	ExitCode *int `json:"exit_code"`
	// Signal names the signal that ended the command, such as "SIGKILL".
	Signal    *string    `json:"signal"`
	Restarts  int        `json:"restarts"`
	CreatedAt time.Time  `json:"created_at"`
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	Metrics   Metrics    `json:"metrics"`
	// Budget is set while an unfinished agent has a limit on tokens or tool calls.
	Budget *Budget `json:"budget,omitempty"`
	Spec   Spec    `json:"spec"`
	// Durable is present, and false, while a full disk keeps this state from
	// being stored.
	Durable *bool `json:"durable,omitempty"`
}

// Metrics cover all of an agent's processes. All but MemoryKB add up across restarts.
type Metrics struct {
	CPUTimeMS  int64 `json:"cpu_time_ms"`
	MemoryKB   int64 `json:"memory_kb"`
	TokensUsed int64 `json:"tokens_used"`
	ToolCalls  int64 `json:"tool_calls"`
}

// Budget is what counts against an agent's limits: all that its owner has spent
// on its profile in this period, or with no profile what it has spent itself.
type Budget struct {
	TokensUsed int64      `json:"tokens_used"`
	ToolCalls  int64      `json:"tool_calls"`
	RenewsAt   *time.Time `json:"renews_at"`
}

// Profile is a named spec from the daemon's configuration.
type Profile struct {
	Name      string `json:"name"`
	Autostart bool   `json:"autostart"`
	// Requires lists the permissions needed to use it, beyond the method's own.
	Requires []Permission `json:"requires"`
	Spec     Spec         `json:"spec"`
	// Node is set in a fleet.
	Node string `json:"node,omitempty"`
}
