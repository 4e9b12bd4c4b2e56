package history

import "github.com/acpd/acpd/cmd/acpd-torture/internal/api"

// Access is what the part access knows.
type Access struct {
	Requests []Request
	// Trail is the whole audit trail, of every principal, oldest first.
	Trail []api.AuditRecord
}

// A Request is a call with all its tries, which share a trace id that no other call has.
type Request struct {
	TraceID string
	// Holder and Role are the token's. Ended says that its revocation or replacement had been acknowledged.
	Holder, Role string
	Ended        bool `json:",omitempty"`
	Ask
	// Tries are in order. Acknowledged says that the last one succeeded.
	Tries        []Call
	Acknowledged bool
	// Shown are the principals of whom, or of whose things, the result told.
	Shown []string `json:",omitempty"`
}

// An Ask is what a request is for.
type Ask struct {
	Method string
	// AgentID and Subject are its target, as an audit record names that. Whose is the target's owner.
	AgentID string `json:",omitempty"`
	Subject string `json:",omitempty"`
	Whose   string `json:",omitempty"`
	// Command marks a start that names a command, and Limits a resume that raises a budget.
	Command bool `json:",omitempty"`
	Limits  bool `json:",omitempty"`
}

// Window returns the time from a request's first try to the end of its last.
func (r *Request) Window() Window {
	return Window{From: r.Tries[0].From, To: r.Tries[len(r.Tries)-1].To}
}
