package api

import (
	"context"
	"encoding/json"
)

// AutoNode has a fleet choose the node for new work.
const AutoNode = "auto"

// FleetParams adds the params that the scene fleet uses.
type FleetParams struct {
	Params
	Node    string `json:"node,omitempty"`
	Fleet   bool   `json:"fleet,omitempty"`
	Role    string `json:"role,omitempty"`
	Replace bool   `json:"replace,omitempty"`
}

// A FleetEvent is an event of a subscription to the whole fleet. Its Seq is the fleet's.
type FleetEvent struct {
	Event
	Node    string `json:"node"`
	NodeSeq uint64 `json:"node_seq"`
}

// FleetEvents reads the next batch of a subscription to the whole fleet.
func (s *Socket) FleetEvents(ctx context.Context) ([]FleetEvent, error) {
	var batch struct {
		Events []FleetEvent `json:"events"`
	}
	m, err := s.Receive(ctx)
	if err == nil {
		err = json.Unmarshal(m.Params, &batch)
	}
	return batch.Events, err
}

// ScheduledFiring returns the firing of an event, if a schedule caused that.
func (e Event) ScheduledFiring() (firing Firing, ok bool) {
	ok = e.Type == JobFired && json.Unmarshal(e.Firing, &firing) == nil && firing.Trigger == BySchedule
	return firing, ok
}

// Members is the result of node.list.
type Members struct {
	Nodes []struct {
		Online bool `json:"online"`
	} `json:"nodes"`
}

// Online counts the nodes that have answered.
func (m Members) Online() (count int) {
	for _, n := range m.Nodes {
		if n.Online {
			count++
		}
	}
	return count
}
