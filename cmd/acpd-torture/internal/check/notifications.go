package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// A tellable is a stored event that gives a notification, which has no id here.
type tellable struct {
	api.Notification
	// due says that it concerns a profile of the notifiers. Any other may be told only if its run has been removed.
	due bool
}

// notifications compares what each receiver got with the stored events.
func (c *checker) notifications() {
	if len(c.Notifications.Notifiers) == 0 {
		return
	}
	c.refusalsOf(history.Watched)
	tellables := c.tellables()
	type message struct {
		notifier string
		seq      uint64
	}
	idOf, messageOf := map[message]string{}, map[string]message{}
	for _, n := range c.Notifications.Notifiers {
		for _, a := range n.Arrivals {
			m := message{n.Name, a.Seq}
			idOf[m], messageOf[a.ID] = cmp.Or(idOf[m], a.ID), cmp.Or(messageOf[a.ID], m)
			switch {
			case !a.Signed:
				c.find(Invented, "%s sent event %d without a valid signature", n.Name, a.Seq)
			case idOf[m] != a.ID:
				c.find(Repeated, "%s sent event %d with the ids %s and %s", n.Name, a.Seq, idOf[m], a.ID)
			case messageOf[a.ID] != m:
				c.find(Invented, "%s sent event %d with the id %s of another message", n.Name, a.Seq, a.ID)
			}
		}
		c.notifier(n, slices.DeleteFunc(slices.Clone(tellables), func(t tellable) bool { return !slices.Contains(n.On, t.Type) }))
	}
}

// tellables returns those of the part's own work and of removed runs, in order.
func (c *checker) tellables() (all []tellable) {
	watched, listed := map[string]bool{}, map[string]bool{}
	for _, status := range c.Agents {
		watched[status.AgentID] = status.Owner == history.Watched
	}
	for _, run := range c.Runs {
		listed[run.RunID] = true
	}
	for _, e := range c.Events {
		t := tellable{Notification: api.Notification{Timestamp: e.Time, Seq: e.Seq, AgentID: e.AgentID, RunID: e.RunID}, due: watched[e.AgentID]}
		switch {
		case e.Type == api.ApprovalRequested:
			t.Type, t.Event = "approval", "approval.requested"
		case e.Type == api.RunChange && (e.NewState == api.Completed || e.NewState == api.Failed):
			t.Type, t.Event = string(e.NewState), "run."+string(e.NewState)
		case e.Type == api.RunChange && e.NewState == api.Interrupted:
			t.Type, t.Event = "failed", "run.interrupted"
		case e.Type == api.StateChange && (e.NewState == api.Completed || e.NewState == api.Failed) && strings.HasPrefix(e.Name, history.WatchedPlain):
			t.Type, t.Event, t.due = string(e.NewState), "agent."+string(e.NewState), true
		default:
			continue
		}
		if t.due || e.Type == api.RunChange && !listed[e.RunID] {
			all = append(all, t)
		}
	}
	return all
}

// notifier checks that a receiver got nothing but the tellables, and those that are due in order.
func (c *checker) notifier(n history.Notifier, tellables []tellable) {
	due := slices.DeleteFunc(slices.Clone(tellables), func(t tellable) bool { return !t.due })
	find := func(among []tellable, a history.Post) (int, bool) {
		i, found := slices.BinarySearchFunc(among, a.Seq, func(t tellable, seq uint64) int { return cmp.Compare(t.Seq, seq) })
		a.ID = ""
		return i, found && among[i].Notification == a.Notification
	}
	// The receiver may get to the request of a killed daemon after that of the next, which has a later connection.
	arrivals := slices.Clone(n.Arrivals)
	slices.SortStableFunc(arrivals, func(a, b history.Post) int { return cmp.Compare(a.Connection, b.Connection) })

	// taken holds the arrival in which each message was last taken, and sent the time of its last try.
	taken, sent, previous := make([]*history.Post, len(due)), make([]time.Time, len(due)), 0
	for _, a := range arrivals {
		i, isDue := find(due, a)
		if !isDue {
			if _, isStored := find(tellables, a); !isStored {
				c.find(Invented, "%s sent %s, and no stored event gives that", n.Name, api.Encode(a.Notification))
			}
			continue
		}
		c.Checked["tries at a notification"]++
		if taken[i] != nil {
			c.repeatedNotification(n, *taken[i], a, sent[i:max(i, previous)+1])
		} else if i > 0 && taken[i-1] == nil {
			c.find(Reordered, "%s sent event %d at %s, before event %d was taken", n.Name, a.Seq, clock(a.At), due[i-1].Seq)
		}
		previous, sent[i] = i, a.At
		if a.Taken {
			taken[i] = &a
		}
	}
	for i, t := range due {
		c.Checked["notifications that were due"]++
		if taken[i] == nil {
			c.find(Lost, "%s never delivered event %d, %s", n.Name, t.Seq, t.Event)
		}
	}
}

// repeatedNotification judges a message that came again after it was taken. sent has the time of
// its last try before that, and those of the later messages that had followed it.
func (c *checker) repeatedNotification(n history.Notifier, taken, again history.Post, sent []time.Time) {
	switch {
	case again.Connection == taken.Connection || !c.daemonDied(history.Window{From: again.Timestamp, To: again.At}):
		c.find(Repeated, "%s sent event %d again at %s, and the daemon had not died", n.Name, again.Seq, clock(again.At))
	case len(sent) == 1:
		c.Excused["notifications sent again because a daemon died before it stored its place"]++
	case c.diskRefusedBetweenAll(sent):
		c.Excused["notifications sent again because the disk refused their notifier's place"]++
	default:
		c.find(Repeated, "%s went back to event %d at %s, though it had sent a later one", n.Name, again.Seq, clock(again.At))
	}
}

// diskRefusedBetweenAll reports whether the disk may have refused each place that a notifier stores between two messages.
func (c *checker) diskRefusedBetweenAll(sent []time.Time) bool {
	for i := 1; i < len(sent); i++ {
		if !c.diskRefused(history.Window{From: sent[i-1], To: sent[i]}) {
			return false
		}
	}
	return true
}
