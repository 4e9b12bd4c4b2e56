//go:build interop && linux

package interop

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	// codex-acp begins each reply with a warning unless it has heard of the model.
	modelName = "gpt-5.4"
	modelKey  = "dummy"
	// Every call to the model costs the same.
	inputTokens, outputTokens = 100, 20
	callTokens                = inputTokens + outputTokens
)

type object = map[string]any

// An answer is what the model does when it is next asked: call a tool, or say some chunks.
type answer struct {
	tool      string
	arguments object
	chunks    []string
	// If it is set, the chunks after the first wait until hold is closed.
	hold chan struct{}
}

func say(chunks ...string) answer { return answer{chunks: chunks} }

// A model is a model server that gives the answers it was told to, in order.
type model struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	script   []answer
	requests []string
	answered int
}

func newModel(t *testing.T) *model {
	m, routes := &model{t: t}, http.NewServeMux()
	routes.Handle("POST /v1/chat/completions", m.handler(streamChat))
	routes.Handle("POST /v1/responses", m.handler(streamResponse))
	m.Server = httptest.NewServer(routes)
	t.Cleanup(m.Close)
	return m
}

func (m *model) will(answers ...answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, answers...)
}

// asked returns the bodies of the requests so far, and how many have been answered in full.
func (m *model) asked() (requests []string, answered int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests), m.answered
}

func (m *model) next(request string) (a answer, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	if len(m.script) == 0 {
		m.t.Errorf("the model did not expect request %d", len(m.requests))
		return say("Unexpected."), "unexpected"
	}
	a, m.script = m.script[0], m.script[1:]
	return a, fmt.Sprint("answer_", len(m.requests))
}

func (m *model) handler(dialect func(stream, answer)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string
			Tools []json.RawMessage
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the agent was stopped
		}
		err = json.Unmarshal(body, &request)
		if key := r.Header.Get("Authorization"); err != nil || request.Model != modelName || key != "Bearer "+modelKey {
			m.t.Errorf("a request for the model %q with the key %q (%v)", request.Model, key, err)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		if len(request.Tools) == 0 { // not part of a turn: the agent wants a title for its session
			dialect(stream{w, r, "aside"}, say("A title"))
			return
		}
		a, id := m.next(string(body))
		dialect(stream{w, r, id}, a)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.answered++
	}
}

// A stream is one answer's server-sent events.
type stream struct {
	w  http.ResponseWriter
	r  *http.Request
	id string
}

func (s stream) send(data string) {
	fmt.Fprintf(s.w, "data: %s\n\n", data)
	s.w.(http.Flusher).Flush()
}

// speak passes on an answer's chunks, each when it is due.
func (s stream) speak(a answer, send func(chunk string)) {
	for _, chunk := range a.chunks {
		send(chunk)
		if a.hold != nil {
			select {
			case <-a.hold:
			case <-s.r.Context().Done():
			}
		}
	}
}

func encode(value any) string {
	data, _ := json.Marshal(value) // only maps, lists and scalars
	return string(data)
}

// streamChat answers in the chat completions API.
func streamChat(s stream, a answer) {
	send := func(choice, usage object) {
		choice["index"] = 0
		s.send(encode(object{"id": s.id, "object": "chat.completion.chunk", "model": modelName, "choices": []object{choice}, "usage": usage}))
	}
	s.speak(a, func(chunk string) { send(object{"delta": object{"role": "assistant", "content": chunk}}, nil) })
	reason := "stop"
	if a.tool != "" {
		reason = "tool_calls"
		call := object{"index": 0, "id": s.id, "type": "function", "function": object{"name": a.tool, "arguments": encode(a.arguments)}}
		send(object{"delta": object{"role": "assistant", "tool_calls": []object{call}}}, nil)
	}
	send(object{"delta": object{}, "finish_reason": reason},
		object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": callTokens})
	s.send("[DONE]")
}

// streamResponse answers in the responses API.
func streamResponse(s stream, a answer) {
	send := func(kind string, event object) {
		event["type"] = "response." + kind
		fmt.Fprintf(s.w, "event: %s\n", event["type"])
		s.send(encode(event))
	}
	send("created", object{"response": object{"id": s.id}})
	item := object{"type": "function_call", "call_id": s.id, "name": a.tool, "arguments": encode(a.arguments)}
	if a.tool == "" {
		item = object{"type": "message", "id": s.id, "role": "assistant", "content": []object{}}
		send("output_item.added", object{"item": item})
		s.speak(a, func(chunk string) { send("output_text.delta", object{"item_id": s.id, "delta": chunk}) })
		item["content"] = []object{{"type": "output_text", "text": strings.Join(a.chunks, "")}}
	}
	send("output_item.done", object{"item": item})
	usage := object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": callTokens}
	send("completed", object{"response": object{"id": s.id, "usage": usage}})
}
