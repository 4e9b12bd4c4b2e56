package events

import (
	"slices"
	"sync"

	"github.com/acpd/acpd/events/logfile"
)

// The lines that were encoded last stay in memory up to these bounds.
const (
	sharedRuns  = 256
	sharedBytes = 4 << 20
)

// sharedLines lets the readers of a log encode its lines once between them. The
// reader in front does the work and is slowed by it, so the others keep up.
type sharedLines struct {
	mu   sync.Mutex
	runs []*lineRun // oldest first
	size int
}

// A lineRun is consecutive lines of one log, encoded. It never changes.
type lineRun struct {
	agentID string
	lines   Batch
	time    int64          // of its first line
	end     logfile.Cursor // after its last
}

// indexAfter returns where in the run the line after that one is, or -1.
func (r *lineRun) indexAfter(line uint64) int {
	if left := r.end.After() - line; line < r.end.After() && left <= uint64(len(r.lines.ends)) {
		return len(r.lines.ends) - int(left)
	}
	return -1
}

// find returns a run that has the line after one number, and none past another.
func (s *sharedLines) find(agentID string, after, through uint64) *lineRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range slices.Backward(s.runs) {
		if r.end.After() <= through && r.indexAfter(after) >= 0 && r.agentID == agentID {
			return r
		}
	}
	return nil
}

func (s *sharedLines) add(r *lineRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs, s.size = append(s.runs, r), s.size+len(r.lines.data)
	for len(s.runs) > sharedRuns || s.size > sharedBytes {
		s.size -= len(s.runs[0].lines.data)
		s.runs[0], s.runs = nil, s.runs[1:]
	}
}

func (s *sharedLines) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs, s.size = nil, 0
}

// sharing returns the shared lines if an agent's log may have several readers, or nil.
func (j *Journal) sharing(agentID string) *sharedLines {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if len(j.lineReaders[agentID])+len(j.lineReaders[""]) < 2 {
		return nil
	}
	return &j.shared
}
