package check

import (
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// deliveries compares what each subscriber was sent with what was stored.
func (c *checker) deliveries() {
	digests := map[uint64]uint64{}
	var last uint64
	for _, e := range c.Events {
		digests[e.Seq], last = history.ReceiptFor(e).Digest, max(last, e.Seq)
	}
	for _, s := range c.Subscribers {
		var seqs []uint64
		var latest uint64
		lines := map[string][]uint64{}
		for _, r := range s.Receipts {
			if r.AgentID != "" {
				lines[r.AgentID] = append(lines[r.AgentID], c.line(s, r, latest)...)
				continue
			}
			seqs, latest = append(seqs, r.Seq), r.Seq
			if r.GapTo != 0 {
				c.find(Lost, "%s got a gap for the events %d to %d", s.Name, r.Seq, r.GapTo)
			} else if digests[r.Seq] != r.Digest {
				c.find(Invented, "%s got an event %d that is not the stored one", s.Name, r.Seq)
			}
		}
		mustBeKept := c.Logs
		if s.AgentID == "" {
			c.Checked["events delivered to subscribers"] += len(seqs)
			c.sequence(seqs, last, last, "the events that %s got", s.Name)
		} else {
			mustBeKept = map[string][]history.Line{s.AgentID: c.Logs[s.AgentID]}
		}
		for id, log := range mustBeKept {
			c.sequence(lines[id], uint64(len(log)), uint64(len(log)), "the lines of %s that %s got", id, s.Name)
		}
	}
}

// line checks a line or a gap that came after the event latest. It returns the stored lines that
// it stands for, by their places in the log, from 1.
func (c *checker) line(s *history.Subscriber, r history.Receipt, latest uint64) (places []uint64) {
	a, log := c.agents[r.AgentID], c.Logs[r.AgentID]
	if a != nil && a.foreign {
		return nil
	}
	last := max(r.Line, r.GapTo)
	i, stored := position(log, last)
	if a == nil || r.Line == 0 || !stored && !a.cutBefore(log, i) {
		c.find(Lost, "%s got line %d of %s, which is not stored", s.Name, last, r.AgentID)
		return nil
	}
	if r.GapTo != 0 {
		for j, _ := position(log, r.Line); j < len(log) && log[j].Number <= r.GapTo; j++ {
			places = append(places, uint64(j+1))
		}
		if len(places) > 0 && (a.removal == nil || s.AgentID != "") {
			c.find(Lost, "%s got a gap for the lines %d to %d of %v, which was not removed", s.Name, r.Line, r.GapTo, a)
		}
		c.Checked["lines of removed agents, delivered as gaps"] += len(places)
		return places
	}
	if !stored {
		c.Excused["delivered lines that a power cut took"]++
		return nil
	}
	c.Checked["lines delivered to subscribers"]++
	if log[i].Digest() != r.Digest {
		c.find(Invented, "%s got a line %d of %v that is not the stored one", s.Name, r.Line, a)
	} else if l := a.authors[i]; s.AgentID == "" && l != nil && !l.spans(latest) {
		c.find(Reordered, "%s got line %d of %v after event %d, outside the run that printed it", s.Name, r.Line, a, latest)
	}
	return []uint64{uint64(i + 1)}
}

// spans reports whether the launch's lines may come right after an event.
func (l *launch) spans(seq uint64) bool {
	first := l.running
	if first == nil { // its shim was killed before it could say so
		first = l.starting
	}
	return seq >= first.Seq && (l.end == nil || seq < l.end.Seq)
}
