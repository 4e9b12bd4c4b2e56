//go:build linux

// Command acpd-torture hurts a daemon while keeping it busy, and then checks that
// nothing was lost, repeated, reordered, run twice or left running.
//
// It shares no code with the daemon, which it knows only as a binary and a manual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/check"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/mix"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/rig"
)

// roles are the helpers that this binary also is, by their first argument.
var roles = map[string]func(dir, argument string) error{
	agent.RolePlain:    agent.Plain,
	agent.RoleConverse: agent.Converse,
	agent.RoleChild:    agent.Child,
	rig.RoleDisk:       rig.HoldDisk,
}

func main() {
	var err error
	if len(os.Args) == 4 && roles[os.Args[1]] != nil {
		err = roles[os.Args[1]](os.Args[2], os.Args[3])
	} else {
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "acpd-torture:", err)
		os.Exit(1)
	}
}

func parseFlags() (o mix.Options, err error) {
	flag.StringVar(&o.Binary, "acpd", "bin/acpd", "the `binary` to test")
	flag.Uint64Var(&o.Seed, "seed", 0, "the seed of every choice, or 0 for a random one")
	flag.DurationVar(&o.Duration, "duration", 8*time.Minute, "how long to go on")
	flag.IntVar(&o.Kills, "kills", 1000, "how often to kill the daemon in that time")
	flag.DurationVar(&o.Patience, "patience", time.Minute, "how long anything may take before it counts as stalled")
	if flag.Parse(); flag.NArg() > 0 || o.Kills < 1 || o.Duration <= 0 || o.Patience <= 0 {
		return o, errors.New("it takes only flags, whose numbers must be positive: see -help")
	}
	if o.Seed == 0 {
		o.Seed = 1 + rand.Uint64N(1<<32)
	}
	if o.Self, err = os.Executable(); err == nil {
		o.Binary, err = filepath.Abs(o.Binary)
	}
	return o, err
}

func run() error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A reader of the output that goes away must not end this before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if o.Dir, err = os.MkdirTemp("", "acpd-torture-"); err != nil {
		return err
	}
	m, err := mix.New(o)
	if err != nil {
		return errors.Join(err, os.RemoveAll(o.Dir))
	}
	fmt.Printf("Seed %d: %d kills in %v.\n", o.Seed, o.Kills, o.Duration)
	h, done, err := m.Run(ctx)
	if err == nil {
		err = report(os.Stdout, done, check.Check(h))
	}
	if err != nil && ctx.Err() == nil {
		defer m.Close()
		return errors.Join(fmt.Errorf("seed %d failed: %w; its files are in %s", o.Seed, err, o.Dir), m.Save())
	}
	m.Close()
	return errors.Join(err, os.RemoveAll(o.Dir))
}
