//go:build linux

package workload

import (
	"cmp"
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A killer ends one daemon after another, by a kill or a power cut, and freezes some of them first.
type killer struct {
	*Workload
	chooser
	// process is the latest daemon, which was started at launched.
	process  *host.Process
	launched time.Time

	// What is still to be done by the end.
	kills, powerCuts int
	end              time.Time
	// extended says that those are more than were asked for.
	extended bool
	// lived is the sum of the lifetimes so far.
	lived time.Duration
	// startup is how long the last daemon took to serve, and progressed when one last served or was ended.
	startup    time.Duration
	progressed time.Time
	nextFreeze time.Time
	// sparedFor closes when the overdue call ends for which the kills have paused. It is nil if there is none.
	sparedFor chan struct{}
	// told is when the progress was last printed.
	told time.Time
}

// killDaemons ends the first daemon and its successors, and leaves none running.
func (m *Workload) killDaemons(ctx context.Context, first *host.Process) (err error) {
	now := time.Now()
	k := &killer{
		Workload: m, chooser: m.chooserFor("kills"), process: first, launched: now,
		kills: m.Kills, powerCuts: m.PowerCuts, end: now.Add(m.Duration),
		startup: 20 * time.Millisecond, progressed: now, told: now, nextFreeze: now.Add(2 * time.Second),
	}
	for {
		if err := cmp.Or(k.letLive(ctx), k.endDaemon(ctx), context.Cause(ctx)); err != nil {
			return err
		}
		if k.left() == 0 && !k.goOn() {
			return nil
		}
		k.tellProgress()
		k.launched = time.Now()
		k.process, err = m.launch()
		if err != nil {
			return err
		}
	}
}

// tellProgress prints a line each minute, so that a long run shows whether it keeps its pace.
func (k *killer) tellProgress() {
	if time.Since(k.told) < time.Minute {
		return
	}
	k.told = time.Now()
	fmt.Printf("%s: %d kills and %d power cuts to go in %v; the last daemon served after %v.\n",
		k.Name, k.kills, k.powerCuts, max(time.Until(k.end), 0).Round(time.Second), k.startup.Round(time.Millisecond))
}

func (k *killer) left() int { return k.kills + k.powerCuts }

// goOn adds kills, and now and then a power cut, if a required activity has yet to happen and patience has not run out.
func (k *killer) goOn() bool {
	if time.Since(k.end) > k.Patience || !k.lacksWork() {
		return false
	}
	k.kills, k.extended = 2, true
	if k.IntN(k.Kills) < 2*k.PowerCuts {
		k.powerCuts = 1
	}
	return true
}

// wait returns when ready is closed, the limit has passed or the daemon has gone.
func (k *killer) wait(ctx context.Context, ready <-chan struct{}, limit time.Duration) {
	select {
	case <-ready:
	case <-time.After(limit):
	case <-k.process.Gone:
	case <-ctx.Done():
	}
}

// letLive returns when the daemon is to be ended. For one in five, that is as it starts.
func (k *killer) letLive(ctx context.Context) error {
	if k.left() > 1 && k.oneIn(5) {
		k.wait(ctx, nil, k.upTo(k.startup))
		return nil
	}
	k.wait(ctx, k.process.Ready, k.Patience)
	if !k.process.Served() {
		if time.Since(k.progressed) >= k.Patience {
			return fmt.Errorf("no daemon has served for %v", k.Patience)
		}
		return nil
	}
	k.startup, k.progressed = time.Since(k.launched), time.Now()
	k.wait(ctx, nil, k.lifetime())
	k.lived += time.Since(k.progressed)
	k.spareForStarvedCalls(ctx)
	if time.Now().After(k.nextFreeze) {
		k.freeze(ctx)
	}
	return nil
}

// lifetime shares out the time that is left, less what starts, freezes and cuts have taken on average. Most
// daemons are killed soon, and a few outlast the daemon's retries. None of a run that is late is killed at once.
func (k *killer) lifetime() time.Duration {
	planned := k.Duration / time.Duration(k.Kills+k.PowerCuts)
	left := time.Until(k.end)
	switch {
	case k.extended:
		return k.upTo(2 * planned)
	case k.left() == 1:
		return max(left, 0)
	}
	const serving = 0.8 // the others are killed as they start
	ended := k.Kills + k.PowerCuts - k.left()
	overhead := (k.Duration - left - k.lived) / time.Duration(ended+1)
	mean := max(left/time.Duration(k.left())-overhead, planned/4)
	return min(time.Duration(k.ExpFloat64()*float64(mean)/serving), max(left/2, planned))
}

// freeze stops the daemon for a while. Two in three then go on, and the third is ended as it is.
func (k *killer) freeze(ctx context.Context) {
	length := 300*time.Millisecond + k.upTo(1200*time.Millisecond)
	if k.oneIn(12) && time.Until(k.end) > time.Minute {
		length *= 10 // which outlasts the daemon's own timeouts of a few seconds
	}
	began := time.Now()
	k.daemon.Signal(k.process, syscall.SIGSTOP)
	k.wait(ctx, nil, length)
	thawed := !k.oneIn(3)
	if thawed {
		k.daemon.Signal(k.process, syscall.SIGCONT)
	}
	k.record(func(h *history.History) { h.Freezes = append(h.Freezes, since(began)) })
	if time.Since(began) >= length { // or else it had exited
		k.count(daemonFrozen)
		if thawed {
			k.count(daemonThawed)
			k.wait(ctx, nil, 200*time.Millisecond+k.upTo(400*time.Millisecond))
		}
	}
	k.nextFreeze = time.Now().Add(k.upTo(min(k.Duration/2, 30*time.Second)))
}

// endDaemon kills the daemon or cuts the power. A daemon that had exited by itself is not counted as killed.
func (k *killer) endDaemon(ctx context.Context) error {
	if k.IntN(k.left()) < k.powerCuts {
		k.powerCuts--
		return k.cutPower(ctx)
	}
	k.daemon.Kill(k.process)
	if !k.process.Killed() {
		k.noteExit(k.process, k.launched)
		sleep(ctx, 50*time.Millisecond) // whatever ended it needs time to pass
		return nil
	}
	k.kills--
	k.progressed = time.Now()
	k.noteKill()
	k.count(scene.DaemonKilled)
	if !k.process.Served() {
		k.count(killedStarting)
	}
	return nil
}

// cutPower ends the daemon, its disk, all its processes and the boot. The daemon has its
// SIGKILL first, so it acknowledges nothing once the disk has died.
func (k *killer) cutPower(ctx context.Context) error {
	if k.oneIn(2) { // so that there is something that only the shims have stored
		k.daemon.Kill(k.process)
		k.noteKill()
		sleep(ctx, k.upTo(600*time.Millisecond))
	}
	began := time.Now()
	live, err := host.AgentsWithShims()
	if err != nil {
		return err
	}
	k.daemon.BeginKill(k.process)
	err = k.disk.CutPower(func() {
		<-k.process.Gone
		k.descendants.EndOrphans()
	})
	if !k.process.Killed() {
		k.noteExit(k.process, k.launched)
	}
	cut := since(began)
	k.record(func(h *history.History) {
		h.PowerCuts = append(h.PowerCuts, cut)
		for _, id := range live {
			h.ShimsCut[id] = append(h.ShimsCut[id], cut)
		}
	})
	k.count(powerCut)
	return cmp.Or(err, k.boot.Renew())
}

func (m *Workload) noteKill() {
	m.record(func(h *history.History) { h.Kills = append(h.Kills, time.Now()) })
}

func (m *Workload) noteExit(p *host.Process, launched time.Time) {
	m.record(func(h *history.History) {
		h.Exits = append(h.Exits, history.Exit{Window: since(launched), Served: p.Served(), Code: p.ExitCode(), LastLine: p.LastLine, LastLines: p.LastLines})
	})
}

// cutSince reports whether the power has been cut since a time.
func (m *Workload) cutSince(t time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	cuts := m.history.PowerCuts
	return len(cuts) > 0 && cuts[len(cuts)-1].To.After(t)
}
