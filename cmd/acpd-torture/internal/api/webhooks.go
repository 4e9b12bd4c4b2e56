package api

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// A Firing is one occasion on which a job was due.
type Firing struct {
	Job      string    `json:"job"`
	Time     time.Time `json:"time"`
	Trigger  string    `json:"trigger"`
	Delivery string    `json:"delivery,omitempty"`
	Outcome  string    `json:"outcome"`
	Detail   string    `json:"detail,omitempty"`
	RunID    string    `json:"run_id,omitempty"`
	AgentID  string    `json:"agent_id,omitempty"`
}

// The triggers and the outcomes of a firing that are told apart.
const (
	BySchedule = "schedule"
	ByWebhook  = "webhook"

	FiringStarted = "started"
	FiringFailed  = "failed"
)

// A Notification is the body that a notifier posts.
type Notification struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Event     string    `json:"event"`
	Timestamp time.Time `json:"timestamp"`
	Seq       uint64    `json:"seq"`
	AgentID   string    `json:"agent_id,omitempty"`
	RunID     string    `json:"run_id,omitempty"`
}

// A Secret is the key of a webhook, in either direction.
type Secret []byte

// String returns the secret as its file holds it.
func (s Secret) String() string { return "whsec_" + base64.StdEncoding.EncodeToString(s) }

func hmacOf(key, text []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(text)
	return mac.Sum(nil)
}

// StandardSignature returns the signature that Standard Webhooks defines, for a request with this id and timestamp.
func (s Secret) StandardSignature(header http.Header, body []byte) string {
	signed := fmt.Appendf(nil, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
	return "v1," + base64.StdEncoding.EncodeToString(hmacOf(s, signed))
}

// A Sender returns the headers by which a delivery gives its id, and proves that it knows a secret.
type Sender func(secret Secret, id string, body []byte) http.Header

// Senders are the three kinds that the daemon understands.
var Senders = []Sender{
	func(secret Secret, id string, body []byte) http.Header {
		header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(time.Now().Unix(), 10)}}
		header.Set("Webhook-Signature", secret.StandardSignature(header, body))
		return header
	},
	func(secret Secret, id string, body []byte) http.Header {
		signature := "sha256=" + hex.EncodeToString(hmacOf([]byte(secret.String()), body))
		return http.Header{"X-Github-Delivery": {id}, "X-Hub-Signature-256": {signature}}
	},
	func(secret Secret, id string, _ []byte) http.Header {
		return http.Header{"Idempotency-Key": {id}, "Authorization": {"Bearer " + secret.String()}}
	},
}

// Deliver posts to a job's webhook, without the client's token.
func (c *Client) Deliver(ctx context.Context, job string, header http.Header, body []byte) (Firing, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, origin+"/hooks/"+job, bytes.NewReader(body))
	if err != nil {
		return Firing{}, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return Firing{}, err
	}
	defer response.Body.Close()
	var answer struct {
		Firing
		Error *Refusal `json:"error"`
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return Firing{}, fmt.Errorf("%s: %w", response.Status, err)
	} else if answer.Error != nil {
		return Firing{}, answer.Error
	}
	return answer.Firing, nil
}
