//go:build linux

package workload

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
)

// A writeFault says which writes fail while it lasts.
type writeFault struct {
	// Either the database's or the agents' own files are hit, or both.
	database, agents bool
	writes, flushes  bool
	// oneIn is the odds for each call.
	oneIn int
	errno syscall.Errno
}

var writeFaults = []writeFault{
	{agents: true, flushes: true, oneIn: 2, errno: syscall.EIO},
	{database: true, flushes: true, oneIn: 4, errno: syscall.EIO},
	{database: true, agents: true, writes: true, oneIn: 8, errno: syscall.EIO},
	{database: true, agents: true, writes: true, flushes: true, oneIn: 1, errno: syscall.EIO},
	{database: true, agents: true, writes: true, flushes: true, oneIn: 10, errno: syscall.ENOSPC},
}

func (m *Workload) failWrites(stress context.Context) {
	d := m.chooserFor("writes")
	for n := 0; sleep(stress, d.upTo(min(m.Duration/3, 12*time.Second))); n++ {
		began := time.Now()
		m.writeJudge.fault.Store(&writeFaults[n%len(writeFaults)])
		sleep(stress, 200*time.Millisecond+d.upTo(600*time.Millisecond))
		m.writeJudge.fault.Store(nil)
		m.record(func(h *history.History) { h.FailedWrites = append(h.FailedWrites, since(began)) })
	}
}

// A writer is a process and a file that it writes.
type writer struct {
	pid  int
	path string
}

// A writeJudge fails writes while there is a fault. On a real disk, a flush that fails may also drop the
// pages that it was for. Here they stay, so the judge notes a process that goes on as if they had.
type writeJudge struct {
	*Workload
	chooser
	fault atomic.Pointer[writeFault]
	// unflushed has the place in the history of each failed flush that its process has not made good.
	unflushed map[writer]int
}

func (m *Workload) newWriteJudge() *writeJudge {
	return &writeJudge{Workload: m, chooser: m.chooserFor("failed writes"), unflushed: map[writer]int{}}
}

func (j *writeJudge) isDatabase(path string) bool {
	return path == filepath.Join(j.daemon.DataDir, "acpd.db")
}

func (j *writeJudge) isAgents(path string) bool {
	return strings.HasPrefix(path, filepath.Join(j.daemon.DataDir, "agents"))
}

func (j *writeJudge) Watching() bool {
	maps.DeleteFunc(j.unflushed, func(w writer, _ int) bool { return !host.Alive(w.pid) })
	return j.fault.Load() != nil || len(j.unflushed) > 0
}

func (j *writeJudge) Judge(w host.Write) syscall.Errno {
	if f := j.fault.Load(); f != nil {
		file := f.database && j.isDatabase(w.Path) || f.agents && j.isAgents(w.Path)
		call := f.writes && w.Kind == host.WriteAt || f.flushes && w.Kind != host.WriteAt
		if file && call && j.oneIn(f.oneIn) {
			return f.errno
		}
	}
	j.follow(w)
	return 0
}

// follow looks at a write that goes ahead. After a failed flush, a daemon must leave its database
// alone, and a log must be written again from its start before it is flushed.
func (j *writeJudge) follow(w host.Write) {
	who := writer{w.PID, w.Path}
	i, failed := j.unflushed[who]
	switch {
	case !failed:
	case w.Kind != host.WriteAt && isEmpty(w.Path):
		delete(j.unflushed, who) // the removal of its agent has emptied it, so there is nothing to write again
	case j.isDatabase(w.Path) || w.Kind != host.WriteAt:
		j.record(func(h *history.History) { h.FailedFlushes[i].Ignored = true })
		delete(j.unflushed, who)
	case w.Offset == 0:
		delete(j.unflushed, who)
	}
}

func (j *writeJudge) Failed(w host.Write, errno syscall.Errno) {
	j.count(writeFailed)
	switch {
	case errno != syscall.EIO:
		return
	case w.Kind == host.Fdatasync && j.isDatabase(w.Path):
		j.count(commitFailed)
	case w.Kind == host.Fsync && filepath.Ext(w.Path) == ".log" && !isEmpty(w.Path):
		j.count(logFlushFailed)
	default:
		return
	}
	j.record(func(h *history.History) {
		j.unflushed[writer{w.PID, w.Path}] = len(h.FailedFlushes)
		h.FailedFlushes = append(h.FailedFlushes, history.FailedFlush{Time: time.Now(), Path: w.Path, Database: j.isDatabase(w.Path)})
	})
}

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}

// launch starts a daemon whose writes can fail.
func (m *Workload) launch() (*host.Process, error) { return m.writeFilter.Launch(m.daemon) }
