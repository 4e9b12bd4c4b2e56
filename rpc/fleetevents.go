package rpc

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
)

// rejoinInterval paces the look for new nodes, and the attempts to reach silent ones.
const rejoinInterval = time.Second

// subscribeToFleet opens the stored events of every node, and their lines if the filter names those.
func (c *call) subscribeToFleet(p wire.SubscribeParams, filter events.Filter) (Source, error) {
	var err error
	if filter.AgentID, err = c.idInFleet(target{"agent", p.AgentID}, p.AfterSeq != nil); err != nil {
		return nil, err
	} else if _, err = c.idInFleet(target{"run", p.RunID}, p.AfterSeq != nil); err != nil {
		return nil, err
	}
	stored, err := c.Fleet.Subscribe(c.ctx, filter, p.AfterSeq)
	if err != nil {
		return nil, err
	}
	s := &fleetSource{Source: stored, call: c, start: stored.Start()}
	if s.start.AgentID = filter.AgentID; p.Since != nil {
		s.start.Since = clampTime(p.Since).UTC()
	}
	if slices.Contains(filter.Types, wire.EventLogLine) && filter.RunID == "" {
		s.lines = &wire.SubscribeParams{
			AgentID: filter.AgentID, Labels: p.Labels, AfterLines: p.AfterLines, Since: &s.start.Since,
			Types: []wire.EventType{wire.EventLogLine, wire.EventRemoved},
		}
	}
	return s, nil
}

// idInFleet returns the id of a target, if it names one. An id is taken at its
// word if it may be on a silent node or have been removed, since the stream has its events.
func (c *call) idInFleet(t target, replays bool) (string, error) {
	if t.Ref == "" || t.isID() && replays {
		return strings.ToUpper(t.Ref), nil
	}
	found, _, err := c.search(search{t, c.caller.Name, c.caller.SeesAll()})
	if err != nil && t.isID() {
		return strings.ToUpper(t.Ref), nil
	} else if err == nil && !found.visible() {
		err = wire.Errorf(wire.CodeNotFound, "there is no %s %.128q on any node", t.Kind, t.Ref)
	}
	return found.ID, err
}

// A fleetSource adds each node's lines to the fleet's stored events.
type fleetSource struct {
	Source
	call  *call
	start wire.Subscription
	lines *wire.SubscribeParams // nil if none are wanted
}

func (s *fleetSource) Start() wire.Subscription { return s.start }

func (s *fleetSource) Run(ctx context.Context, sink events.Sink) error {
	if s.lines == nil {
		return s.Source.Run(ctx, sink)
	}
	var sending sync.Mutex
	inTurn := func(b *events.Batch) error {
		sending.Lock()
		defer sending.Unlock()
		return sink(b)
	}
	var sources sync.WaitGroup
	defer sources.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sources.Go(func() { fail(s.Source.Run(ctx, inTurn)) })
	for followed, tick := map[string]bool{}, time.Tick(rejoinInterval); ; {
		members, _ := s.call.Fleet.Members() // there will be a next time
		for _, m := range members {
			if !followed[m.Name] {
				followed[m.Name] = true
				sources.Go(func() {
					if err := s.followLines(ctx, m.Name, inTurn); err != nil {
						fail(err)
					}
				})
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// followLines relays one node's lines, and resumes whenever that has been away.
func (s *fleetSource) followLines(ctx context.Context, node string, sink events.Sink) error {
	p := *s.lines
	p.AfterLines = map[string]uint64{}
	maps.Copy(p.AfterLines, s.lines.AfterLines)
	name, _ := json.Marshal(node) // a string always encodes
	head := slices.Concat([]byte(`{"node":`), name, []byte(","))
	var out events.Batch
	relay := func(in *events.Batch) error {
		out.Reset()
		for event := range in.All() {
			if advanceLines(p.AfterLines, event) {
				out.Add(head, event[len("{"):])
			}
		}
		if len(out.Joined()) == 0 {
			return nil
		}
		return sink(&out)
	}
	for {
		params, _ := json.Marshal(p) // plain data
		source, err := s.call.subscribeAt(ctx, node, params)
		if err == nil {
			err = source.Run(ctx, relay)
			source.Close()
		}
		if code := wire.CodeOf(err); code == wire.CodeNotFound {
			return nil // the one agent that is wanted is elsewhere
		} else if code != wire.CodeUnavailable {
			return err
		}
		select {
		case <-time.After(rejoinInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// advanceLines moves cursors past an event, and reports whether it is about lines.
func advanceLines(cursors map[string]uint64, event []byte) bool {
	var e struct {
		Type     wire.EventType
		AgentID  string `json:"agent_id"`
		Line, To uint64
	}
	if json.Unmarshal(event, &e) != nil || e.AgentID == "" || e.Type == wire.EventRemoved {
		delete(cursors, e.AgentID)
		return false
	}
	cursors[e.AgentID] = max(e.Line, e.To)
	return true
}
