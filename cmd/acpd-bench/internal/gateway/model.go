//go:build linux

package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

const (
	requestBytes = 60_000
	word         = " word"
	textChunk    = `data: {"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1790000000,` +
		`"model":"m","choices":[{"index":0,"delta":{"content":"` + word + `"},"logprobs":null,"finish_reason":null}],"usage":null}` + "\n\n"
	inputTokens, outputTokens = 15_000, 20
)

// lastChunks end a reply with its usage.
func lastChunks(input, output int64) string {
	return fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", input, output)
}

// send writes a part of a reply at once. An error here shows as the caller's.
func send(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// A model is a mock of chat completions, and its one caller. It sends a chunk only when the
// caller has the one before, so that each is timed alone.
type model struct {
	// request does not ask for usage, which gives a gateway the most to do.
	request []byte
	chunks  int
	// next asks for a chunk, and sentAt then says when it was written.
	next   chan struct{}
	sentAt chan time.Time
}

func newModel(chunks int) *model {
	code := strings.Repeat(`if err != nil {\n\treturn fmt.Errorf(\"read the settings: %w\", err)\n}\n`, 13)
	message := `{"role":"user","content":"` + code + `"},`
	request := `{"model":"m","stream":true,"messages":[` + strings.Repeat(message, requestBytes/len(message)) + `{"role":"user","content":"Go on."}]}`
	return &model{request: []byte(request), chunks: chunks, next: make(chan struct{}, 1), sentAt: make(chan time.Time, 1)}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	send(w, textChunk)
	// The last chunks wait too, so that the work of ending a call is not timed as part of a chunk.
	for i := range m.chunks + 1 {
		select {
		case <-m.next:
		case <-r.Context().Done():
			return
		}
		if i < m.chunks {
			m.sentAt <- time.Now()
			send(w, textChunk)
		}
	}
	send(w, lastChunks(inputTokens, outputTokens))
}

type endpoint struct{ url, key string }

// delays are in milliseconds.
type delays struct{ firstByte, chunk []float64 }

// timeCall makes one call, and adds its delays to those so far.
func (m *model) timeCall(ctx context.Context, client *http.Client, to endpoint, all *delays) error {
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url+"/chat/completions", bytes.NewReader(m.request))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+to.key)
	request.Header.Set("Content-Type", "application/json")
	began := time.Now()
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := readChunk(response.Body); err != nil {
		return err
	}
	all.firstByte = append(all.firstByte, report.Millis(time.Since(began)))
	for range m.chunks {
		m.next <- struct{}{}
		if err := readChunk(response.Body); err != nil {
			return err
		}
		all.chunk = append(all.chunk, report.Millis(time.Since(<-m.sentAt)))
	}
	m.next <- struct{}{}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func readChunk(reply io.Reader) error {
	chunk := make([]byte, len(textChunk))
	n, err := io.ReadFull(reply, chunk)
	if err == nil && string(chunk) == textChunk {
		return nil
	}
	return errors.Join(fmt.Errorf("the reply has %q in the place of a chunk", chunk[:n]), err)
}
