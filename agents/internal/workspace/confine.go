package workspace

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/acpd/acpd/config/wire"
)

// libraryPaths are what git needs in order to start. Every agent's sandbox shows them too.
var libraryPaths = []string{"/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib32", "/usr/lib64", "/etc/ld.so.cache", "/nix/store"}

// killGroupOnTerm runs a command, and on SIGTERM kills its own process group. If bubblewrap
// alone is ended just as it starts, it leaves a child that waits for it for ever.
const killGroupOnTerm = `trap 'kill -KILL 0' TERM; exec 9<&0; "$@" <&9 9<&- & wait $!`

// checkoutReader returns a git that reads the checkout's files, and writes to the repository of snapshots.
// It also returns the path at which that git finds scratch.
//
// Git checks that no folder on a file's path is a link, and then opens the path. An agent can swap a folder for a
// link in between. So if the agent may read less than the daemon, git gets a sandbox with nothing else worth reading.
func (w Workspace) checkoutReader(bare git, scratch string) (g git, seenScratch string, err error) {
	g = bare
	g.workTree = w.Checkout()
	// None of the commands that are used starts a git in a nested repository. If one tried, it would find none.
	g.env = []string{"GIT_EXEC_PATH=" + os.DevNull, "PATH=" + os.DevNull}
	if !w.Confined && !w.needsChown() {
		return g, scratch, nil
	}
	bubblewrap, err := exec.LookPath("bwrap")
	if err != nil {
		return git{}, "", wire.Errorf(wire.CodeInvalidState, `a snapshot of a sandboxed agent's or another user's checkout needs bubblewrap, `+
			`and "bwrap" is not on the daemon's PATH: install it with "apt-get install bubblewrap" or from conda-forge`)
	}
	if g.program.Path, err = filepath.EvalSymlinks(g.program.Path); err != nil {
		return git{}, "", err
	}
	g.sandbox = []string{"/bin/sh", "-c", killGroupOnTerm, "sh", bubblewrap, "--die-with-parent", "--cap-drop", "ALL"}
	if isRoot() {
		g.sandbox = append(g.sandbox, "--cap-add", "CAP_DAC_READ_SEARCH") // for the Owner's files
	}
	ownLibraries := filepath.Join(g.program.Path, "..", "..", "lib")
	for _, path := range slices.Concat([]string{ownLibraries, g.program.Path}, libraryPaths, w.Source.Objects) {
		g.sandbox = append(g.sandbox, "--ro-bind-try", path, path)
	}
	// The loader finds ownLibraries by this link. A real /proc would lead everywhere.
	g.sandbox = append(g.sandbox, "--symlink", g.program.Path, "/proc/self/exe")
	// No link can lead to the daemon's own folders, since the agent cannot know where they are.
	private := "/" + rand.Text()
	g.gitDir, g.workTree, seenScratch = private+"/git", "/checkout", private+"/tmp"
	g.sandbox = append(g.sandbox, "--bind", w.snapshots(), g.gitDir, "--bind", scratch, seenScratch, "--ro-bind", w.Checkout(), g.workTree,
		"--dev-bind", os.DevNull, os.DevNull, "--dev-bind", "/dev/urandom", "/dev/urandom", "--")
	return g, seenScratch, nil
}
