package wire

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/acpd/acpd/config/jsonenc"
)

// EventType names a kind of event. Later releases may add more.
type EventType string

// The event types.
const (
	EventStateChange    EventType = "StateChange"
	EventProgressUpdate EventType = "ProgressUpdate"
	EventLogLine        EventType = "LogLine"
	EventRemoved        EventType = "Removed"
	EventGap            EventType = "Gap"
	EventEnd            EventType = "End"

	EventRunChange         EventType = "RunChange"
	EventRunUpdate         EventType = "RunUpdate"
	EventApprovalRequested EventType = "ApprovalRequested"
	EventApprovalDecided   EventType = "ApprovalDecided"
	EventToolAllowed       EventType = "ToolAllowed"

	EventModelCall   EventType = "ModelCall"
	EventJobFired    EventType = "JobFired"
	EventBudgetAlert EventType = "BudgetAlert"
)

// ProgressAlias is another name for ProgressUpdate in a filter.
const ProgressAlias EventType = "Progress"

// EventTypes lists the event types that a filter may name.
func EventTypes() []EventType {
	return []EventType{
		EventStateChange, EventProgressUpdate, EventLogLine, EventRemoved, EventGap, EventEnd,
		EventRunChange, EventRunUpdate, EventApprovalRequested, EventApprovalDecided, EventModelCall, EventJobFired,
		EventBudgetAlert, EventToolAllowed,
	}
}

// Event is the params of the notification "event". Of the fields after Time,
// only the one that belongs to Type is set.
type Event struct {
	Subscription string `json:"subscription,omitempty"`
	// Seq numbers the stored events: all but LogLine, LogBlock, Gap and End.
	Seq uint64 `json:"seq,omitempty"`
	// In a fleet's subscription, Seq is the event's number in the fleet, and NodeSeq
	// is its number on the Node where it happened.
	Node    string    `json:"node,omitempty"`
	NodeSeq uint64    `json:"node_seq,omitempty"`
	Type    EventType `json:"type"`
	AgentID string    `json:"agent_id,omitempty"`
	RunID   string    `json:"run_id,omitempty"`
	Time    time.Time `json:"time"`
	*StateChange
	*ProgressUpdate
	*LogLine
	*Gap
	*ModelCall
	// RunChange is inlined in JSON, as the embedded ones are.
	RunChange *RunChange `json:"-"`
	// Update is an update of the Agent Client Protocol, as the agent wrote it.
	Update json.RawMessage `json:"update,omitempty"`
	// FromSandbox says that the Update is the daemon's notice of a refused host. An agent cannot set it.
	FromSandbox bool         `json:"from_sandbox,omitempty"`
	Block       *LogBlock    `json:"block,omitempty"`
	Approval    *Approval    `json:"approval,omitempty"`
	Allowed     *ToolAllowed `json:"allowed,omitempty"`
	Firing      *Firing      `json:"firing,omitempty"`
	Alert       *BudgetAlert `json:"alert,omitempty"`
}

// plainEvent has the fields of an Event without its methods. Event needs its
// own JSON methods because RunChange and StateChange have the same keys.
type plainEvent Event

type runChangeEvent struct {
	*plainEvent
	OldState *RunState `json:"old_state"`
	NewState RunState  `json:"new_state"`
}

// MarshalJSON implements [json.Marshaler].
func (e Event) MarshalJSON() ([]byte, error) {
	if c := e.RunChange; c != nil {
		return jsonenc.Marshal(runChangeEvent{(*plainEvent)(&e), c.OldState, c.NewState})
	}
	update := e.Update
	e.Update = nil
	head, err := jsonenc.Marshal(plainEvent(e))
	if err != nil || len(update) == 0 {
		return head, err
	}
	// An update may be many megabytes, which the encoder would copy several times.
	const key = `,"update":`
	out := bytes.NewBuffer(make([]byte, 0, len(head)+len(key)+len(update)))
	out.Write(bytes.TrimSuffix(head, []byte("}")))
	out.WriteString(key)
	if err := json.Compact(out, update); err != nil {
		return nil, err
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Event) UnmarshalJSON(data []byte) error {
	*e = Event{}
	if err := json.Unmarshal(data, (*plainEvent)(e)); err != nil || e.Type != EventRunChange {
		return err
	}
	e.StateChange, e.RunChange = nil, new(RunChange)
	return json.Unmarshal(data, e.RunChange)
}

// EventBatch is the params of the notification "events".
type EventBatch struct {
	Subscription string  `json:"subscription"`
	Events       []Event `json:"events"`
}

// StateChange says that an agent entered a state.
type StateChange struct {
	Name string `json:"name"`
	// OldState is nil for a new agent.
	OldState *State  `json:"old_state"`
	NewState State   `json:"new_state"`
	Reason   *Reason `json:"reason"`
	ExitCode *int    `json:"exit_code"`
}

// ProgressUpdate carries what an agent last reported.
type ProgressUpdate struct {
	Progress    float64 `json:"progress"`
	CurrentTask *string `json:"current_task"`
	TokensUsed  int64   `json:"tokens_used"`
	ToolCalls   int64   `json:"tool_calls"`
}

// LogLine is a line of an agent's output, or a piece of one.
type LogLine struct {
	// Line counts from 1 for each agent, across restarts.
	Line uint64 `json:"line"`
	// Stream is "stdout" or "stderr".
	Stream  string `json:"stream"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Partial says that the stream's next LogLine continues this one.
	Partial bool `json:"partial"`
}

// Gap names a range that has been deleted, both ends included: line numbers when the
// event has an AgentID, and otherwise values of Seq.
type Gap struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

// Level is the severity of a log line.
type Level string

// The levels.
const (
	LevelDebug Level = "debug"
	LevelInfo  Level = "info"
	LevelWarn  Level = "warn"
	LevelError Level = "error"
)

// Levels lists every level, least severe first.
func Levels() []Level { return []Level{LevelDebug, LevelInfo, LevelWarn, LevelError} }
