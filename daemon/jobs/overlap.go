package jobs

import (
	"cmp"
	"time"
)

// reserve returns what is still going of a job's exclusive firings, on any node, or "" if nothing is.
// Until release is called, other firings of the job find this one going.
func (s *Service) reserve(in *intent) (going string, release func()) {
	name := in.Result.Job
	s.mu.Lock()
	_, taken := s.starting[name]
	if !taken {
		s.starting[name] = in.Result.Time
	}
	s.mu.Unlock()
	if taken {
		return stillStarting, func() {}
	}
	release = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.starting, name)
	}
	if going := s.unfinishedWork(name); going != "" {
		return going, release
	}
	return s.goingElsewhere(in), release
}

const stillStarting = "it is being started"

// goingBefore tells another node what is still going here, for its firing at a time. Of
// two firings that ask about each other, only the earlier counts, so that one of them starts.
func (s *Service) goingBefore(name string, at time.Time) string {
	s.mu.Lock()
	startingAt, starting := s.starting[name]
	s.mu.Unlock()
	going := s.unfinishedWork(name) // read second, since a firing stores its work before it stops starting
	if starting && startingAt.Before(at) {
		return cmp.Or(going, stillStarting)
	}
	return going
}

// unfinishedWork names the run or the agent of a job's last exclusive start on this node, unless that has ended.
func (s *Service) unfinishedWork(name string) string {
	s.mu.Lock()
	takenOver := s.takenOver[name]
	s.mu.Unlock()
	return cmp.Or(s.nameIfGoing(takenOver), s.nameIfGoing(s.storedState(name).Exclusive))
}

func (s *Service) nameIfGoing(last work) string {
	switch {
	case last == (work{}) || !s.worker.isGoing(last):
		return ""
	case last.RunID != "":
		return "run " + last.RunID
	}
	return "agent " + last.AgentID
}
