package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
)

// Key is the provider's real key. Every reply quotes it, for a gateway to blot out.
const Key = "sk-torture-only-a-gateway-may-have-this"

// RefusalStatus is that of a call whose fate is Refuse.
const RefusalStatus = http.StatusTooManyRequests

// Text is what the model says in every reply.
const Text = "Your key is " + Key + "."

// A Bill is an entry of the provider's ledger: a call that has reached it.
type Bill struct {
	AgentID  string
	Number   int
	Received time.Time
	// A call that is refused has no tokens, and costs nothing.
	Tokens api.Tokens
	Cost   api.USD
}

// A Provider serves on loopback.
type Provider struct {
	server *httptest.Server
	// midway is called in the middle of each reply.
	midway func(Order)

	mu    sync.Mutex
	bills []Bill
}

// NewProvider starts a provider, which must be closed.
func NewProvider(midway func(Order)) *Provider {
	p := &Provider{midway: midway}
	p.server = httptest.NewServer(p)
	return p
}

// URL returns the base URL of an API.
func (p *Provider) URL(a API) string {
	if a == OpenAI {
		return p.server.URL + "/v1"
	}
	return p.server.URL
}

// Close waits for the calls in flight, and returns the ledger in the order in which calls arrived.
func (p *Provider) Close() []Bill {
	p.server.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bills
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Api-Key") != Key && strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") != Key {
		http.Error(w, "that is not the key", http.StatusUnauthorized)
		return
	}
	var body request
	var o Order
	if json.NewDecoder(r.Body).Decode(&body) != nil || len(body.Messages) != 1 || json.Unmarshal([]byte(body.Messages[0].Content), &o) != nil {
		http.Error(w, "that is not an order", http.StatusBadRequest)
		return
	}
	p.bill(o)
	w.Header().Set("X-Billed-To", Key)
	if o.Fate == Refuse {
		w.WriteHeader(RefusalStatus)
		fmt.Fprintf(w, `{"error":{"message":"The key %s is over its rate limit."}}`, Key)
		return
	}
	// The provider goes on whether or not its caller is still there.
	first, second := o.halves(Text, body.StreamOptions.IncludeUsage)
	_, _ = io.WriteString(w, first)
	_ = http.NewResponseController(w).Flush()
	time.Sleep(o.Takes)
	p.midway(o)
	if o.Fate == BreakOff {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(w, second)
}

func (p *Provider) bill(o Order) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := Bill{AgentID: o.AgentID, Number: o.Number, Received: time.Now()}
	if o.Fate != Refuse {
		b.Tokens, b.Cost = o.Usage(), Cost(o.Usage())
	}
	p.bills = append(p.bills, b)
}
