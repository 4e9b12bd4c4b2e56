package turns

import "github.com/acpd/acpd/config/wire"

// A Census counts what is under way.
type Census struct {
	// Runs holds the unfinished runs, by state.
	Runs map[wire.RunState]int
	// Approvals are those that are pending.
	Approvals int
}

// Census reads no run and waits for no conversation.
func (s *Service) Census() Census {
	total := Census{Runs: map[wire.RunState]int{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.live {
		if part := c.census.Load(); part != nil {
			total.Approvals += part.Approvals
			for state, n := range part.Runs {
				total.Runs[state] += n
			}
		}
	}
	return total
}

// OnRunEnd has ended called once for each run, when its end has been stored.
// It must be set before the first conversation.
func (s *Service) OnRunEnd(ended func(profile string, outcome wire.RunState)) { s.runEnded = ended }

// takeCensus publishes the conversation's counts. Its memory must be as it is stored.
func (c *conversation) takeCensus() {
	census := &Census{Runs: map[wire.RunState]int{}}
	for _, r := range c.runs {
		census.Runs[r.State]++
		census.Approvals += len(r.pending)
	}
	c.census.Store(census)
}

// countDraft accounts for a draft that has just been stored.
func (c *conversation) countDraft() {
	if len(c.draft.runs)+len(c.draft.approvals) == 0 {
		return // most drafts are only chunks of a reply
	}
	c.takeCensus()
	for _, e := range c.draft.events {
		if change := e.RunChange; change != nil && change.NewState.Final() && c.service.runEnded != nil {
			c.service.runEnded(c.process.Profile, change.NewState)
		}
	}
}
