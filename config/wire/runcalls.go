package wire

import (
	"encoding/json"
	"errors"
)

// PromptParams are the params of prompt. They need a Profile, an AgentID or a SessionID.
type PromptParams struct {
	Profile string `json:"profile,omitempty"`
	AgentID string `json:"agent_id,omitempty"`
	Message Prompt `json:"message"`
	// SessionID continues a session. Without it the run begins a new one.
	SessionID string `json:"session_id,omitempty"`
	// ClientMsgID makes a retry return the run of the first attempt.
	ClientMsgID string `json:"client_msg_id,omitempty"`
	// OnBehalfOf acts for another principal, with the rights that both have. It
	// needs the permission impersonate.
	OnBehalfOf string `json:"on_behalf_of,omitempty"`
}

// Prompt is text, or content blocks of the Agent Client Protocol. In JSON it is
// a string or an array.
type Prompt struct {
	Text   string
	Blocks []json.RawMessage
}

// MarshalJSON implements [json.Marshaler].
func (p Prompt) MarshalJSON() ([]byte, error) {
	if p.Blocks != nil {
		return json.Marshal(p.Blocks)
	}
	return json.Marshal(p.Text)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Prompt) UnmarshalJSON(data []byte) error {
	*p = Prompt{}
	if json.Unmarshal(data, &p.Text) == nil || json.Unmarshal(data, &p.Blocks) == nil {
		return nil
	}
	return errors.New(`message must be a string, or a list of content blocks such as [{"type": "text", "text": "Hello"}]`)
}

// RunRef is the params of run.get and run.cancel.
type RunRef struct {
	RunID string `json:"run_id"`
}

// RunWaitParams are the params of run.wait, which returns once the run is final
// or awaits an approval.
type RunWaitParams struct {
	RunID string `json:"run_id"`
	// Timeout ends the wait with the run as it is. Nil waits for ever.
	Timeout *Duration `json:"timeout,omitempty"`
}

// RunListParams are the params of run.list.
type RunListParams struct {
	SessionID string   `json:"session_id,omitempty"`
	State     RunState `json:"state,omitempty"`
	Page
}

// RunList is the result of run.list, oldest first. A page of long runs may
// hold fewer than its limit and still have a next.
type RunList struct {
	Runs []Run `json:"runs"`
	PageInfo
}

// SessionListParams are the params of session.list.
type SessionListParams struct {
	Profile string `json:"profile,omitempty"`
	Page
}

// SessionList is the result of session.list, oldest first.
type SessionList struct {
	Sessions []Session `json:"sessions"`
	PageInfo
}

// ApprovalListParams are the params of approval.list.
type ApprovalListParams struct {
	RunID string `json:"run_id,omitempty"`
	Page
}

// ApprovalList is the result of approval.list: those pending, oldest first.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
	PageInfo
}

// DecideParams are the params of approval.decide. The first decision stands,
// and repeating it succeeds.
type DecideParams struct {
	ApprovalID string `json:"approval_id"`
	// Approved must be set.
	Approved *bool  `json:"approved"`
	Reason   string `json:"reason,omitempty"`
	// Continue lets the agent go on after a denial, which otherwise ends the run.
	Continue bool `json:"continue,omitempty"`
}
