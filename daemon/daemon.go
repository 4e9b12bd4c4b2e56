// Package daemon puts the parts together and runs them: the data directory, the
// listeners, reload, retention and shutdown. It is the daemon's own, not a
// public API.
//
// # Locks and goroutines
//
// The package's only mutex guards the map in modelMetrics, and nothing is waited for while it is held.
// The package holds a file lock on the data directory from before the database is opened until after it is closed.
//
// Every goroutine has ended when [Run] returns. daemon.serve starts and waits for those that write
// audit records, apply the retention and enforce max_disk. listeners.serve starts one for each
// listener, and the shutDown function that it returns waits for them. The jobs, the fleet, the registry
// and the journal wait for their own when they are closed, in that order. Reloads run on Run's goroutine.
package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/daemon/fleet"
	"github.com/acpd/acpd/daemon/jobs"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/events/audit"
	"github.com/acpd/acpd/rpc"
	"github.com/acpd/acpd/rpc/auth"
)

// Options are what the command line gives a daemon.
type Options struct {
	// Load reads the configuration, at the start and again for each Reload.
	Load    func() (*config.Config, error)
	Reload  <-chan os.Signal
	Version string
	// Stdout gets what a person at the terminal needs, and Stderr the log.
	Stdout, Stderr io.Writer
}

type daemon struct {
	Options
	// config is the configuration that the daemon started with, and reloaded the last that it has applied.
	config    *config.Config
	reloaded  *config.Config
	log       *slog.Logger
	manager   serviceManager
	journal   *events.Journal
	registry  *agents.Registry
	turns     *turns.Service
	metrics   *metrics
	notifiers *notifiers
	jobs      *jobs.Service
	disk      *diskLimit   // nil without max_disk
	fleet     *fleet.Fleet // nil outside one
}

// Run serves until ctx ends. Agents keep running after it returns, unless the
// configuration says to stop them.
func Run(ctx context.Context, options Options) error {
	setMemoryLimit()
	raiseMinimumHeap()
	cfg, err := options.Load()
	if err != nil {
		return err
	}
	d := &daemon{Options: options, config: cfg, reloaded: cfg, log: slog.New(slog.NewTextHandler(options.Stderr, nil))}
	d.manager = claimServiceManager(d.log)

	db, release, err := openDataDir(cfg.DataDir)
	if err != nil {
		return err
	}
	defer release()
	d.journal, err = events.Open(db, filepath.Join(cfg.DataDir, agentsDir), d.log)
	if err != nil {
		return fmt.Errorf("cannot read the database: %w", err)
	}
	defer d.journal.Close()
	keyring, err := auth.Open(d.journal, filepath.Join(cfg.DataDir, datadir.OwnerToken))
	if err != nil {
		return err
	}
	// A caller that comes during recovery waits, instead of being turned away.
	listeners, err := listen(cfg)
	if err != nil {
		return err
	}
	defer listeners.close()
	d.metrics = newMetrics(d.Version, cfg.Profiles)
	d.turns = turns.NewService(d.journal, cfg.DataDir, d.Version, d.log)
	d.turns.OnRunEnd(d.metrics.countRun)
	d.notifiers, err = d.openNotifiers()
	if err != nil {
		return err
	}
	defer d.notifiers.close()
	d.registry, err = agents.Open(d.journal, agents.Options{
		Node: cfg.Node, MaxAgents: cfg.MaxAgents, LogMaxSize: cfg.LogMaxSize, Converse: d.turns.Converse, Log: d.log,
		OnCount: d.metrics.countAgent, MaxDisk: cfg.MaxDisk, Config: *cfg,
	})
	if err != nil {
		return err
	}
	defer d.registry.Close()
	if cfg.MaxDisk > 0 {
		d.disk = &diskLimit{max: cfg.MaxDisk, journal: d.journal, registry: d.registry, turns: d.turns}
	}
	return d.serve(ctx, listeners, keyring)
}

