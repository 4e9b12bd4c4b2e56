// Package workspace makes a session's checkout, takes snapshots of its files, compares them, and
// puts one on a branch of the source. It is the daemon's own, not a public API.
//
// A workspace is one folder:
//
//	checkout/       an ordinary repository, and the only part that the agent is shown
//	snapshots.git/  a bare repository with the snapshots, and a record of what has been kept
//	cache/          the indexes that make a snapshot quick, which are made again if they are lost
//	set-up          an empty file, once the checkout's setup has succeeded
//	tmp/            work in progress, which the next call deletes
//	discarded/      a checkout that is being deleted, of which the next call deletes what a kill has left
//
// Both repositories borrow the source's objects. The agent can write the checkout's .git, so
// nothing in that is read once the checkout has been handed over.
//
// No lock is held while another is taken. The caller runs one of Ensure, Snapshot, Keep and DiscardCheckout at a time
// for one folder. Diff and Size may run beside them.
package workspace

import (
	"os"
	"path/filepath"
)

// SnapshotsDir is the folder in a workspace that a backup needs. Its regular files are enough, and those
// with a name or in a folder that begins with "tmp_" may be left out.
const SnapshotsDir = "snapshots.git"

// An Account is a user of the machine.
type Account struct{ UID, GID int }

// A Workspace is one session's checkout and its snapshots.
type Workspace struct {
	// Dir is an absolute path.
	Dir    string
	Source Source
	// Owner must own the checkout. Nil stands for the daemon's account.
	Owner *Account
	// Confined says that the agent is in a sandbox.
	Confined bool
	// Author is the name on the agent's commits, unless it sets another, and on those of Keep.
	Author string
}

// Checkout returns the agent's working directory.
func (w Workspace) Checkout() string { return filepath.Join(w.Dir, "checkout") }

func (w Workspace) snapshots() string { return filepath.Join(w.Dir, SnapshotsDir) }

// newScratch returns an empty folder, and deletes those of earlier calls. Each has a name of its
// own, so neither a lock file nor a git that a killed daemon left behind can get in the way.
func (w Workspace) newScratch() (string, error) {
	_ = Remove(w.discarded()) // it is in nothing's way, and is tried again next time
	parent := filepath.Join(w.Dir, "tmp")
	_ = Remove(parent) // fails if such a git is still writing there, and is tried again next time
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}
