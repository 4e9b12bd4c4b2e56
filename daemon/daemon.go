// Package daemon puts the parts together and runs them: the data directory, the
// listeners, reload, retention and shutdown. It is the daemon's own, not a
// public API.
package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/agents/turns"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/daemon/fleet"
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
	config   *config.Config
	log      *slog.Logger
	manager  serviceManager
	journal  *events.Journal
	registry *agents.Registry
	turns    *turns.Service
	metrics  *metrics
	fleet    *fleet.Fleet // nil outside one
}

// Run serves until ctx ends. Agents keep running after it returns, unless the
// configuration says to stop them.
func Run(ctx context.Context, options Options) error {
	cfg, err := options.Load()
	if err != nil {
		return err
	}
	d := &daemon{Options: options, config: cfg, log: slog.New(slog.NewTextHandler(options.Stderr, nil))}
	d.manager = claimServiceManager(d.log)

	db, release, err := openDataDir(cfg.DataDir)
	if err != nil {
		return err
	}
	defer release()
	if d.journal, err = events.Open(db, filepath.Join(cfg.DataDir, agentsDir), d.log); err != nil {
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
	d.turns = turns.NewService(d.journal, d.Version, d.log)
	d.turns.OnRunEnd(d.metrics.countRun)
	d.registry, err = agents.Open(d.journal, agents.Options{
		Node: cfg.Node, MaxAgents: cfg.MaxAgents, LogMaxSize: cfg.LogMaxSize, Converse: d.turns.Converse, Log: d.log,
		Tally: d.metrics.countAgent,
	})
	if err != nil {
		return err
	}
	defer d.registry.Close()
	return d.serve(ctx, listeners, keyring)
}

func (d *daemon) serve(ctx context.Context, listeners *listeners, keyring *auth.Keyring) error {
	trail := audit.NewTrail(d.journal)
	var background sync.WaitGroup
	defer background.Wait()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	background.Go(func() { trail.Run(running) })
	background.Go(func() { d.expire(running) })

	adopted := d.registry.Unfinished()
	d.registry.SetProfiles(d.config.Profiles)
	calls := rpc.NewServer(rpc.Options{
		Registry: d.registry, Turns: d.turns, Journal: d.journal, Audit: trail, Keyring: keyring,
		Node: d.config.Node, Version: d.Version, Log: d.log, Observe: d.metrics.countCall,
	})
	if len(d.config.Fleet.URLs) > 0 {
		d.fleet = fleet.New(fleet.Options{
			Fleet: d.config.Fleet, Node: d.config.Node, Retention: d.config.Retention, Journal: d.journal, Keyring: keyring, Log: d.log,
		})
		calls.Fleet = d.fleet
		defer d.fleet.Close()
		if err := d.fleet.Join(calls); err != nil {
			return fmt.Errorf("cannot join the fleet: %w", err)
		}
	}
	d.registry.Autostart(ctx, auth.OwnerName)

	if err := osfile.WriteFile(filepath.Join(d.config.DataDir, datadir.Endpoint), []byte(listeners.url+"\n")); err != nil {
		// On a full disk, a daemon that can stop and remove agents beats none.
		d.log.Error("cannot write the endpoint file", "error", err)
	}
	failed, shutDown := listeners.serve(d.routes(calls), d.log)
	d.greet(listeners.url, adopted)
	d.manager.notify("READY=1")

	err := d.reloadUntilDone(ctx, failed)
	d.manager.notify("STOPPING=1")
	var closing sync.WaitGroup
	closing.Go(calls.Close) // side by side, since each cuts short what the other waits for
	shutDown()
	closing.Wait()
	if d.config.StopAgentsOnExit {
		fmt.Fprintf(d.Stdout, "Stopping %s.\n", countAgents(d.registry.Unfinished()))
		d.registry.StopAll(running)
	}
	d.farewell(d.registry.Unfinished())
	return err
}

func (d *daemon) reloadUntilDone(ctx context.Context, failed <-chan error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-d.Reload:
			d.reload(ctx)
		}
	}
}

func (d *daemon) reload(ctx context.Context) {
	d.manager.notify("RELOADING=1")
	defer d.manager.notify("READY=1")
	cfg, err := d.Load()
	if err != nil {
		d.log.Error("cannot reload the configuration, so the old profiles stay", "error", err)
		return
	}
	d.metrics.setProfiles(cfg.Profiles)
	d.registry.SetProfiles(cfg.Profiles)
	d.registry.Autostart(ctx, auth.OwnerName)
	if d.fleet != nil {
		d.fleet.Redescribe(ctx)
	}
	d.log.Info("reloaded the profiles; other settings change at the next start", "profiles", len(cfg.Profiles))
}
