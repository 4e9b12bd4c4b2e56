//go:build linux

package workload

import (
	"context"
	"os"
	"path/filepath"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/scene"
)

// A part is one subject of the workload, such as spending. Its methods are called in this order.
type part interface {
	// configure adds to the daemon's configuration. It is called again when the faults have ended.
	configure(s *settings)
	// prepare is called when the first daemon serves, before any fault.
	prepare(ctx context.Context) error
	// work begins new things until the context stress ends with the faults, and then finishes them.
	work(ctx, stress context.Context)
	// readBack records what is stored. Every agent has been stopped, the daemon has been killed
	// once more, and the history has the Agents, Runs and Events.
	readBack(ctx context.Context) error
	// close ends the part's servers, even if the run has failed.
	close()

	// required may be called at any time.
	required() requirements
}

// requirements are the activities that must have been counted.
type requirements struct {
	// The faults go on until those of work have happened, or patience has run out.
	ofWork, ofReadBack []Activity
}

// A basePart does nothing. A part embeds it in place of the methods that it has no use for.
type basePart struct{}

func (basePart) configure(*settings)            {}
func (basePart) prepare(context.Context) error  { return nil }
func (basePart) work(_, _ context.Context)      {}
func (basePart) readBack(context.Context) error { return nil }
func (basePart) close()                         {}
func (basePart) required() requirements         { return requirements{} }

// partKinds are all the parts. Each is made before the first daemon starts.
var partKinds = []struct {
	name, scene string
	create      func(*Workload) (part, error)
}{
	{"core", scene.Main, newCore},
	{"spending", scene.Main, newSpending},
	{"access", scene.Main, newAccess},
	{"workspaces", scene.Main, newWorkspaces},
	{"jobs", scene.Main, newJobs},
	{"notifications", scene.Main, newNotifications},
	{"retention", scene.Bounded, newRetention},
	{"backups", scene.Bounded, newBackups},
}

// PartsOf returns the names of a scene's parts.
func PartsOf(sceneName string) (names []string) {
	for _, kind := range partKinds {
		if kind.scene == sceneName {
			names = append(names, kind.name)
		}
	}
	return names
}

// newDir makes a directory that no fault touches, such as for a part's ledgers, and returns its path.
func (m *Workload) newDir(name string) (string, error) {
	dir := filepath.Join(m.Dir, name)
	return dir, os.Mkdir(dir, 0o700)
}

// settings are the daemon's configuration file. Values are written as JSON, which is YAML too.
type settings struct {
	// calm says that the faults have ended, so that the daemon should begin nothing more by itself.
	calm   bool
	values map[string]any
}

func (s *settings) set(key string, value any) { s.values[key] = value }

// add appends an item to a list, such as "profiles".
func (s *settings) add(key string, item any) {
	list, _ := s.values[key].([]any) // the first item finds none
	s.values[key] = append(list, item)
}

// writeSettings writes the configuration file for the daemons that start from now on.
func (m *Workload) writeSettings(calm bool) error {
	s := &settings{calm: calm, values: map[string]any{}}
	for _, p := range m.parts {
		p.configure(s)
	}
	return os.WriteFile(m.daemon.ConfigFile, api.Encode(s.values), 0o600)
}
