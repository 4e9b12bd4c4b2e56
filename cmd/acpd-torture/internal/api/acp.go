package api

// The options of a request for permission, as the daemon names them to editors.
const (
	Allow  = "allow"
	Reject = "reject"
)

// Option returns the option that gives a verdict.
func Option(approved bool) string {
	if approved {
		return Allow
	}
	return Reject
}

// Chunk is the kind of an update that holds a piece of a reply.
const Chunk = "agent_message_chunk"

// SessionParams has the params of the Agent Client Protocol's session methods, in both directions.
type SessionParams struct {
	SessionID string   `json:"sessionId"`
	Prompt    []Block  `json:"prompt,omitempty"`
	Update    Update   `json:"update,omitzero"`
	ToolCall  ToolCall `json:"toolCall,omitzero"`
	Options   []Choice `json:"options,omitempty"`
}

// ToolCall is what permission is asked for.
type ToolCall struct {
	ToolCallID string `json:"toolCallId"`
	Kind       string `json:"kind"`
}

// Choice is an answer that a request for permission offers.
type Choice struct {
	OptionID string `json:"optionId"`
	Name     string `json:"name"`
	Kind     string `json:"kind"`
}

// Permission is the answer to a request for permission.
type Permission struct {
	Outcome Outcome `json:"outcome"`
}

// Outcome is "selected" with an option, or "cancelled".
type Outcome struct {
	Outcome  string `json:"outcome"`
	OptionID string `json:"optionId,omitempty"`
}

// Handshake is the params and the result of initialize.
type Handshake struct {
	ProtocolVersion int `json:"protocolVersion"`
}

// TurnEnd is the result of session/prompt.
type TurnEnd struct {
	StopReason string `json:"stopReason"`
	// Pending is CloudBase's, for a stream that ends at an approval.
	Pending struct {
		ToolUseID string `json:"toolUseId"`
	} `json:"pendingPermission,omitzero"`
}

// Text returns a prompt of one block.
func Text(text string) []Block { return []Block{{Type: "text", Text: text}} }
