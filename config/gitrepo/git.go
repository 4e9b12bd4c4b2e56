// Package gitrepo finds a git repository and a commit in it, and runs the git program
// so that neither the daemon's environment nor the machine's configuration matters.
// It is the daemon's own, not a public API, and has no locks.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
)

// oldestMinor is the first version 2.x that follows no link to a .gitignore, and obeys GIT_CONFIG_GLOBAL.
const oldestMinor = 32

// A Program is an installed git.
type Program struct {
	Path string
	// Minor is the 39 of version 2.39.
	Minor int
}

// lastFound saves asking the same program for its version again.
var lastFound atomic.Pointer[Program]

// Find returns the git on the PATH.
func Find(ctx context.Context) (Program, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return Program{}, errors.New(`a workspace needs git, and "git" is not on the daemon's PATH: install it, as with "apt-get install git"`)
	}
	if p := lastFound.Load(); p != nil && p.Path == path {
		return *p, nil
	}
	p := Program{Path: path}
	version, err := Output(ctx, p.Command(ctx, "version"))
	if err != nil {
		return Program{}, fmt.Errorf("cannot run %s: %w", path, err)
	}
	var major int
	_, _ = fmt.Sscanf(version, "git version %d.%d", &major, &p.Minor) // any other text counts as too old
	p.Minor += 100 * (major - 2)
	if p.Minor < oldestMinor {
		return Program{}, fmt.Errorf("a workspace needs git 2.%d or later, and %s is %q: install a newer one", oldestMinor, path, version)
	}
	lastFound.Store(&p)
	return p, nil
}

// Command returns a command that reads no configuration but the repository's, runs no hook, and fetches nothing.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	overrides := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}
	cmd := exec.CommandContext(ctx, p.Path, slices.Concat(overrides, args)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=",
	}
	return cmd
}

// An ExitError says that git ran and failed.
type ExitError struct {
	Status int
	// Stderr is what git said.
	Stderr string
}

func (e *ExitError) Error() string {
	const maxQuoted = 1000
	if e.Stderr == "" {
		return fmt.Sprintf("git ended with status %d", e.Status)
	}
	return fmt.Sprintf("git says %q", e.Stderr[max(len(e.Stderr)-maxQuoted, 0):])
}

// IsNo reports whether err is status 1, by which git's queries answer "no" or "not found".
func IsNo(err error) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Status == 1
}
