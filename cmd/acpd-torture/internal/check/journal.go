package check

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// never is later than anything in a history.
var never = time.Unix(math.MaxInt32*2, 0)

// An agent is all that a history has about one.
type agent struct {
	id, name string
	// foreign marks an agent of another principal than the owner. Its own part judges it.
	foreign  bool
	changes  []api.Event
	removal  *api.Event
	launches []*launch
	attempts map[int64]*attempt
	calls    []history.Call
	// authors holds the launch that printed each stored line, by its position in the log.
	authors []*launch
}

func (a *agent) String() string { return a.name + " (" + a.id + ")" }

func (a *agent) state() api.State {
	if len(a.changes) == 0 {
		return ""
	}
	return a.changes[len(a.changes)-1].NewState
}

// A launch is one execution of an agent's command, as the journal has it.
type launch struct {
	// The window reaches to the next launch. A start is stored before it is done,
	// so whatever the launch's processes do lies within it.
	history.Window
	starting, running, stopping, end *api.Event
	shimKilled                       bool
	// cutShort says that a power cut came before its shim had finished.
	cutShort bool
	// endedAfterCut says that its end was stored in a later boot than its start.
	endedAfterCut bool
	attempt       *attempt
}

func (a *agent) launchAt(t time.Time) *launch {
	for _, l := range slices.Backward(a.launches) {
		if !l.From.After(t) {
			return l
		}
	}
	return nil
}

// ownAgents returns the owner's agents, by id.
func (c *checker) ownAgents() (agents []*agent) {
	for _, id := range slices.Sorted(maps.Keys(c.agents)) {
		if a := c.agents[id]; !a.foreign {
			agents = append(agents, a)
		}
	}
	return agents
}

// ownIDs returns the ids of the owner's agents. One that is not listed is known by a call or by its ledger.
func (c *checker) ownIDs() map[string]bool {
	own := map[string]bool{}
	for id := range c.Ledgers {
		own[id] = true
	}
	for _, call := range c.Calls {
		if call.Principal == "" {
			own[call.AgentID] = true
		}
	}
	for _, status := range c.Agents {
		own[status.AgentID] = status.Owner == api.Owner
	}
	return own
}

// journal sorts the stored events by agent, and checks them against each other and the final list.
func (c *checker) journal() {
	c.agents, c.own = map[string]*agent{}, c.ownIDs()
	var seqs []uint64
	var last uint64
	for i := range c.Events {
		e := &c.Events[i]
		seqs, last = append(seqs, e.Seq), max(last, e.Seq)
		if e.Type == api.StateChange {
			c.change(e)
		} else if a := c.agents[e.AgentID]; a != nil && e.Type == api.Removed {
			a.removal = e
		}
	}
	c.sequence(seqs, last, last, "the stored events")
	c.Checked["stored events"] = len(seqs)
	c.Checked["agents"] = len(c.agents)
	for id, a := range c.agents {
		for _, l := range a.launches {
			l.shimKilled = during(c.ShimKills[id], l.Window)
			c.markCut(id, l)
		}
	}
	c.listing()
}

func (c *checker) change(e *api.Event) {
	a := c.agents[e.AgentID]
	if a == nil {
		a = &agent{id: e.AgentID, name: e.Name, foreign: !c.own[e.AgentID], attempts: map[int64]*attempt{}}
		c.agents[a.id] = a
	}
	if was := a.state(); was == e.NewState {
		c.find(Repeated, "%v became %s twice, the second time in event %d", a, was, e.Seq)
	} else if was != e.OldState {
		c.find(Lost, "event %d has %v leave the state %q, which no event put it in", e.Seq, a, e.OldState)
	}
	a.changes = append(a.changes, *e)
	if l := a.launchAt(never); l != nil {
		l.follow(e)
	}
	if e.NewState == api.Starting {
		a.launches = append(a.launches, &launch{Window: history.Window{From: e.Time, To: never}, starting: e})
	}
}

func (l *launch) follow(e *api.Event) {
	if e.NewState == api.Starting {
		l.To = e.Time
	}
	switch {
	case l.end != nil:
	case e.NewState == api.Starting || e.NewState == api.Backoff || e.NewState.Final():
		l.end = e
	case e.NewState == api.Stopping:
		l.stopping = e
	case e.NewState == api.Running && l.running == nil:
		l.running = e
	}
}

// listing compares the agents that the daemon lists in the end with its events.
func (c *checker) listing() {
	listed := map[string]api.Status{}
	for _, status := range c.Agents {
		if !c.own[status.AgentID] {
			continue
		}
		listed[status.AgentID] = status
		if c.agents[status.AgentID] == nil {
			c.find(Lost, "agent %s is listed, and has no events", status.AgentID)
		}
	}
	named := map[string]*agent{}
	for _, a := range c.ownAgents() {
		status, kept := listed[a.id]
		switch {
		case a.removal != nil && kept:
			c.find(Lost, "%v was removed, and is back", a)
		case a.removal == nil && status.State != a.state():
			c.find(Lost, "%v is %s by its events, and %q in the list", a, a.state(), status.State)
		}
		// A plain agent's name is its idempotency key.
		if first := named[a.name]; first != nil && status.Profile == "" {
			c.find(RunTwice, "one key started both %v and %v", first, a)
		}
		named[a.name] = a
	}
	serving := map[string]string{} // the unfinished agent of each profile
	for _, e := range c.Events {
		switch profile := listed[e.AgentID].Profile; {
		case profile == "" || e.Type != api.StateChange:
		case e.NewState.Final() && serving[profile] == e.AgentID:
			delete(serving, profile)
		case serving[profile] == "" && !e.NewState.Final():
			serving[profile] = e.AgentID
		case e.OldState == "":
			c.find(RunTwice, "event %d starts a second agent of %s, beside %s", e.Seq, profile, serving[profile])
		}
	}
}
