package model

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
)

// A request is the body of a call, in either API.
type request struct {
	Model     string    `json:"model"`
	MaxTokens int64     `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	Messages  []message `json:"messages"`
	// StreamOptions is added by a gateway, without which a streamed chat has no usage.
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// client makes a new connection for each call, so that none is sent again, and uses no proxy.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// A Reply is as much as has arrived of the answer to a call.
type Reply struct {
	Status int
	// Text is the header and the body.
	Text string
}

// Call makes a call at the address and with the key that the environment gives, as a vendor's SDK does.
func Call(o Order) (Reply, error) {
	url, header := os.Getenv("OPENAI_BASE_URL")+"/chat/completions", http.Header{"Authorization": {"Bearer " + os.Getenv("OPENAI_API_KEY")}}
	if o.API == Anthropic {
		url, header = os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", http.Header{"X-Api-Key": {os.Getenv("ANTHROPIC_API_KEY")}}
	}
	post, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(o.body())) //nolint:noctx // a call that is held waits for as long as it takes
	if err != nil {
		return Reply{}, err
	}
	post.Header = header
	response, err := client.Do(post)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Text: fmt.Sprintf("%v %s", response.Header, body)}, err
}

func (o Order) body() []byte {
	r := request{Model: Name, MaxTokens: o.Cap(), Stream: o.Stream, Messages: []message{{Role: "user", Content: string(api.Encode(o))}}}
	r.Messages[0].Content += strings.Repeat(" ", int(o.RequestBytes())-len(api.Encode(r)))
	return api.Encode(r)
}
