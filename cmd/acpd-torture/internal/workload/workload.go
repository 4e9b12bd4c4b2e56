//go:build linux

// Package workload keeps a daemon busy while it injects faults, and records what happens.
//
// The seed fixes the choices of each caller and each fault. How they interleave
// is up to the machine, so a seed makes a failure likelier and not certain.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A Workload is one scene with one daemon.
type Workload struct {
	scene.Options
	descendants *host.Descendants
	disk        *host.Disk
	boot        *host.Boot // nil without power cuts
	daemon      *host.Daemon
	writeJudge  *writeJudge
	writeFilter *host.WriteFilter
	parts       []part
	// tcp and unix have the owner's token.
	tcp, unix *api.Client
	// abort ends the run because this program itself has failed.
	abort context.CancelCauseFunc
	// lastSeq is that of the last event that is read back.
	lastSeq uint64
	// starved takes a channel from each long call that is overdue, which is closed when that call ends.
	starved chan chan struct{}

	mu      sync.Mutex
	history history.History
	done    map[Activity]int
}

// Run plays a scene, and ends every process that it has led to. Unless the scene passes or is
// interrupted, it leaves the history and the daemon's data in the scene's directory.
func Run(ctx context.Context, o scene.Options) (outcome scene.Outcome, err error) {
	m := &Workload{Options: o, starved: make(chan chan struct{}), done: map[Activity]int{}, history: history.History{
		ShimKills: map[string][]history.Window{}, ShimsCut: map[string][]history.Window{},
		Logs: map[string][]history.Line{}, Crashes: map[string]string{},
	}}
	if err := m.mountDisk(); err != nil {
		return outcome, err
	}
	defer m.disk.Remove() //nolint:errcheck // it goes with this process in any case
	m.descendants, err = host.NewDescendants()
	if err != nil {
		return outcome, err
	}
	log, err := os.Create(filepath.Join(o.Dir, "daemon.log"))
	if err != nil {
		return outcome, err
	}
	defer log.Close()
	m.daemon = &host.Daemon{
		Descendants: m.descendants, Binary: o.Binary, Log: log,
		DataDir: filepath.Join(m.disk.Path, "data"), ConfigFile: filepath.Join(o.Dir, "acpd.yaml"),
	}

	m.writeJudge = m.newWriteJudge()
	m.writeFilter, err = host.NewWriteFilter(m.writeJudge)
	if err != nil {
		return outcome, err
	}

	err = m.play(ctx)
	if err == nil {
		required := m.required()
		outcome = scene.Outcome{Required: slices.Concat(required.ofWork, required.ofReadBack), Done: m.done, Verdict: check.Check(&m.history)}
	}
	if ctx.Err() == nil && (err != nil || !outcome.Passed()) {
		err = errors.Join(err, m.save())
	}
	return outcome, err
}

// mountDisk makes the disk, and if its power is to be cut a boot id too.
func (m *Workload) mountDisk() (err error) {
	dir := filepath.Join(m.Dir, "mounted")
	if m.PowerCuts == 0 {
		m.disk, err = host.NewDisk(dir)
		return err
	}
	m.disk, err = host.NewImageDisk(dir)
	if err == nil {
		m.boot, err = host.NewBoot(m.Dir)
	}
	return err
}

// play takes the parts from their making to their closing.
func (m *Workload) play(ctx context.Context) error {
	ctx, m.abort = context.WithCancelCause(ctx)
	defer m.close()
	first, err := m.prepare(ctx)
	if err != nil {
		return err
	}

	// The parts finish what they have begun after the faults have ended.
	stress, endStress := context.WithCancel(ctx)
	var working, faults sync.WaitGroup
	for _, p := range m.parts {
		working.Go(func() { p.work(ctx, stress) })
	}
	for _, fault := range []func(context.Context){m.killShims, m.fillDisk, m.takeDescriptors, m.failWrites} {
		faults.Go(func() { fault(stress) })
	}
	if err := m.killDaemons(ctx, first); err != nil {
		m.abort(err)
	}
	endStress()
	faults.Wait()

	if err := m.writeSettings(true); err != nil {
		m.abort(err)
	}
	last, err := m.serve(ctx)
	if err != nil {
		m.abort(err)
	}
	working.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = m.conclude(ctx, last)
	return cmp.Or(context.Cause(ctx), err)
}

// prepare makes the parts and the first daemon, which it returns.
func (m *Workload) prepare(ctx context.Context) (*host.Process, error) {
	for _, kind := range partKinds {
		if !slices.Contains(m.Parts, kind.name) {
			continue
		}
		p, err := kind.create(m)
		if err != nil {
			return nil, fmt.Errorf("the part %s: %w", kind.name, err)
		}
		m.parts = append(m.parts, p)
	}
	if err := m.writeSettings(false); err != nil {
		return nil, err
	}
	first, err := m.serve(ctx)
	if err != nil {
		return nil, err
	}
	token, err := os.ReadFile(filepath.Join(m.daemon.DataDir, "owner.token"))
	if err != nil {
		return nil, err
	}
	m.tcp = api.NewClient(strings.TrimSpace(string(token)), m.daemon.Dialer("tcp"))
	m.unix = api.NewClient(strings.TrimSpace(string(token)), m.daemon.Dialer("unix"))
	for _, p := range m.parts {
		if err := p.prepare(ctx); err != nil {
			return nil, err
		}
	}
	return first, nil
}

func (m *Workload) close() {
	m.abort(nil)
	m.descendants.End()
	m.writeFilter.Close()
	for _, p := range m.parts {
		p.close()
	}
}

// serve starts a daemon that nothing hinders, and waits until it serves.
func (m *Workload) serve(ctx context.Context) (*host.Process, error) {
	p, err := m.launch()
	if err != nil {
		return nil, err
	}
	return m.awaitServing(ctx, p)
}

// awaitServing returns the process once it serves.
func (m *Workload) awaitServing(ctx context.Context, p *host.Process) (*host.Process, error) {
	select {
	case <-p.Ready:
		return p, nil
	case <-p.Gone:
		return nil, fmt.Errorf("the daemon does not start: %s", p.LastLine)
	case <-time.After(m.Patience):
		return nil, fmt.Errorf("the daemon does not serve within %v", m.Patience)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (m *Workload) record(add func(*history.History)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	add(&m.history)
}

// A chooser makes the random choices of one goroutine, to which the faults add their own.
type chooser struct{ scene.Chooser }

func (m *Workload) chooserFor(name string) chooser { return chooser{m.ChooserFor(name)} }

func (d chooser) oneIn(n int) bool { return d.OneIn(n) }

func (d chooser) upTo(limit time.Duration) time.Duration { return d.UpTo(limit) }

// sleep reports whether ctx outlasted the time.
var sleep = scene.Sleep
