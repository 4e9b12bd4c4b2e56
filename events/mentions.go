package events

import "github.com/acpd/acpd/events/store"

// The journal is cut into stretches of this many events, and the store notes which
// agents each mentions. A replay for one agent then reads only its own stretches,
// and storing an event seldom costs another page.
const stretchEvents = 1024

func mentionKey(stretch uint64, agentID string) []byte { return append(store.Key(stretch), agentID...) }

func noteMention(tx store.Tx, seq uint64, agentID string) error {
	if seq%stretchEvents == 0 || seq == 1 {
		// This vouches for the stretch. One without it is read whole.
		if err := tx.Put(store.Mentions, mentionKey(seq/stretchEvents, ""), true); err != nil {
			return err
		}
	}
	if key := mentionKey(seq/stretchEvents, agentID); !tx.Has(store.Mentions, key) {
		return tx.Put(store.Mentions, key, true)
	}
	return nil
}

func leavesOut(tx store.Tx, stretch uint64, agentID string) bool {
	return tx.Has(store.Mentions, mentionKey(stretch, "")) && !tx.Has(store.Mentions, mentionKey(stretch, agentID))
}

// skip returns a seq, from after on, up to which no event is an agent's and none has been dropped.
func (j *Journal) skip(agentID string, after uint64) uint64 {
	head := j.Seq()
	if head-after < stretchEvents {
		return after
	}
	_ = j.db.View(func(tx store.Tx) error { // the read that follows meets the same error
		if !tx.Has(store.Events, store.Key(after+1)) {
			return nil
		}
		for next := (after + 1) / stretchEvents; next < head/stretchEvents && leavesOut(tx, next, agentID); next++ {
			after = (next+1)*stretchEvents - 1
		}
		return nil
	})
	return after
}

// pruneMentions forgets the stretches that have no event left.
func (j *Journal) pruneMentions() error {
	var first uint64
	err := j.db.View(func(tx store.Tx) error {
		for key := range tx.Ascend(store.Events, nil) {
			first = store.Number(key)
			break
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.DeleteWhile(store.Mentions, func(key, _ []byte) (bool, error) { return store.Number(key) < first/stretchEvents, nil })
}
