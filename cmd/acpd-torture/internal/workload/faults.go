//go:build linux

package workload

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// killDaemons kills p and its successors, and leaves none running.
func (m *Workload) killDaemons(ctx context.Context, p *host.Process) (err error) {
	d, end := m.chooserFor("kills"), time.Now().Add(m.Duration)
	launched, killed, startup := time.Now(), time.Now(), 20*time.Millisecond
	wait := func(ready <-chan struct{}, limit time.Duration) {
		select {
		case <-ready:
		case <-time.After(limit):
		case <-p.Gone:
		case <-ctx.Done():
		}
	}
	for left := m.Kills; err == nil; {
		if left > 1 && d.oneIn(5) {
			wait(nil, d.upTo(startup))
		} else if wait(p.Ready, m.Patience); p.Served() {
			startup = time.Since(launched)
			wait(nil, d.lifetime(m.timeLeft(end, left), left))
		} else if time.Since(killed) >= m.Patience {
			err = fmt.Errorf("no daemon has served for %v", m.Patience)
		}
		if m.kill(p, launched) {
			left, killed = left-1, time.Now()
		} else {
			sleep(ctx, 50*time.Millisecond) // whatever ended it needs time to pass
		}
		if left == 0 && time.Since(end) < m.Patience && m.lacksWork() {
			left = 2
		}
		if left == 0 || err != nil || ctx.Err() != nil {
			break
		}
		launched = time.Now()
		p, err = m.daemon.Launch()
	}
	return err
}

// timeLeft returns the time for the kills that are left. A run that is overdue still lets its daemons do some work.
func (m *Workload) timeLeft(end time.Time, kills int) time.Duration {
	if left := time.Until(end); left > 0 {
		return left
	}
	return time.Duration(kills) * m.Duration / time.Duration(m.Kills)
}

// lifetime shares out the time that is left. Most daemons are killed soon, and a few outlast the daemon's retries.
func (d chooser) lifetime(left time.Duration, kills int) time.Duration {
	if kills == 1 {
		return left
	}
	const serving = 0.8 // the others are killed as they start
	return min(time.Duration(d.ExpFloat64()*float64(left)/(serving*float64(kills))), left/2)
}

// kill reports whether the process was still there to be killed.
func (m *Workload) kill(p *host.Process, launched time.Time) bool {
	m.daemon.Kill(p)
	if !p.Killed() {
		m.noteExit(p, launched)
		return false
	}
	m.record(func(h *history.History) { h.Kills = append(h.Kills, time.Now()) })
	m.count(scene.DaemonKilled)
	if !p.Served() {
		m.count(killedStarting)
	}
	return true
}

func (m *Workload) noteExit(p *host.Process, launched time.Time) {
	m.record(func(h *history.History) {
		h.Exits = append(h.Exits, history.Exit{Window: since(launched), Served: p.Served(), LastLine: p.LastLine})
	})
}

func since(from time.Time) history.Window { return history.Window{From: from, To: time.Now()} }

func (m *Workload) killShims(stress context.Context) {
	for d := m.chooserFor("shims"); sleep(stress, d.upTo(2*time.Second)); {
		began, shims := time.Now(), m.descendants.Shims()
		if len(shims) == 0 {
			continue
		}
		if victim := shims[d.IntN(len(shims))]; m.descendants.KillShim(victim) {
			m.count(shimKilled)
			m.record(func(h *history.History) {
				h.ShimKills[victim.AgentID] = append(h.ShimKills[victim.AgentID], since(began))
			})
		}
	}
}

func (m *Workload) fillDisk(stress context.Context) {
	// With a little room the daemon refuses while shims still write, and with
	// somewhat more it finds out in the middle of a commit.
	spare := []int64{0, 128 << 10, 0, 300 << 10}
	for n, d := 0, m.chooserFor("disk"); sleep(stress, time.Second+d.upTo(8*time.Second)); n++ {
		began := time.Now()
		if err := m.disk.Fill(spare[n%len(spare)]); err != nil {
			m.abort(err)
			return
		}
		m.count(diskFilled)
		sleep(stress, 300*time.Millisecond+d.upTo(1200*time.Millisecond))
		if err := m.disk.Clear(); err != nil {
			m.abort(err)
		}
		m.record(func(h *history.History) { h.FullDisks = append(h.FullDisks, since(began)) })
	}
}

// fewestDescriptors is what Go's runtime needs to start at all.
const fewestDescriptors = 10

func (m *Workload) takeDescriptors(stress context.Context) {
	for d := m.chooserFor("descriptors"); sleep(stress, time.Second+d.upTo(6*time.Second)); {
		began, logged := time.Now(), m.countDescriptorErrors()
		limit := max(m.daemon.Descriptors()+2-d.IntN(16), fewestDescriptors)
		var err error
		// It is set again and again to catch each new daemon, at any point of its start.
		for end := began.Add(300*time.Millisecond + d.upTo(time.Second)); err == nil && time.Now().Before(end) && sleep(stress, 5*time.Millisecond); {
			err = m.daemon.LimitDescriptors(uint64(limit))
		}
		if err == nil {
			err = m.daemon.LimitDescriptors(math.MaxUint64)
		}
		if err != nil {
			m.abort(err)
		}
		m.record(func(h *history.History) { h.Shortages = append(h.Shortages, since(began)) })
		if m.countDescriptorErrors() > logged {
			m.count(descriptorsGone)
		}
	}
}

// countDescriptorErrors counts the times that the daemon has logged a lack of descriptors.
func (m *Workload) countDescriptorErrors() int {
	log, err := os.ReadFile(m.daemon.Log.Name())
	if err != nil {
		m.abort(err)
	}
	return strings.Count(string(log), "too many open files")
}
