//go:build linux

package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/fleet/link"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A victim is what a fault is done to.
type victim int

const (
	aNode victim = iota
	aLink
	theNATS
)

// A fault breaks its victim for a while, and then mends it.
type fault struct {
	victim victim
	inject func(injection, context.Context) error
}

// faults are all injected in each round, in a random order.
var faults = []fault{
	{aNode, injection.killNode},
	{aNode, injection.killNode},
	{theNATS, injection.killNATS},
	{aLink, injection.resetLink},
	{aLink, injection.refuseLink},
	{aLink, stall(link.ToServer, stalledToNATS)},
	{aLink, stall(link.ToClient, stalledToNode)},
	{aLink, stall(link.BothWays, stalledBoth)},
}

// episodeSizes divide a round's faults into those that come together. None exceeds the number of nodes.
var episodeSizes = []int{1, 1, 1, 2, 3}

// longestFault is a little more than the two seconds after which nodes give up most requests.
const longestFault = 2500 * time.Millisecond

// An injection is one fault on its way.
type injection struct {
	*fleet
	scene.Chooser
	node *node
	// kills is how often a node that is to be killed should be.
	kills int
}

// injectFaults goes on for the scene's time and its kills, and then until all that is required has happened.
// A calm time follows each episode, in which nothing is excused.
func (f *fleet) injectFaults(ctx context.Context) {
	choose, began := f.ChooserFor("faults"), time.Now()
	var round [][]fault
	for n := 0; scene.Sleep(ctx, 500*time.Millisecond+choose.UpTo(time.Second)); n++ {
		elapsed, killed := time.Since(began), f.countOf(nodeKilled)
		mayEnd := f.hasDoneAll() || elapsed >= f.Duration+f.Patience
		if mayEnd && elapsed >= f.Duration && killed >= f.Kills {
			return
		}
		if len(round) == 0 {
			round = newRound(choose)
		}
		killsDue := int(float64(f.Kills) * min(1, elapsed.Seconds()/f.Duration.Seconds()))
		if !f.episode(ctx, fmt.Sprint("episode", n), round[0], max(1, killsDue-killed)) {
			return
		}
		round = round[1:]
	}
}

func newRound(choose scene.Chooser) (episodes [][]fault) {
	left := slices.Clone(faults)
	choose.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
	for _, i := range choose.Perm(len(episodeSizes)) {
		episodes = append(episodes, left[:episodeSizes[i]])
		left = left[episodeSizes[i]:]
	}
	return episodes
}

// episode injects some faults together, and reports whether the fleet then healed.
func (f *fleet) episode(ctx context.Context, name string, together []fault, kills int) bool {
	// Two faults of a kind take different nodes, but a node may be killed while its link is cut.
	choose := f.ChooserFor(name)
	spared := map[victim][]int{}
	for _, v := range []victim{aNode, aLink, theNATS} {
		spared[v] = choose.Perm(len(f.nodes))
	}
	var outages []history.Outage
	var injecting sync.WaitGroup
	began := time.Now()
	for i, one := range together {
		in := injection{fleet: f, Chooser: f.ChooserFor(fmt.Sprint(name, "-", i)), node: f.nodes[spared[one.victim][0]], kills: 1}
		spared[one.victim] = spared[one.victim][1:]
		if one.victim == aNode {
			in.kills, kills = kills, 1
		}
		for _, n := range f.nodes {
			if n == in.node || one.victim == theNATS {
				outages = append(outages, history.Outage{Node: n.Name, Killed: one.victim == aNode})
			}
		}
		injecting.Go(func() {
			scene.Sleep(ctx, in.UpTo(time.Duration(i)*500*time.Millisecond))
			if err := one.inject(in, ctx); err != nil {
				f.abort(err)
			}
		})
	}
	injecting.Wait()
	if len(together) > 1 {
		f.count(faultsTogether)
	}
	return f.awaitHealing(ctx, began, outages)
}

// awaitHealing waits until each node hears from every other, and records the outages as lasting until then.
func (f *fleet) awaitHealing(ctx context.Context, began time.Time, outages []history.Outage) bool {
	err := f.await(ctx, "healing", func(ctx context.Context) error {
		for _, n := range f.nodes {
			var members api.Members
			if err := n.owner.Call(ctx, "node.list", api.Params{}, &members); err != nil {
				return fmt.Errorf("the node %s answers: %w", n.Name, err)
			}
			if members.Online() != len(f.nodes) {
				return fmt.Errorf("the node %s finds %d nodes online", n.Name, members.Online())
			}
		}
		return nil
	})
	for _, outage := range outages {
		outage.Window = since(began)
		f.record(func(h *history.Fleet) { h.Outages = append(h.Outages, outage) })
	}
	if err == nil {
		f.count(healed)
	}
	return err == nil
}

// killNode kills a node and then its successors, some as they start and some as they work.
func (in injection) killNode(ctx context.Context) (err error) {
	n := in.node
	for left := in.kills; ; left-- {
		if n.kill() {
			in.count(nodeKilled)
			in.count(scene.DaemonKilled)
		}
		if left == 1 {
			scene.Sleep(ctx, in.UpTo(longestFault))
			return in.startNode(ctx, n)
		}
		if in.OneIn(3) {
			n.process, err = n.daemon.Launch()
			scene.Sleep(ctx, in.UpTo(50*time.Millisecond))
		} else {
			err = in.startNode(ctx, n)
			scene.Sleep(ctx, in.UpTo(400*time.Millisecond))
		}
		if err != nil {
			return err
		}
	}
}

func (in injection) killNATS(ctx context.Context) error {
	in.nats.Kill(in.nats.process)
	if !in.nats.process.Killed() {
		return fmt.Errorf("NATS has exited by itself: %s", in.nats.process.LastLine)
	}
	in.count(natsKilled)
	scene.Sleep(ctx, in.UpTo(longestFault))
	return in.startNATS(ctx)
}

// resetLink resets a link a few times, so that one may meet the node as it joins again.
func (in injection) resetLink(ctx context.Context) error {
	for range 1 + in.IntN(3) {
		in.node.link.Reset()
		scene.Sleep(ctx, in.UpTo(600*time.Millisecond))
	}
	in.count(linkReset)
	return nil
}

func (in injection) refuseLink(ctx context.Context) error {
	in.node.link.Refuse()
	in.count(linkRefused)
	scene.Sleep(ctx, in.UpTo(longestFault))
	return in.node.link.Mend()
}

// stall returns a fault that holds back a link's bytes, which in the end arrive late or never.
func stall(d link.Direction, done scene.Activity) func(injection, context.Context) error {
	return func(in injection, ctx context.Context) error {
		l := in.node.link
		accepted := l.Accepted()
		l.Stall(d)
		in.count(done)
		scene.Sleep(ctx, in.UpTo(longestFault))
		firstLongOne := d == link.BothWays && in.countOf(stallNoticed) == 0
		if firstLongOne || in.OneIn(6) {
			in.awaitRedial(ctx, accepted)
		}
		if in.OneIn(3) {
			l.Reset()
		}
		return l.Mend()
	}
}

// awaitRedial waits until a node gives up its stalled connection, and makes another.
func (in injection) awaitRedial(ctx context.Context, accepted int) {
	err := in.await(ctx, "the node "+in.node.Name+" noticing its dead link", func(context.Context) error {
		if in.node.link.Accepted() == accepted {
			return errors.New("it has not dialled again")
		}
		return nil
	})
	if err == nil {
		in.count(stallNoticed)
	}
}
