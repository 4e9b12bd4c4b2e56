//go:build linux

package fleet

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/acpd/acpd/config/wire"
)

// An event is as much of one as is checked, which is far cheaper to decode than a wire.Event.
type event struct {
	Seq     uint64         `json:"seq"`
	Node    string         `json:"node"`
	NodeSeq uint64         `json:"node_seq"`
	Type    wire.EventType `json:"type"`
	Time    time.Time      `json:"time"`
}

// An order checks a subscription that began at the stream's start.
type order struct {
	seq      uint64
	nodeSeqs map[string]uint64
}

func newOrder() *order { return &order{nodeSeqs: map[string]uint64{}} }

// take returns the events in a notification, each of which must be its node's next.
func (o *order) take(frame []byte) ([]event, error) {
	var batch struct{ Params struct{ Events []event } }
	if err := json.Unmarshal(frame, &batch); err != nil {
		return nil, err
	} else if len(batch.Params.Events) == 0 {
		return nil, fmt.Errorf("this came in place of events: %.300s", frame)
	}
	for _, e := range batch.Params.Events {
		switch last := o.nodeSeqs[e.Node]; {
		case e.Type == wire.EventGap:
			return nil, fmt.Errorf("there is a gap after seq %d", o.seq)
		case e.Seq <= o.seq:
			return nil, fmt.Errorf("seq %d came after %d", e.Seq, o.seq)
		case e.NodeSeq != last+1:
			return nil, fmt.Errorf("event %d of %q came after its %d", e.NodeSeq, e.Node, last)
		}
		o.seq, o.nodeSeqs[e.Node] = e.Seq, e.NodeSeq
	}
	return batch.Params.Events, nil
}
