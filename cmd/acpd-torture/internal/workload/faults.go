//go:build linux

package workload

import (
	"context"
	"math"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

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
		began, logged := time.Now(), m.daemon.DescriptorErrors.Load()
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
		if m.daemon.DescriptorErrors.Load() > logged {
			m.count(descriptorsGone)
		}
	}
}
