package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/acpd/acpd/config/wire"
)

// A [wire.Event] has the fields of every type. These say which belong to each.
type (
	anyEvent struct {
		Type string `json:"type"`
		// Subscription is left out within a batch or a result.
		Subscription string    `json:"subscription,omitempty"`
		Time         time.Time `json:"time"`
		// Only a subscription to a whole fleet has these.
		Node    string `json:"node,omitempty"`
		NodeSeq uint64 `json:"node_seq,omitempty"`
	}
	agentEvent struct {
		anyEvent
		AgentID string `json:"agent_id"`
	}
	storedEvent struct {
		agentEvent
		Seq uint64 `json:"seq"`
	}
	runEvent struct {
		storedEvent
		RunID string `json:"run_id"`
	}
	approvalEvent struct {
		runEvent
		Approval wire.Approval `json:"approval"`
	}
)

func eventShape(t wire.EventType) any {
	switch t {
	case wire.EventStateChange:
		return struct {
			storedEvent
			wire.StateChange
		}{}
	case wire.EventProgressUpdate:
		return struct {
			storedEvent
			wire.ProgressUpdate
		}{}
	case wire.EventLogLine:
		return struct {
			agentEvent
			wire.LogLine
		}{}
	case wire.EventLogBlock:
		return struct {
			agentEvent
			Block wire.LogBlock `json:"block"`
		}{}
	case wire.EventJobFired:
		return struct {
			anyEvent
			Seq    uint64      `json:"seq"`
			Firing wire.Firing `json:"firing"`
		}{}
	case wire.EventBudgetAlert:
		return struct {
			anyEvent
			Seq uint64 `json:"seq"`
			// AgentID is left out if a lower limit, and not a charge, has left the budget spent.
			AgentID string           `json:"agent_id,omitempty"`
			Alert   wire.BudgetAlert `json:"alert"`
		}{}
	case wire.EventRemoved:
		return storedEvent{}
	case wire.EventGap:
		return struct {
			anyEvent
			AgentID string `json:"agent_id,omitempty"`
			wire.Gap
		}{}
	case wire.EventEnd:
		return agentEvent{}
	case wire.EventRunChange:
		return struct {
			runEvent
			wire.RunChange
		}{}
	case wire.EventRunUpdate:
		return struct {
			runEvent
			Update      json.RawMessage `json:"update"`
			FromSandbox bool            `json:"from_sandbox,omitempty"`
		}{}
	case wire.EventApprovalRequested, wire.EventApprovalDecided:
		return approvalEvent{}
	case wire.EventToolAllowed:
		return struct {
			runEvent
			Allowed wire.ToolAllowed `json:"allowed"`
		}{}
	case wire.EventModelCall:
		return struct {
			storedEvent
			RunID string `json:"run_id,omitempty"`
			wire.ModelCall
		}{}
	}
	return nil
}

// event describes a [wire.Event] as one of a schema for each type, such as StateChangeEvent.
func (c *Catalog) event() *jsonschema.Schema {
	union := &jsonschema.Schema{Description: "Later releases add types, which a client should ignore."}
	for _, t := range append(wire.EventTypes(), wire.EventLogBlock) {
		shape := eventShape(t)
		if shape == nil {
			c.err = errors.Join(c.err, fmt.Errorf("the event %s has no shape", t))
			continue
		}
		union.OneOf = append(union.OneOf, c.refer(string(t)+"Event", func() *jsonschema.Schema {
			s := c.object(reflect.TypeOf(shape))
			s.Properties["type"].Const = new(any(t))
			return s
		}))
	}
	return union
}
