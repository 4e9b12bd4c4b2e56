package turns

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

const (
	contextLostNotice = "The earlier context is lost: the agent could not restore this session, so it goes on in a fresh one."
	noUsageNotice     = "The agent reported no token usage for this turn, so the token budget does not count it."
	sharedToolsNotice = "Another session of this agent is using a tool, so any process that this turn left behind was not ended."
)

// begin sends what the first of a session's waiting runs needs next.
func (c *conversation) begin(s *session) {
	if !s.Hosting.Open {
		c.openSession(s, "")
		return
	} else if c.applySettings(s); s.Hosting.Request != 0 || len(s.queue) == 0 {
		return
	}
	r := s.queue[0]
	var prompt []json.RawMessage
	err := c.service.journal.View(func(tx store.Tx) error {
		_, err := tx.Get(store.Prompts, []byte(r.ID), &prompt)
		return err
	})
	if err != nil {
		c.finish(r, wire.RunFailed, "cannot read its prompt: "+err.Error())
		return
	}
	s.queue, s.last, s.Hosting.Last, s.Prompted = s.queue[1:], r, r.ID, true
	r.SentAt = c.process.Now()
	c.setModel(r)
	c.enter(r, wire.RunRunning)
	if s.Forgot {
		s.Forgot = false
		c.emitUpdate(r, acp.Notice(contextLostNotice))
	}
	c.ask(s, acp.MethodPrompt, acp.Prompt{SessionID: s.RemoteID, Prompt: prompt})
}

// openSession tries the best way to have the session in this process, of those after the one that failed.
func (c *conversation) openSession(s *session, failed string) {
	spec := c.process.Spec
	params := acp.OpenSession{SessionID: s.RemoteID, Cwd: cmp.Or(s.Cwd, spec.Cwd), MCPServers: append(acp.MCPServers(spec.MCPServers), s.MCPServers...)}
	switch {
	case s.Prompted && c.CanResume && failed == "":
		c.ask(s, acp.MethodResumeSession, params)
	case s.Prompted && c.CanLoad && failed != acp.MethodLoadSession:
		c.ask(s, acp.MethodLoadSession, params)
	default:
		params.SessionID = ""
		c.ask(s, acp.MethodNewSession, params)
	}
}

func (c *conversation) sessionOpened(s *session, method string, f acp.Frame) {
	result := acp.Decode[acp.SessionOpened](f.Result)
	switch {
	case f.Error != nil && f.Error.Code == acp.CodeAuthRequired:
		// A process that was started after the login may be needed to see it.
		c.giveUp("it demands a login, so log in as the account that it runs under, or give it a key in env: " + f.Error.Error())
		return
	case f.Error != nil && method != acp.MethodNewSession:
		c.openSession(s, method)
		return
	case f.Error != nil:
		if s.Problem, s.Hosting.Wanted = c.blame("it refused to open a session: "+f.Error.Error()), false; len(s.queue) > 0 {
			c.finish(s.queue[0], wire.RunFailed, s.Problem)
		}
		return
	case method == acp.MethodNewSession:
		if other := c.byRemote[result.SessionID]; result.SessionID == "" || other != nil && other.Hosting.Open && other.Hosting.Request != 0 {
			c.giveUp("it answered session/new without a new session id")
			return
		} else if other != nil {
			other.Hosting.Open = false // an agent with one session at a time, or ids that it counts from 1 again
			c.touch(other)
		}
		s.RemoteID, s.Prompted, s.Forgot = result.SessionID, false, s.Forgot || s.Prompted
	}
	s.Hosting.Applied, s.Offered = 0, acp.Decode[acp.SessionSettings](f.Result)
	s.Hosting.Open, s.Model = true, cmp.Or(result.Model(), s.Model)
}

