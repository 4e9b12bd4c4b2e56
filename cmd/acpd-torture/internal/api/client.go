package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
)

// origin only fills in the Host header: a Client's dialer decides where requests go.
const origin = "http://localhost"

// A Client reaches the daemon over one kind of socket.
type Client struct {
	http  *http.Client
	token string
}

// NewClient returns a client that makes a new connection for each request, so
// that none is sent again behind its caller's back.
func NewClient(token string, dial func(context.Context) (net.Conn, error)) *Client {
	return &Client{token: token, http: &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
	}}}
}

func (c *Client) header() http.Header { return http.Header{"Authorization": {"Bearer " + c.token}} }

// post returns a response with the status 200 or 202, whose body must be closed. It sends the extra headers that are not empty.
func (c *Client) post(ctx context.Context, path string, extra map[string]string, body any) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, origin+path, bytes.NewReader(Encode(body)))
	if err != nil {
		return nil, err
	}
	request.Header = c.header()
	for name, value := range extra {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode == http.StatusOK || response.StatusCode == http.StatusAccepted {
		return response, err
	}
	defer response.Body.Close()
	var explained struct {
		Error  json.RawMessage `json:"error"`
		Reason string          `json:"reason"`
	}
	if err := json.NewDecoder(response.Body).Decode(&explained); err != nil {
		return nil, fmt.Errorf("%s: %w", response.Status, err)
	}
	// AuraBoot's error is a string, and the others' an object.
	refusal := &Refusal{Message: string(explained.Error)}
	refusal.Data.Reason = explained.Reason
	if explained.Reason == "" {
		err = json.Unmarshal(explained.Error, refusal)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", response.Status, err)
	}
	return nil, refusal
}

// Call makes a call by POST.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	response, err := c.post(ctx, "/rpc", nil, Request(Encode(1), method, params))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply Message
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return err
	}
	return reply.Outcome(result)
}

// Outcome decodes a reply into result, or returns its error.
func (m Message) Outcome(result any) error {
	if m.Error != nil {
		return m.Error
	}
	return json.Unmarshal(m.Result, result)
}

// A ServerEvent is one of a stream of server-sent events.
type ServerEvent struct{ ID, Name, Data string }

// Stream posts a request, and passes each whole event of the response to take
// until that reports the last. A stream that ends sooner is an error.
func (c *Client) Stream(ctx context.Context, path, lastEventID string, body any, take func(ServerEvent) (last bool, err error)) error {
	response, err := c.post(ctx, path, map[string]string{"Last-Event-ID": lastEventID}, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var event ServerEvent
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "id":
			event.ID = value
		case field == "event":
			event.Name = value
		case field == "data":
			event.Data = value
		case line == "\n" && event.Data != "":
			if last, err := take(event); last || err != nil {
				return err
			}
			event = ServerEvent{}
		}
	}
}
