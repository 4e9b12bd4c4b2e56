package agents

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/events/logfile"
)

const (
	// MinLogGrowth is how much a log may grow between two measurements of the disk, however full that is.
	MinLogGrowth = 512 << 10
	// expectedLogs is how many logs still to come have a share of the spare room kept for them.
	expectedLogs = 8
	// directoryBytes stands for an agent's directory and its small files.
	directoryBytes = 16 << 10
)

// diskUse is what an agent's files took when they were last measured. It
// belongs to the one goroutine that calls [Registry.MeasureDisk].
type diskUse struct {
	// The files need not be measured again while these two stay the same.
	measured *revision
	activity uint64

	log, spool int64
	// growth is how much the log has been allowed to grow, or 0 if it has changed since.
	growth int64
}

func (u *diskUse) total() int64 { return u.log + u.spool + directoryBytes }

func logSize(dir string) (size int64) {
	segments, _ := logfile.Segments(dir) // what cannot be listed cannot be dropped either
	for _, s := range segments {
		size += s.Size
	}
	return size
}

func (a *Agent) spoolDir() string { return filepath.Join(a.dir(), shim.SpoolDir) }

// MeasureDisk returns the bytes in all logs and spools. It reads only the
// directories of the agents that have done something since the last call.
func (reg *Registry) MeasureDisk() (total int64) {
	for _, a := range reg.index.allAgents() {
		rev := a.latest.Load()
		activity := a.disk.activity
		if !rev.State.Final() {
			if feed := reg.journal.Feed(a.id); feed != nil {
				activity = feed.Activity()
			}
		}
		if a.disk.measured != rev || a.disk.activity != activity {
			a.disk = diskUse{measured: rev, activity: activity, log: logSize(a.dir()), spool: logSize(a.spoolDir())}
		}
		total += a.disk.total()
	}
	return total
}

// SetLogLimits tells each log how far it may grow until the next call, which must
// follow [Registry.MeasureDisk]. It returns how much that is.
func (reg *Registry) SetLogLimits(room int64) int64 {
	live := reg.index.unfinished()
	// Only half the room is handed out, so that a quiet log can keep an earlier limit of up to twice this.
	growth := max(room/int64(2*max(len(live), 1)), MinLogGrowth)
	for _, a := range live {
		if a.disk.measured == nil || a.disk.growth > growth/2 && a.disk.growth <= 2*growth {
			continue
		}
		if logfile.SetLimit(a.dir(), a.disk.log+growth) == nil { // or the last limit stands
			a.disk.growth = growth
		}
	}
	for _, a := range live {
		room -= max(a.disk.growth, growth)
	}
	reg.spareRoom.Store(room)
	return growth
}

// takeFirstGrowth returns how much a log may grow until the next measurement, and takes that from the spare room.
// The more agents there are, the smaller a part each takes, so that the first of a burst leave room for the last.
func (reg *Registry) takeFirstGrowth() int64 {
	shares := int64(len(reg.index.unfinished()) + expectedLogs)
	for {
		spare := reg.spareRoom.Load()
		growth := max(min(spare/shares, reg.options.LogMaxSize), MinLogGrowth)
		if reg.spareRoom.CompareAndSwap(spare, spare-growth) {
			return growth
		}
	}
}

// resetLogLimit gives a log that is about to be written its first limit, or none.
func (a *Agent) resetLogLimit() {
	reg := a.registry
	var err error
	if reg.options.MaxDisk == 0 {
		err = logfile.ClearLimit(a.dir())
	} else {
		err = os.MkdirAll(a.dir(), 0o700)
		if err == nil {
			err = logfile.SetLimit(a.dir(), logSize(a.dir())+reg.takeFirstGrowth())
		}
	}
	if err != nil {
		reg.options.Log.Warn("cannot set the limit of a log", "agent_id", a.id, "error", err)
	}
}

// A FinishedAgent is one whose removal would free Bytes.
type FinishedAgent struct {
	*Agent
	Ended time.Time
	Bytes int64
}

// FinishedAgents returns those that were finished when last measured, in the order in which they ended.
func (reg *Registry) FinishedAgents() (finished []FinishedAgent) {
	for _, a := range reg.index.allAgents() {
		if rev := a.disk.measured; rev != nil && rev.State.Final() && !rev.provisional {
			finished = append(finished, FinishedAgent{Agent: a, Ended: rev.EndedAt, Bytes: a.disk.total()})
		}
	}
	slices.SortFunc(finished, func(a, b FinishedAgent) int { return a.Ended.Compare(b.Ended) })
	return finished
}

// TrimLog drops the oldest segments of the agent's log, if that can free the bytes that are wanted.
func (f FinishedAgent) TrimLog(wanted int64) (trimmed bool, err error) {
	segments := f.oldSegments()
	var size int64
	for _, s := range segments {
		size += s.Size
	}
	if size < wanted {
		return false, nil
	}
	_, err = dropSegments(segments, wanted)
	return true, err
}

// TrimLogs drops the oldest segments among the logs of unfinished agents, until
// it has freed the bytes that are wanted. Each log keeps its newest.
func (reg *Registry) TrimLogs(wanted int64) (freed int64, err error) {
	var segments []oldSegment
	for _, a := range reg.index.unfinished() {
		segments = append(segments, a.oldSegments()...)
	}
	slices.SortStableFunc(segments, func(a, b oldSegment) int { return a.Modified.Compare(b.Modified) })
	return dropSegments(segments, wanted)
}

// An oldSegment is a part of an agent's log that is not the newest.
type oldSegment struct {
	logfile.Segment
	agent *Agent
}

func (a *Agent) oldSegments() (old []oldSegment) {
	if a.disk.log == 0 {
		return nil
	}
	segments, _ := logfile.Segments(a.dir()) // what cannot be listed cannot be dropped either
	for _, s := range segments[:max(len(segments)-1, 0)] {
		old = append(old, oldSegment{Segment: s, agent: a})
	}
	return old
}

func dropSegments(segments []oldSegment, wanted int64) (freed int64, err error) {
	for _, s := range segments {
		if freed >= wanted {
			break
		}
		if err := os.Remove(s.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return freed, err
		}
		freed += s.Size
		use := &s.agent.disk
		use.log = max(use.log-s.Size, 0)
		use.growth = 0
	}
	return freed, nil
}
