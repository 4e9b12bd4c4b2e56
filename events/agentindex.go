package events

import "github.com/acpd/acpd/events/store"

// The journal is divided into ranges of this many events. The agent index
// records which agents have events in each range. A replay for one agent then reads only the ranges
// that it appears in, and storing an event seldom writes another page.
const eventsPerRange = 1024

func agentIndexKey(rangeNumber uint64, agentID string) []byte {
	return append(store.Key(rangeNumber), agentID...)
}

func indexEvents(tx store.Tx, entries []*entry) error {
	for i, en := range entries {
		if i > 0 && en.AgentID == entries[i-1].AgentID && en.seq%eventsPerRange != 0 {
			continue // the one before has put its agent in this range
		}
		if err := indexEvent(tx, en.seq, en.AgentID); err != nil {
			return err
		}
	}
	return nil
}

func indexEvent(tx store.Tx, seq uint64, agentID string) error {
	if seq%eventsPerRange == 0 || seq == 1 {
		// The key with no agent says that the range was indexed from its start. A range without it is read whole.
		if err := tx.Put(store.AgentIndex, agentIndexKey(seq/eventsPerRange, ""), true); err != nil {
			return err
		}
	}
	if key := agentIndexKey(seq/eventsPerRange, agentID); agentID != "" && !tx.Has(store.AgentIndex, key) {
		return tx.Put(store.AgentIndex, key, true)
	}
	return nil
}

// isAbsentFromRange reports whether the index proves that an agent has no event in a range.
func isAbsentFromRange(tx store.Tx, rangeNumber uint64, agentID string) bool {
	return tx.Has(store.AgentIndex, agentIndexKey(rangeNumber, "")) && !tx.Has(store.AgentIndex, agentIndexKey(rangeNumber, agentID))
}

// skipOtherAgents returns how far a reader of one agent's events may advance from after without
// reading. None of the events that it skips is that agent's, and none has been dropped.
func (j *Journal) skipOtherAgents(agentID string, after uint64) uint64 {
	head := j.Seq()
	if head-after < eventsPerRange {
		return after
	}
	_ = j.db.View(func(tx store.Tx) error { // the read that follows meets the same error
		if firstSeq(tx) > after+1 {
			return nil
		}
		for next := (after + 1) / eventsPerRange; next < head/eventsPerRange && isAbsentFromRange(tx, next, agentID); next++ {
			after = (next+1)*eventsPerRange - 1
		}
		return nil
	})
	return after
}

// pruneAgentIndex deletes the index of the ranges that end before a seq.
func (j *Journal) pruneAgentIndex(first uint64) error {
	return j.DeleteWhile(store.AgentIndex, func(key, _ []byte) (bool, error) {
		return store.Number(key) < first/eventsPerRange, nil
	})
}
