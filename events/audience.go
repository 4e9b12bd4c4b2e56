package events

import (
	"maps"
	"time"
)

// An Audience describes the subscriptions and log follows that are open.
type Audience struct {
	Subscribers int
	// Lag is how long the oldest event that is on its way to one of them has
	// waited. History that a subscriber asked for has waited since it asked.
	Lag time.Duration
}

// Audience waits for no subscriber.
func (j *Journal) Audience() Audience {
	j.mu.RLock()
	all := maps.Clone(j.subscribers)
	for _, readers := range j.lineReaders {
		maps.Copy(all, readers)
	}
	j.mu.RUnlock()

	maps.DeleteFunc(all, func(s *Subscription, _ struct{}) bool { return s.deliver == nil }) // a Tail
	audience := Audience{Subscribers: len(all)}
	for s := range all {
		if oldest := s.sending.Load(); oldest != 0 {
			audience.Lag = max(audience.Lag, min(time.Since(time.Unix(0, oldest)), time.Since(s.opened)))
		}
	}
	return audience
}
