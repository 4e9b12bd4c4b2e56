package turns

import (
	"fmt"
	"slices"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/store"
)

const (
	sharedUsageNotice = "Some model calls were made while another run was in progress in the same process. " +
		"They count for the agent and its owner, but are not in this run's usage. With \"process: session\", each run has its own."
	unpricedNotice = "The model %s has no price, so its calls are not in this run's cost. Add it under the provider's \"prices\"."
)

// A callCursor is a conversation's place in its process's call log. It is stored apart
// from the conversation's record, since the log is still there after that has been deleted.
type callCursor struct {
	Attempt int    `json:"attempt"`
	Line    uint64 `json:"line"`
	// Runs holds the id of the run of each call in flight, by the call's id.
	Runs map[uint64]string `json:"runs,omitempty"`
}

// modelCalls is what a conversation knows of its process's calls.
type modelCalls struct {
	line uint64
	// runs holds the run of each call in flight that has one, by the call's id.
	runs map[uint64]*run
}

// loadCalls must follow the loading of the sessions and their runs.
func (c *conversation) loadCalls(tx store.Tx) {
	c.calls = modelCalls{runs: map[uint64]*run{}}
	if c.process.gateway == nil {
		return
	}
	var cursor callCursor
	if _, damaged := tx.Get(store.CallCursors, []byte(c.process.AgentID), &cursor); damaged != nil {
		c.calls.line = c.process.gateway.CountedCallLine() // rather miss some than count them twice
		return
	}
	if cursor.Attempt != c.process.gateway.Attempt() {
		return
	}
	c.calls.line = cursor.Line
	known := map[string]*run{}
	for _, s := range c.sessions {
		if s.last != nil {
			known[s.last.ID] = s.last
		}
	}
	for id, runID := range cursor.Runs {
		var record runRecord
		if r := c.runs[runID]; r != nil {
			known[runID] = r
		} else if found, err := tx.Get(store.Runs, []byte(runID), &record); known[runID] == nil && found && err == nil {
			known[runID] = newRun(nil, record)
		}
		if r := known[runID]; r != nil {
			c.calls.runs[id] = r
		}
	}
}

// readCalls takes in as much of the call log as one step may read, and reports whether there is more.
// It comes before the frames, so that a run has its whole cost by the time that it ends.
func (c *conversation) readCalls(processEnded bool) (more bool, err error) {
	if c.process.gateway == nil {
		return false, nil
	}
	entries, more, err := c.process.gateway.Calls(c.calls.line, processEnded)
	if len(entries) == 0 || err != nil {
		return false, err
	}
	for _, e := range entries {
		if e.Refusal != nil {
			c.hostRefused(e)
		} else if e.Ended {
			c.callEnded(e)
		} else if r := c.runOfNewCall(); r != nil {
			c.calls.runs[e.ID] = r
		}
		c.calls.line = e.Line
	}
	cursor := callCursor{Attempt: c.process.gateway.Attempt(), Line: c.calls.line, Runs: map[uint64]string{}}
	for id, r := range c.calls.runs {
		cursor.Runs[id] = r.ID
	}
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error { return tx.Put(store.CallCursors, []byte(c.process.AgentID), cursor) })
	return more, nil
}

// runsAtWork returns the runs that the agent may be working on.
func (c *conversation) runsAtWork() []*run {
	candidates := c.turnsInProgress()
	if len(candidates) == 0 {
		for _, s := range c.sessionsWithWork {
			if !s.Hosting.Open && len(s.queue) > 0 {
				candidates = append(candidates, s.queue[0]) // its session is being opened
			}
		}
	}
	return candidates
}

// runOfNewCall returns the run that a call which has just started is for, or nil if that cannot be known.
func (c *conversation) runOfNewCall() *run {
	candidates := c.runsAtWork()
	switch len(candidates) {
	case 0:
		return c.lastEndedRun() // agents make calls after a turn, such as for a title
	case 1:
		return candidates[0]
	}
	for _, r := range candidates {
		if !r.UsageShared {
			r.UsageShared = true
			c.addNotice(r, sharedUsageNotice)
			c.saveRun(r)
		}
	}
	return nil
}

// shouldRefuseHeldCalls reports whether the requests that the gateway holds can only be for r, which was cut short.
// A paused agent cannot take such a request back, and a resume would send it before the agent had read the cancel.
// If another turn is in progress, a request may be for that one.
func (c *conversation) shouldRefuseHeldCalls(r *run) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process.gateway == nil || c.loadedState == nil || !slices.Contains(c.awaitingCleanup, r) || r.State.Final() {
		return false
	}
	return !slices.ContainsFunc(c.turnsInProgress(), func(other *run) bool { return other != r })
}

// lastEndedRun returns the run whose turn ended last, or nil.
func (c *conversation) lastEndedRun() (latest *run) {
	for _, s := range c.sessions {
		if s.last != nil && (latest == nil || s.last.EndedAt.After(latest.EndedAt)) {
			latest = s.last
		}
	}
	return latest
}

// callEnded announces a call, and adds it to its run and session.
func (c *conversation) callEnded(e agents.CallEntry) {
	r := c.calls.runs[e.ID]
	delete(c.calls.runs, e.ID)
	event := wire.Event{Type: wire.EventModelCall, ModelCall: &e.Call}
	if r == nil || r.State.Final() && c.service.checkNotExpired(r.ID) != nil {
		subject := events.Subject{AgentID: c.process.AgentID, Owner: c.process.Owner, Labels: c.process.Spec.Labels}
		c.draft.events = append(c.draft.events, &events.Event{Event: event, Subject: subject})
		return
	}
	c.emit(r, event, 0)
	r.Tokens += e.Call.Total()
	c.saveRun(r)
	if e.Call.CostUSD != nil {
		c.addCost(r, *e.Call.CostUSD)
	} else if !r.Unpriced {
		r.Unpriced = true
		c.addNotice(r, fmt.Sprintf(unpricedNotice, e.Call.Model))
	}
}

// addCost adds to the cost of a run and of its session, which this process may no longer serve.
func (c *conversation) addCost(r *run, cost wire.USD) {
	r.Cost = r.Cost.Plus(cost)
	c.saveRun(r)
	if s := c.sessions[r.SessionID]; s != nil {
		s.Cost = s.Cost.Plus(cost)
		c.draft.sessions = append(c.draft.sessions, s)
		return
	}
	c.draft.writes = append(c.draft.writes, func(tx store.Tx) error {
		var s sessionRecord
		if found, err := tx.Get(store.Sessions, []byte(r.SessionID), &s); !found || err != nil {
			return nil //nolint:nilerr // a session that has expired or is damaged has no cost to add to
		}
		s.Cost = s.Cost.Plus(cost)
		return tx.Put(store.Sessions, []byte(s.ID), &s)
	})
}
