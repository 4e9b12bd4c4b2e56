//go:build linux

package flood

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/acpd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
	"github.com/acpd/acpd/config/wire"
)

var plainProfiles = fmt.Sprintf(`
profiles:
  - {name: idle, command: [%s]}
  - {name: brief, command: ["true"]}
  - {name: counter, command: [seq, -f, "%%099g", "20000"]}
  - {name: printer, command: ["yes", %s]}
`, strings.Join(acpd.Idle, ", "), strings.Repeat("x", 99))

// A bystander is the caller whose stops are timed.
type bystander struct {
	caller
	Sizes
	daemon *acpd.Daemon
	open   *acpd.Conn
	agents []wire.Status
}

// A caller has a token of its own, over its own agents.
type caller struct {
	address acpd.Address
	token   string
}

func newCaller(d *acpd.Daemon, name string) (caller, error) {
	address, err := d.TCP()
	if err != nil {
		return caller{}, err
	}
	made, err := acpd.Call[wire.NewToken](d.Conn, "token.create", wire.TokenCreateParams{Name: name, Role: wire.RoleService})
	return caller{address, made.Token}, err
}

func (c caller) dial(ctx context.Context) (*acpd.Conn, error) { return c.address.Dial(ctx, c.token) }

func (s *Suite) setUp(ctx context.Context, bed *testbed.Testbed) (f *flooder, b *bystander, err error) {
	f, b = &flooder{Sizes: s.Sizes, provider: gateway.NewProvider(ctx)}, &bystander{Sizes: s.Sizes}
	talker := fakeagent.Agent{Dir: bed.Path()}
	profiles := plainProfiles + talker.Profile("talker") + talker.Profile("metered", gateway.Metered)
	b.daemon, err = acpd.Start(ctx, bed, s.Acpd, f.provider.Configuration()+profiles)
	if err != nil {
		return nil, nil, err
	}
	f.caller, err = newCaller(b.daemon, "flooder")
	if err != nil {
		return nil, nil, err
	}
	b.caller, err = newCaller(b.daemon, "bystander")
	if err != nil {
		return nil, nil, err
	}
	b.open, err = b.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	b.agents, err = b.open.StartMany(wire.StartParams{Profile: "idle"}, s.Stops*len(routes))
	return f, b, err
}

// A route is a way for the bystander to reach the daemon.
type route struct {
	title   string
	connect func(*bystander, context.Context) (*acpd.Conn, error)
}

var routes = []route{
	{"open connection", func(b *bystander, _ context.Context) (*acpd.Conn, error) { return b.open, nil }},
	{"new, on TCP", (*bystander).dial},
	{"new, on the Unix socket", func(b *bystander, ctx context.Context) (*acpd.Conn, error) { return b.daemon.DialAs(ctx, b.token) }},
}

// probe stops agents over one route, at an even pace, for as long as the flood lasts.
func (b *bystander) probe(ctx, flooding context.Context, route int, o *outcome) error {
	pace := time.Tick(b.Length / time.Duration(b.Stops))
	for _, agent := range b.agents[route*b.Stops:][:b.Stops] {
		if err := b.stop(ctx, routes[route], agent, o); err != nil {
			return err
		}
		select {
		case <-pace:
		case <-flooding.Done():
		}
		if flooding.Err() != nil {
			break
		}
	}
	return nil
}

func (b *bystander) stop(ctx context.Context, r route, agent wire.Status, o *outcome) error {
	began := time.Now()
	conn, err := r.connect(b, ctx)
	if err != nil {
		o.refused++
		return ctx.Err()
	} else if conn != b.open {
		defer conn.Close()
	}
	stopped, err := acpd.Call[wire.Status](conn, "stop", wire.StopParams{AgentID: agent.AgentID})
	o.millis = append(o.millis, report.Millis(time.Since(began)))
	if err == nil && (stopped.State != wire.StateStopped || testbed.Runs(*agent.PID, acpd.Idler)) {
		return fmt.Errorf("stop was answered with %s, and process %d may be left running", stopped.State, *agent.PID)
	}
	return err
}

// An outcome is what came of the stops over one route.
type outcome struct {
	millis []float64
	// refused counts those for which no connection was to be had.
	refused int
}

func (o outcome) met() bool {
	return o.refused == 0 && len(o.millis) > 0 && slices.Max(o.millis) <= report.Millis(target)
}

func (o outcome) String() string {
	text := report.Number(report.Median(o.millis)) + ", " + report.Number(report.Quantile(o.millis, 1))
	if o.refused > 0 {
		text += fmt.Sprintf("; %d of %d refused", o.refused, o.refused+len(o.millis))
	}
	return text
}
