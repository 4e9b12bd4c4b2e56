//go:build linux

package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/config/wire"
)

const (
	// Metered is the settings that give a profile a gateway to the Provider. Its
	// budget has each call checked, and is never spent.
	Metered = "providers: [mock], limits: {max_cost_usd: 1000000}"

	chunksInReply = 20
)

// A Provider is a mock of chat completions for many callers at once. It keeps
// its own count of what it has served, for the daemon's to be compared with.
type Provider struct {
	url string

	mu     sync.Mutex
	served count
}

type count struct{ calls, tokens int64 }

func (c count) String() string { return fmt.Sprintf("%d calls of %d tokens", c.calls, c.tokens) }

// NewProvider serves on loopback until ctx ends.
func NewProvider(ctx context.Context) *Provider {
	p := &Provider{}
	server := httptest.NewServer(http.HandlerFunc(p.reply))
	context.AfterFunc(ctx, server.Close)
	p.url = server.URL
	return p
}

// Configuration returns the line that names the provider to a daemon.
func (p *Provider) Configuration() string { return providerAt(p.url) }

func providerAt(url string) string {
	return fmt.Sprintf("providers: [{name: mock, api: openai, url: %q, prices: {m: {input: 1, output: 1}}}]\n", url)
}

func (p *Provider) reply(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // an error here shows as the caller's
	w.Header().Set("Content-Type", "text/event-stream")
	for range chunksInReply {
		send(w, textChunk)
	}
	send(w, lastChunks(p.charge(), chunksInReply))
}

// charge counts a call, and returns its input tokens. Those vary, so that a call
// which is counted twice does not make up for one which is missed.
func (p *Provider) charge() (input int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	input = 1000 + p.served.calls%997
	p.served.calls++
	p.served.tokens += input + chunksInReply
	return input
}

func (p *Provider) count() count {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.served
}

// Calls returns how many calls have been served.
func (p *Provider) Calls() int64 { return p.count().calls }

// Compare fails unless the daemon's usage report comes to have exactly the calls
// and tokens that were served. The connection must be the owner's.
func (p *Provider) Compare(ctx context.Context, conn *acpd.Conn) error {
	var counted, served count
	err := testbed.Until(ctx, "the daemon has counted every call", func() (bool, error) {
		usage, err := acpd.Call[wire.UsageReport](conn, "usage.report", wire.UsageParams{})
		counted, served = count{}, p.count()
		for _, row := range usage.Rows {
			counted.calls += row.Calls
			counted.tokens += row.TokensUsed
		}
		return counted.calls >= served.calls, err
	})
	if err != nil {
		return fmt.Errorf("%w (it has %v, and the provider has served %v)", err, counted, served)
	} else if counted != served {
		return fmt.Errorf("the daemon has counted %v, but the provider has served %v", counted, served)
	}
	return nil
}

// Prompt has the fake agent of a Metered profile make one call, and relay its chunks.
// Without a session it begins one.
func Prompt(profile, sessionID string) wire.PromptParams {
	return wire.PromptParams{Profile: profile, SessionID: sessionID, Message: wire.Prompt{Text: "relay m"}}
}

// Turn sends a Prompt, and returns its run once that has completed with the model's whole reply.
func Turn(conn *acpd.Conn, profile, sessionID string) (wire.Run, error) {
	run, err := acpd.Call[wire.Run](conn, "prompt", Prompt(profile, sessionID))
	if err != nil {
		return run, err
	}
	run, err = acpd.Call[wire.Run](conn, "run.wait", wire.RunWaitParams{RunID: run.RunID})
	if err != nil {
		return run, err
	}
	return run, CheckRun(run)
}

// CheckRun fails unless the run of a Prompt has completed with the model's whole reply.
func CheckRun(run wire.Run) error {
	if run.Error != nil {
		return fmt.Errorf("a run is %s: %s", run.State, *run.Error)
	} else if run.State != wire.RunCompleted || run.Content != strings.Repeat(word, chunksInReply) {
		return fmt.Errorf("a run is %s, with the reply %q", run.State, run.Content)
	}
	return nil
}
