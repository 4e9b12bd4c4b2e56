package fakeagent

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
)

// relay makes one streamed call to a model, as a vendor's SDK would, and says each
// piece of the reply as it arrives. A call that fails is the error of the turn.
func (t *task) relay(model string) {
	if err := t.streamChat(model); err != nil && t.ctx.Err() == nil {
		t.answer("error", obj{"code": -32603, "message": err.Error()})
	}
}

func (t *task) streamChat(model string) error {
	body := encode(obj{"model": model, "stream": true, "messages": []obj{{"role": "user", "content": "Go on."}}})
	request, err := http.NewRequestWithContext(t.ctx, http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(response.Body) // the status is of use without it too
		return fmt.Errorf("the model answered %s: %s", response.Status, said)
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !isData || string(data) == "[DONE]" {
			continue
		}
		for _, choice := range decode[chatChunk](data).Choices {
			t.say(choice.Delta.Content)
		}
	}
	return lines.Err()
}

type chatChunk struct {
	Choices []struct{ Delta struct{ Content string } }
}
