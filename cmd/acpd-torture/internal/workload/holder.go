//go:build linux

package workload

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A holder has a token. Each call that it makes has a trace id, by which its audit records are known.
type holder struct {
	*Workload
	name, role string
	client     *api.Client
	// ended says that the daemon has acknowledged the token's end.
	ended bool
	// note is given each request when it is over, with its result if it has one.
	note func(history.Request, json.RawMessage)
}

// newAdmin returns the holder of a new token with the owner's role.
func (m *Workload) newAdmin(ctx context.Context, name string, note func(history.Request, json.RawMessage)) (*holder, error) {
	transports, err := m.newPrincipal(ctx, name, api.Owner)
	if err != nil {
		return nil, err
	}
	return &holder{Workload: m, name: name, role: api.Owner, client: transports[0].client, note: note}, nil
}

// createToken returns the holder of a new token, which replaces any other of that name.
func (h *holder) createToken(ctx context.Context, name, role string) (*holder, error) {
	var created struct{ Token string }
	err := h.ask(ctx, history.Ask{Method: "token.create", Subject: name}, api.TokenParams{Name: name, Role: role, Replace: true}, &created)
	client := api.NewClient(created.Token, h.daemon.Dialer("unix"))
	return &holder{Workload: h.Workload, name: name, role: role, client: client, note: h.note}, err
}

func (h *holder) newRequest(ask history.Ask) history.Request {
	var id [16]byte
	rand.Read(id[:])
	return history.Request{TraceID: hex.EncodeToString(id[:]), Holder: h.name, Role: h.role, Ended: h.ended, Ask: ask}
}

// ask repeats a call until it has an answer that will stand. The result may be nil.
func (h *holder) ask(ctx context.Context, ask history.Ask, params, result any) error {
	r := h.newRequest(ask)
	client := h.client.Traced(r.TraceID)
	var answer json.RawMessage
	err := h.retry(ctx, fmt.Sprint(ask.Method, " by ", h.name), func(ctx context.Context) error {
		began := time.Now()
		err := client.Call(ctx, ask.Method, params, &answer)
		r.Tries = append(r.Tries, h.try(ask, began, err))
		return err
	})
	if err == nil {
		err = acknowledge(&r, answer)
	}
	h.note(r, answer)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(answer, result)
}

func (h *holder) try(ask history.Ask, began time.Time, err error) history.Call {
	return history.Call{Window: since(began), Principal: h.name, Method: ask.Method, AgentID: ask.AgentID, Refusal: refusalIn(err)}
}

// acknowledge completes a request from its result, which names the target if the call has made that.
func acknowledge(r *history.Request, answer json.RawMessage) error {
	r.Acknowledged = true
	var result struct {
		api.Status
		SessionID string `json:"session_id"`
	}
	switch r.Method {
	case "start", "stop", "pause", "resume", "restart", "remove":
		r.Tries[len(r.Tries)-1].Status = &result.Status
		err := json.Unmarshal(answer, &result)
		if r.Method == "start" {
			r.AgentID = result.AgentID
		}
		return err
	case "session.create":
		err := json.Unmarshal(answer, &result)
		r.Subject = result.SessionID
		return err
	}
	return nil
}

// onAgent makes a call whose only param is an agent.
func (h *holder) onAgent(ctx context.Context, method string, a api.Status, result any) error {
	return h.ask(ctx, history.Ask{Method: method, AgentID: a.AgentID, Whose: a.Owner}, api.Params{AgentID: a.AgentID}, result)
}

// finish stops an agent, and reports whether its end came to be stored.
func (h *holder) finish(ctx context.Context, a api.Status) bool {
	if h.onAgent(ctx, "stop", a, nil) != nil {
		return false
	}
	return nil == h.retry(ctx, "the end of "+a.AgentID, func(ctx context.Context) error {
		var status api.Status
		err := h.onAgent(ctx, "wait", a, &status)
		if err == nil && !status.Stored() {
			return errNotYet
		}
		return err
	})
}

// readPages returns all the items of a list, which its pages have under a key.
func readPages[T any](ctx context.Context, h *holder, method, key string) (all []T, err error) {
	for cursor, more := "", true; more; more = cursor != "" {
		var page map[string]json.RawMessage
		if err := h.ask(ctx, history.Ask{Method: method}, api.Params{Cursor: cursor}, &page); err != nil {
			return nil, fmt.Errorf("%s fails: %w", method, err)
		}
		var items []T
		if err := json.Unmarshal(page[key], &items); err != nil {
			return nil, err
		}
		all, cursor = append(all, items...), ""
		_ = json.Unmarshal(page["next_cursor"], &cursor) // the last page has none
	}
	return all, nil
}
