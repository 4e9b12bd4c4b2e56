package events

import (
	"slices"
	"sync"

	"github.com/acpd/acpd/events/logfile"
)

// The lines that were encoded last stay in memory up to these bounds.
const (
	maxCachedChunks = 256
	maxCachedBytes  = 4 << 20
)

// A lineCache lets several readers of a log share the work of encoding its lines. The reader that is
// furthest ahead does the work and is slowed by it, so the others keep up.
type lineCache struct {
	mu     sync.Mutex
	chunks []*encodedLines // oldest first
	size   int
}

// A logForm names a log, and the kind of event in which its lines are encoded.
type logForm struct {
	agentID  string
	inBlocks bool
}

// An encodedLines holds consecutive lines of one log as JSON. It never changes.
type encodedLines struct {
	form   logForm
	events Batch
	starts []uint64       // the first line of each event
	time   int64          // of its first line
	end    logfile.Cursor // after its last
}

// linesFrom counts the lines in the events from the one at index on.
func (r *encodedLines) linesFrom(index int) int { return int(r.end.After() - r.starts[index] + 1) }

// find returns a chunk with no line past through, and the index of its event that begins with the line
// that follows after. The chunk is nil if there is none.
func (s *lineCache) find(form logForm, after, through uint64) (chunk *encodedLines, index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range slices.Backward(s.chunks) {
		if last := r.end.After(); last <= after || last > through || r.starts[0] > after+1 || r.form != form {
			continue
		}
		if index, found := slices.BinarySearch(r.starts, after+1); found {
			return r, index
		}
	}
	return nil, 0
}

func (s *lineCache) add(r *encodedLines) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chunks = append(s.chunks, r)
	s.size += len(r.events.data)
	for len(s.chunks) > maxCachedChunks || s.size > maxCachedBytes {
		s.size -= len(s.chunks[0].events.data)
		s.chunks[0] = nil
		s.chunks = s.chunks[1:]
	}
}

func (s *lineCache) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chunks = nil
	s.size = 0
}

// lineCacheFor returns the cache if an agent's log may have several readers, and otherwise nil.
func (j *Journal) lineCacheFor(agentID string) *lineCache {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if len(j.lineReaders[agentID])+len(j.lineReaders[""]) < 2 {
		return nil
	}
	return &j.cache
}