func (c *conversation) turnEnded(s *session, f acp.Frame, stopping bool) {
	r, result := s.last, acp.Decode[acp.TurnEnded](f.Result)
	s.heardAt, s.askedAt = time.Now(), time.Now()
	c.spend(r, result.Usage.Total()-r.Tokens) // an agent may report each call and the whole turn too
	if r.Cut != nil && !stopping {
		c.endTools(r)
	}
	switch {
	case r.State.Final():
	case r.Cut != nil:
		c.finish(r, r.Cut.State, r.Cut.Explanation)
	case stopping:
		c.finish(r, wire.RunInterrupted, "the agent was stopped")
	case f.Error != nil:
		c.finish(r, wire.RunFailed, c.blame("it failed the turn: "+f.Error.Error()))
	case result.StopReason == acp.StopCancelled && !r.Rejected: // some agents say that after any refusal
		c.finish(r, wire.RunCancelled, "")
	default:
		r.StopReason = result.StopReason[:min(len(result.StopReason), 64)]
		if r.Tokens == 0 && c.process.HasTokenBudget() {
			c.emitUpdate(r, acp.Notice(noUsageNotice))
		}
		c.finish(r, wire.RunCompleted, "")
	}
}

// cutShort has the agent end a turn. The run takes the given state once it has,
// so that by then the run's tools have ended and its tokens are counted.
func (c *conversation) cutShort(r *run, state wire.RunState, explanation string) {
	if r.Cut != nil || r.State.Final() {
		return
	} else if r.session.turn() != r {
		c.finish(r, state, explanation)
		return
	}
	r.Cut, r.cutAt = &cut{State: state, Explanation: explanation, Tools: r.unfinishedTools()}, time.Now()
	c.draft.runs = append(c.draft.runs, r)
	c.send(acp.Notification(acp.MethodCancel, acp.SessionRef{SessionID: r.session.RemoteID}))
	c.cancelApprovals(r)
}

func (r *run) unfinishedTools() (ids []string) {
	for id, tool := range r.tools {
		if !tool.Status.Final() {
			ids = append(ids, id)
		}
	}
	return ids
}

// endTools ends the processes that a turn which was cut short has left running.
// Nothing tells them from those of a turn beside it.
func (c *conversation) endTools(r *run) {
	for _, other := range c.runs {
		if other != r && len(other.unfinishedTools()) > 0 {
			if len(r.Cut.Tools) > 0 && !r.State.Final() {
				c.emitUpdate(r, acp.Notice(sharedToolsNotice))
			}
			return
		}
	}
	c.draft.undone = cmp.Or(c.draft.undone, c.process.EndSessionsSince(r.SentAt))
}

// finish ends a run. The explanation is a denied run's last message, and otherwise its error.
func (c *conversation) finish(r *run, state wire.RunState, explanation string) {
	if r.Cut == nil && state != wire.RunCompleted {
		r.Cut = &cut{State: state, Tools: r.unfinishedTools()}
	}
	r.EndedAt = time.Now().UTC()
	c.cancelApprovals(r)
	switch state {
	case wire.RunDenied:
		c.emitUpdate(r, acp.Encode(acp.Update{Kind: acp.UpdateMessage, MessageID: denialMessageID, Content: acp.TextBlock(explanation)}))
		r.StopReason = string(state)
	case wire.RunCancelled:
		r.StopReason = acp.StopCancelled
	default:
		r.Error = explanation
	}
	c.enter(r, state)
	delete(c.runs, r.ID)
	clear(r.tools)
	s := r.session
	s.queue, s.UpdatedAt = slices.DeleteFunc(s.queue, func(queued *run) bool { return queued == r }), r.EndedAt
	c.touch(s)
}

func (c *conversation) enter(r *run, state wire.RunState) {
	if r.State != state {
		c.emit(r, wire.Event{Type: wire.EventRunChange, RunChange: &wire.RunChange{OldState: orNil(r.State), NewState: state}}, 0)
		r.State, c.draft.runs = state, append(c.draft.runs, r)
	}
}

// blame puts what the agent did wrong into a sentence, with the end of its log.
func (c *conversation) blame(what string) string {
	text := "the agent cannot go on: " + what
	if tail := c.process.LogTail(); len(tail) > 0 {
		text += "\nIts log ends:\n" + strings.Join(tail, "\n")
	}
	return text
}
