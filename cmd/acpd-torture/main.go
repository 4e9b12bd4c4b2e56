//go:build linux

// Command acpd-torture injects faults into a busy daemon, and then checks that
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
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/agent"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

func main() {
	var err error
	switch {
	case len(os.Args) == 4 && agent.Roles[os.Args[1]] != nil:
		err = agent.Roles[os.Args[1]](os.Args[2], os.Args[3])
	case len(os.Args) == 3 && os.Args[1] == sceneArgument:
		err = playScene(os.Args[2])
	default:
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "acpd-torture:", err)
		os.Exit(1)
	}
}

// parseFlags returns the options of the whole run.
func parseFlags() (o scene.Options, err error) {
	flag.StringVar(&o.Binary, "acpd", "bin/acpd", "the `binary` to test")
	flag.StringVar(&o.NATS, "nats", "bin/nats-server", "the `binary` of NATS, for the fleet")
	flag.Uint64Var(&o.Seed, "seed", 0, "the seed of every choice, or 0 for a random one")
	flag.DurationVar(&o.Duration, "duration", 25*time.Minute, "how long to go on")
	flag.IntVar(&o.Kills, "kills", 5000, "how often to kill a daemon in that time")
	flag.IntVar(&o.PowerCuts, "power-cuts", 200, "how often to cut the power as well, which needs root")
	flag.DurationVar(&o.Patience, "patience", time.Minute, "how long anything may take before it counts as stalled")
	flag.BoolVar(&o.Sandbox, "sandbox", true, "run some of the agents in sandboxes, which needs bubblewrap")
	only := flag.String("only", strings.Join(allParts(), ","), "the `parts` to run")
	flag.Parse()
	o.Parts = strings.Split(*only, ",")
	if flag.NArg() > 0 || o.Kills < 1 || o.PowerCuts < 0 || o.Duration <= 0 || o.Patience <= 0 {
		return o, errors.New("it takes only flags, whose numbers must be positive: see -help")
	}
	if _, err := exec.LookPath("bwrap"); err != nil && o.Sandbox {
		return o, errors.New(`the sandboxed agents need bubblewrap: install it, or pass -sandbox=false`)
	}
	if o.Seed == 0 {
		o.Seed = 1 + rand.Uint64N(1<<32)
	}
	o.Self, err = os.Executable()
	if err == nil {
		o.Binary, err = filepath.Abs(o.Binary)
	}
	return o, err
}

// interruptible returns a context that ends on the signals on which a run cleans up and ends.
func interruptible() (context.Context, context.CancelFunc) {
	// A reader of the output that goes away must not end this before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

func run() error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	scenes, err := divide(o)
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	dir, err := os.MkdirTemp("", "acpd-torture-")
	if err != nil {
		return err
	}
	fmt.Printf("Seed %d: %d kills and %d power cuts in %v.\n", o.Seed, o.Kills, o.PowerCuts, o.Duration)
	outcomes, err := runScenes(ctx, dir, scenes)
	if err == nil {
		err = report(os.Stdout, merge(outcomes))
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("seed %d failed: %w; its files are in %s", o.Seed, err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}
