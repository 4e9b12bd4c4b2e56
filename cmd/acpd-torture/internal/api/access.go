package api

import (
	"net/http"
	"time"
)

// The roles, other than the owner's.
const (
	Operator = "operator"
	Viewer   = "viewer"
	Service  = "service"
	Guest    = "guest"
)

// TokenParams are those of token.create and token.revoke.
type TokenParams struct {
	Name    string `json:"name"`
	Role    string `json:"role,omitempty"`
	Replace bool   `json:"replace,omitempty"`
}

// OK is the outcome of a call that was not refused.
const OK = "ok"

// An AuditRecord tells of a change, or of some refusals.
type AuditRecord struct {
	Time    time.Time `json:"time"`
	Caller  string    `json:"caller"`
	Method  string    `json:"method"`
	AgentID string    `json:"agent_id,omitempty"`
	RunID   string    `json:"run_id,omitempty"`
	Subject string    `json:"subject,omitempty"`
	Outcome string    `json:"outcome"`
	TraceID string    `json:"trace_id"`
	Count   int       `json:"count,omitempty"`
}

// Traced returns a client whose calls have a trace id, of 32 hexadecimal digits.
func (c *Client) Traced(traceID string) *Client {
	return &Client{token: c.token, http: &http.Client{Transport: tracer{traceID: traceID, next: c.http.Transport}}}
}

type tracer struct {
	traceID string
	next    http.RoundTripper
}

func (t tracer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Traceparent", "00-"+t.traceID+"-0000000000000001-01")
	return t.next.RoundTrip(r)
}