// openJobs must come before the retention is applied, and before any call is taken.
func (d *daemon) openJobs(worker *jobs.Worker) (*jobs.Service, error) {
	options := jobs.Options{Journal: d.journal, Retention: d.config.Retention, Log: d.log}
	if d.fleet != nil {
		options.Fleet, options.Node = d.fleet, d.config.Node
	}
	return jobs.Open(options, worker)
}

func (d *daemon) serve(ctx context.Context, listeners *listeners, keyring *auth.Keyring) (err error) {
	if len(d.config.Fleet.URLs) > 0 {
		d.fleet = fleet.New(fleet.Options{
			Fleet: d.config.Fleet, Node: d.config.Node, Retention: d.config.Retention, Journal: d.journal, Keyring: keyring, Log: d.log,
		})
	}
	worker := &jobs.Worker{Registry: d.registry, Turns: d.turns, Keyring: keyring}
	d.jobs, err = d.openJobs(worker)
	if err != nil {
		return err
	}
	defer d.jobs.Close()

	trail := audit.NewTrail(d.journal)
	var background sync.WaitGroup
	defer background.Wait()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	background.Go(func() { trail.Run(running) })
	background.Go(func() { d.applyRetention(running) })
	background.Go(func() { d.turns.Migrate(running) })
	background.Go(func() { d.turns.TendWorkspaces(running, d.disk != nil) })
	if d.disk != nil {
		background.Go(func() { d.disk.keepEnforcing(running, d.log) })
	}

	adopted := d.registry.Unfinished()
	d.registry.SetProfiles(d.config.Profiles)
	d.setJobs(d.config)
	reloads := make(reloadQueue)
	serverOptions := rpc.Options{
		Registry: d.registry, Turns: d.turns, Journal: d.journal, Audit: trail, Keyring: keyring,
		Node: d.config.Node, Version: d.Version, Log: d.log, Observe: d.metrics.countCall, Notifiers: d.notifiers,
		Jobs: d.jobs, Reloader: reloads,
	}
	if d.fleet != nil {
		defer d.fleet.Close()
		serverOptions.Fleet = d.fleet
	}
	calls := rpc.NewServer(serverOptions)
	worker.Calls = calls
	if d.fleet != nil {
		if err := d.fleet.Join(calls, d.jobs); err != nil {
			return fmt.Errorf("cannot join the fleet: %w", err)
		}
	}
	d.registry.Autostart(ctx, auth.OwnerName)

	d.writeClientFile(datadir.PID, strconv.Itoa(os.Getpid()))
	defer os.Remove(filepath.Join(d.config.DataDir, datadir.PID))
	d.writeClientFile(datadir.Endpoint, listeners.url)
	failed, shutDown := listeners.serve(d.routes(calls), d.log)
	d.notifiers.start(listeners.url)
	d.jobs.Start()
	d.logWarnings(d.config)
	d.printBanner(listeners.url, adopted)
	d.manager.notify("READY=1")

	err = d.reloadUntilDone(ctx, reloads, trail, failed)
	d.manager.notify("STOPPING=1")
	d.jobs.Close() // first, so that no firing takes the shutdown for a failure
	// The calls and the listeners are closed at the same time, because closing each ends what the other waits for.
	var closing sync.WaitGroup
	closing.Go(calls.Close)
	shutDown()
	closing.Wait()
	if d.config.StopAgentsOnExit {
		fmt.Fprintf(d.Stdout, "Stopping %s.\n", countAgents(d.registry.Unfinished()))
		d.registry.StopAll(running)
	}
	d.printStopped(d.registry.Unfinished())
	return err
}

// writeClientFile writes one line to a file in the data directory. If that fails the
// daemon carries on, because on a full disk it is still needed to stop and remove agents.
func (d *daemon) writeClientFile(name, line string) {
	if err := osfile.WriteFile(filepath.Join(d.config.DataDir, name), []byte(line+"\n")); err != nil {
		d.log.Error("cannot write the "+name+" file", "error", err)
	}
}
