package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/acpd/acpd/config/gitrepo"
	"github.com/acpd/acpd/config/wire"
)

const (
	snapshotTimeout = 10 * time.Minute
	// snapshotTries allows for files that change while git reads them.
	snapshotTries = 5
	// manyStale is the number of files from which it pays to see first which have only been touched. In
	// its sandbox, git stores a file again although the source has it, since it cannot write to that.
	manyStale = 100
)

// A Snapshot is what a checkout's files were at one time.
type Snapshot struct {
	// Tree is the id of a git tree.
	Tree string `json:"tree"`
	// Notes say what it leaves out.
	Notes []string `json:"notes,omitempty"`
}

// Snapshot stores the checkout's files, committed or not, but for those that are ignored and not
// in the base. When it returns they are on the disk, both in the snapshot and in the checkout.
func (w Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	if info, err := os.Lstat(w.Checkout()); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return Snapshot{}, wire.Errorf(wire.CodeInvalidState, "the checkout %q has been deleted, but its earlier snapshots remain", w.Checkout())
	}
	ctx, cancel := context.WithTimeoutCause(ctx, snapshotTimeout, wire.Errorf(wire.CodeInvalidState,
		"a snapshot of the checkout took over %v: name its large files in .gitignore", snapshotTimeout))
	defer cancel()
	snapshot, err := w.trySnapshot(ctx)
	for try := 2; try <= snapshotTries && isWorthRetrying(err); try++ {
		if _, fromFile := errors.AsType[fileError](err); !fromFile && try == snapshotTries-1 {
			if err = w.rebuildCache(ctx); err != nil {
				break
			}
		}
		snapshot, err = w.trySnapshot(ctx)
	}
	if err != nil {
		return Snapshot{}, cmp.Or(context.Cause(ctx), w.Source.explain(ctx, "take a snapshot of the checkout", err))
	}
	return snapshot, nil
}

// A fileError is git's failure to read a file of the checkout. Any other failure that lasts may be the cache's fault.
type fileError struct{ error }

func (e fileError) Unwrap() error { return e.error }

func isWorthRetrying(err error) bool {
	_, fromGit := errors.AsType[*gitrepo.ExitError](err)
	return fromGit && !isPassing(err) || errors.Is(err, fs.ErrNotExist)
}

// A scan is one try at a snapshot.
type scan struct {
	// base and latest are the same git with the cache's two indexes.
	base, latest git
	// bare has the latest index too, but reads no files, and so needs no sandbox.
	bare       git
	commit     string
	root       *os.Root
	submodules []submodule
	notes      notes
	// fault is the first passing error in looking at a file, which must not be taken for the file's absence.
	fault error
}

func (w Workspace) trySnapshot(ctx context.Context) (Snapshot, error) {
	scratch, err := w.newScratch()
	if err != nil {
		return Snapshot{}, err
	}
	defer os.RemoveAll(scratch)
	w.removeTemporaryObjects()
	// Git works on a copy, which becomes the cache only once all the objects that it names are on the disk.
	saved, working := w.cache(), cache(scratch)
	previous, err := os.Stat(saved.latestIndex())
	if err := cmp.Or(err, os.Link(saved.baseIndex(), working.baseIndex()), os.Link(saved.latestIndex(), working.latestIndex())); err != nil {
		return Snapshot{}, err
	}
	s := &scan{commit: w.Source.Commit}
	if s.submodules, err = saved.submodules(); err != nil {
		return Snapshot{}, err
	}
	if s.root, err = os.OpenRoot(w.Checkout()); err != nil {
		return Snapshot{}, invalidState(ctx, fmt.Errorf("cannot read the checkout: %w", err))
	}
	defer s.root.Close()
	bare, err := newGit(ctx, w.snapshots())
	if err != nil {
		return Snapshot{}, err
	}
	s.bare = bare.withIndex(working.latestIndex())
	g, seen, err := w.checkoutReader(bare, scratch)
	if err != nil {
		return Snapshot{}, err
	}
	g.warn = s.noteWarning
	s.base, s.latest = g.withIndex(cache(seen).baseIndex()), g.withIndex(cache(seen).latestIndex())

	ctx, stopWatching := s.watchFIFOs(ctx)
	tree, err := s.writeTree(ctx)
	stopWatching()
	if err != nil {
		return Snapshot{}, err
	}
	if err := w.syncObjectNames(previous.ModTime()); err != nil {
		return Snapshot{}, err
	}
	return Snapshot{Tree: tree, Notes: s.notes.list()}, os.Rename(working.latestIndex(), saved.latestIndex())
}

// writeTree brings the latest index up to date, and stores it. It does without "git add" and
// "git status", which run a git in each submodule, with the configuration that they find there.
func (s *scan) writeTree(ctx context.Context) (string, error) {
	found, err := s.findChanges(ctx)
	if err != nil {
		return "", err
	}
	update, err := s.planUpdate(found)
	if err != nil {
		return "", err
	}
	s.noteFilters()
	if len(update.remove) > 0 {
		if err := s.latest.withPaths(update.remove).run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if len(update.read) > 0 {
		args := []string{"update-index"}
		if len(found.stale) > manyStale {
			args = append(args, "-q", "--refresh")
		}
		if err := s.latest.withPaths(update.read).run(ctx, append(args, "--add", "--remove", "--replace", "-z", "--stdin")...); err != nil {
			return "", fileError{err}
		}
	}
	if err := setSubmodules(ctx, s.latest, update.restore); err != nil {
		return "", err
	}
	if err := flushPaths(s.root, slices.Concat(update.read, update.remove)); err != nil {
		return "", err
	}
	return s.latest.output(ctx, "write-tree")
}
