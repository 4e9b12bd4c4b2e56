//go:build linux

// Package mix keeps a daemon busy while it is being hurt, and writes down what happens.
//
// The seed fixes the choices of each caller and each fault. How they interleave
// is up to the machine, so a seed makes a failure likelier and not certain.
package mix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/rig"
)

// Options describe a run.
type Options struct {
	// Binary is acpd, Self is this program, and Dir is an empty directory.
	Binary, Self, Dir string
	Seed              uint64
	// The Kills are spread over the Duration, which is exceeded if they need longer.
	Duration time.Duration
	Kills    int
	// Patience is how long anything may take before it counts as stalled.
	Patience time.Duration
}

// A Mix is one run.
type Mix struct {
	Options
	family    *rig.Family
	disk      *rig.Disk
	daemon    *rig.Daemon
	tcp, unix *api.Client
	// abort ends the run because the rig itself has failed.
	abort context.CancelCauseFunc

	mu      sync.Mutex
	history history.History
	done    map[Ingredient]int
}

// profiles are those of the conversing agents, which differ in their restart policy.
var profiles = []string{"never", "on-failure"}

// New prepares a run, which must be closed.
func New(o Options) (_ *Mix, err error) {
	m := &Mix{Options: o, done: map[Ingredient]int{}, history: history.History{
		ShimKills: map[string][]history.Window{}, Logs: map[string][]history.Line{}, Crashes: map[string]string{},
	}}
	if m.family, err = rig.NewFamily(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			m.family.End()
		}
	}()
	settings := []byte("profiles:\n")
	for _, policy := range profiles {
		settings = fmt.Appendf(settings, "  - {name: %s, restart: %[1]s, max_restarts: 3, protocol: acp, stop_timeout: 1h, command: %s}\n",
			policy, api.Encode([]string{o.Self, agent.RoleConverse, m.ledgers(), "-"}))
	}
	mountPoint, configFile := filepath.Join(o.Dir, "disk"), filepath.Join(o.Dir, "acpd.yaml")
	log, err := os.Create(filepath.Join(o.Dir, "daemon.log"))
	if err := cmp.Or(err, os.Mkdir(m.ledgers(), 0o700), os.Mkdir(mountPoint, 0o700), os.WriteFile(configFile, settings, 0o600)); err != nil {
		return nil, err
	}
	if m.disk, err = rig.NewDisk(m.family, o.Self, mountPoint); err != nil {
		return nil, err
	}
	m.daemon = &rig.Daemon{Family: m.family, Binary: o.Binary, DataDir: filepath.Join(m.disk.Path, "data"), ConfigFile: configFile, Log: log}
	return m, nil
}

func (m *Mix) ledgers() string { return filepath.Join(m.Dir, "ledgers") }

// Close ends every process that the run has led to.
func (m *Mix) Close() {
	m.family.End()
	m.daemon.Log.Close()
}

// Save puts the history and the daemon's data into the run's directory.
func (m *Mix) Save() error {
	return errors.Join(os.WriteFile(filepath.Join(m.Dir, "history.json"), api.Encode(m.history), 0o600), m.disk.Save(filepath.Join(m.Dir, "disk")))
}

// Run returns what happened, and how often each ingredient did.
func (m *Mix) Run(ctx context.Context) (*history.History, map[Ingredient]int, error) {
	ctx, m.abort = context.WithCancelCause(ctx)
	defer m.abort(nil)
	first, err := m.serve(ctx)
	if err != nil {
		return nil, nil, err
	}
	token, err := os.ReadFile(filepath.Join(m.daemon.DataDir, "owner.token"))
	if err != nil {
		return nil, nil, err
	}
	m.tcp = api.NewClient(strings.TrimSpace(string(token)), m.daemon.Dialer("tcp"))
	m.unix = api.NewClient(strings.TrimSpace(string(token)), m.daemon.Dialer("unix"))

	// Callers finish what they have begun after the storm, and subscribers after them.
	storm, calm := context.WithCancel(ctx)
	var callers, faults sync.WaitGroup
	audience := m.gatherAudience(ctx)
	for i, t := range m.transports() {
		callers.Go(func() { m.newCaller(fmt.Sprint("keeper", i), t).keepAgents(ctx, storm) })
		callers.Go(func() { m.newCaller(fmt.Sprint("talker", i), t).talk(ctx, storm) })
	}
	callers.Go(func() { m.newCaller("loud", m.transports()[1]).keepLoudAgents(ctx, storm) })
	callers.Go(func() { m.newCaller("meddler", m.transports()[0]).meddle(ctx, storm) })
	for _, fault := range []func(context.Context){m.killShims, m.fillDisk, m.takeDescriptors} {
		faults.Go(func() { fault(storm) })
	}
	if err := m.killDaemons(ctx, first); err != nil {
		m.abort(err)
	}
	calm()
	faults.Wait()

	last, err := m.serve(ctx)
	if err != nil {
		m.abort(err)
	}
	callers.Wait()
	if err := m.conclude(ctx, last, audience); err != nil {
		m.abort(err)
	}
	audience.Wait()
	return &m.history, m.done, context.Cause(ctx)
}

// serve starts a daemon that nothing hinders, and waits until it serves.
func (m *Mix) serve(ctx context.Context) (*rig.Process, error) {
	p, err := m.daemon.Launch()
	if err != nil {
		return nil, err
	}
	select {
	case <-p.Ready:
		return p, nil
	case <-p.Gone:
		return nil, fmt.Errorf("the daemon does not start: %s", p.LastWords)
	case <-time.After(m.Patience):
		return nil, fmt.Errorf("the daemon does not serve within %v", m.Patience)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (m *Mix) record(add func(*history.History)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	add(&m.history)
}

// dice make the choices of one goroutine.
type dice struct{ *rand.Rand }

func (m *Mix) diceFor(name string) dice {
	stream := fnv.New64a()
	stream.Write([]byte(name))
	return dice{rand.New(rand.NewPCG(m.Seed, stream.Sum64()))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(d.Float64() * float64(limit))
}

// sleep reports whether ctx outlasted the time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
