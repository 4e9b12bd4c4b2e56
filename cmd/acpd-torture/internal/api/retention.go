package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// DatedStatus is a Status with the fields by which retention goes.
type DatedStatus struct {
	Status
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at"`
}

// DatedRun is a Run with the fields by which retention goes.
type DatedRun struct {
	Run
	SessionID string    `json:"session_id"`
	CreatedAt time.Time `json:"created_at"`
}

// DatedPage is a page of agents, runs, sessions or audit records.
type DatedPage struct {
	Agents   []DatedStatus `json:"agents"`
	Runs     []DatedRun    `json:"runs"`
	Sessions []struct {
		SessionID string `json:"session_id"`
	} `json:"sessions"`
	Records []struct {
		Time time.Time `json:"time"`
	} `json:"records"`
	NextCursor string `json:"next_cursor"`
	Seq        uint64 `json:"seq"`
}

// GappedPage is a page of a log, with the Gap events for the lines that have been deleted.
type GappedPage struct {
	Lines []Event `json:"lines"`
	Gaps  []Event `json:"gaps"`
	More  bool    `json:"more"`
}

// Backup begins a backup, and returns its archive, which must be closed.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/backup", nil)
	if err != nil {
		return nil, err
	}
	request.Header = c.header()
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var reply Message
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return nil, fmt.Errorf("%s: %w", response.Status, err)
	} else if reply.Error == nil {
		return nil, &Refusal{Message: response.Status}
	}
	return nil, reply.Error
}
