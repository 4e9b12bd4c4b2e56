//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/fleet"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/host"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/workload"
)

// sceneArgument has this program play one scene. The next argument is the scene's options, as JSON.
const sceneArgument = "scene"

// A sceneKind is one of the scenes that a run can have.
type sceneKind struct {
	name  string
	parts []string
	// The scenes that run share the kills and the power cuts by these weights.
	kills, powerCuts int
	run              func(context.Context, scene.Options) (scene.Outcome, error)
}

var sceneKinds = []sceneKind{
	{name: scene.Main, parts: workload.PartsOf(scene.Main), kills: 7, powerCuts: 3, run: workload.Run},
	{name: scene.Bounded, parts: workload.PartsOf(scene.Bounded), kills: 2, powerCuts: 1, run: workload.Run},
	{name: scene.Fleet, parts: []string{scene.Fleet}, kills: 1, run: fleet.Run},
}

func allParts() (parts []string) {
	for _, kind := range sceneKinds {
		parts = append(parts, kind.parts...)
	}
	return parts
}

// divide returns the options of each scene that has one of the run's parts.
func divide(whole scene.Options) (scenes []scene.Options, err error) {
	for _, part := range whole.Parts {
		if !slices.Contains(allParts(), part) {
			return nil, fmt.Errorf("there is no part %q: choose from %s", part, strings.Join(allParts(), ", "))
		}
	}
	var kills, powerCuts int
	for _, kind := range sceneKinds {
		o := whole
		o.Name, o.Kills, o.PowerCuts = kind.name, kind.kills, kind.powerCuts
		o.Parts = slices.DeleteFunc(slices.Clone(kind.parts), func(part string) bool { return !slices.Contains(whole.Parts, part) })
		if len(o.Parts) > 0 {
			scenes = append(scenes, o)
			kills += kind.kills
			powerCuts += kind.powerCuts
		}
	}
	for i := range scenes {
		o := &scenes[i]
		o.Kills = share(whole.Kills, o.Kills, kills)
		o.PowerCuts = share(whole.PowerCuts, o.PowerCuts, powerCuts)
	}
	return scenes, nil
}

// share rounds up, so that the shares reach the total and no scene with a weight goes without.
func share(total, weight, weights int) int {
	if weight == 0 {
		return 0
	}
	return (total*weight + weights - 1) / weights
}

// runScenes plays the scenes side by side. One that cannot be played to its end interrupts the others.
func runScenes(ctx context.Context, dir string, scenes []scene.Options) ([]scene.Outcome, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	outcomes := make([]scene.Outcome, len(scenes))
	var running sync.WaitGroup
	for i, o := range scenes {
		o.Dir = filepath.Join(dir, o.Name)
		running.Go(func() {
			if err := runScene(ctx, o, &outcomes[i]); err != nil {
				abort(fmt.Errorf("the scene %s: %w", o.Name, err))
			}
		})
	}
	running.Wait()
	return outcomes, context.Cause(ctx)
}

func outcomeFile(o scene.Options) string { return filepath.Join(o.Dir, "outcome.json") }

// runScene has a child process play a scene.
func runScene(ctx context.Context, o scene.Options, outcome *scene.Outcome) error {
	if err := os.Mkdir(o.Dir, 0o700); err != nil {
		return err
	}
	if err := host.RunApart(ctx, o.Self, sceneArgument, string(api.Encode(o))); err != nil {
		return err
	}
	encoded, err := os.ReadFile(outcomeFile(o))
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, outcome)
}

// playScene is the child's side of runScene.
func playScene(encodedOptions string) error {
	var o scene.Options
	if err := json.Unmarshal([]byte(encodedOptions), &o); err != nil {
		return err
	}
	i := slices.IndexFunc(sceneKinds, func(kind sceneKind) bool { return kind.name == o.Name })
	if i < 0 {
		return fmt.Errorf("there is no scene %q", o.Name)
	}
	if err := host.MountProc(); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	outcome, err := sceneKinds[i].run(ctx, o)
	if err != nil {
		return fmt.Errorf("%s: %w", o.Name, err)
	}
	return os.WriteFile(outcomeFile(o), api.Encode(outcome), 0o600)
}
