package api

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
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

// StandardSignature returns the signature that Standard Webhooks defines.
func (s Secret) StandardSignature(id, timestamp string, body []byte) string {
	return "v1," + base64.StdEncoding.EncodeToString(hmacOf(s, fmt.Appendf(nil, "%s.%s.%s", id, timestamp, body)))
}

// A Sender returns the headers by which a delivery gives its id, and proves that it knows a secret.
type Sender func(secret Secret, id string, body []byte) map[string]string

// Senders are the three kinds that the daemon understands.
var Senders = []Sender{
	func(secret Secret, id string, body []byte) map[string]string {
		now := strconv.FormatInt(time.Now().Unix(), 10)
		return map[string]string{"Webhook-Id": id, "Webhook-Timestamp": now, "Webhook-Signature": secret.StandardSignature(id, now, body)}
	},
	func(secret Secret, id string, body []byte) map[string]string {
		signature := "sha256=" + hex.EncodeToString(hmacOf([]byte(secret.String()), body))
		return map[string]string{"X-GitHub-Delivery": id, "X-Hub-Signature-256": signature}
	},
	func(secret Secret, id string, _ []byte) map[string]string {
		return map[string]string{"Idempotency-Key": id, "Authorization": "Bearer " + secret.String()}
	},
}

// DeliverWith posts to a job's webhook, with the headers that a Sender has made for the body.
func (c *Client) DeliverWith(ctx context.Context, job string, headers map[string]string, body json.RawMessage) (firing Firing, err error) {
	response, err := c.post(ctx, "/hooks/"+job, headers, body)
	if err != nil {
		return firing, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&firing)
	return firing, err
}
