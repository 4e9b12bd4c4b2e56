package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/acpd/acpd/config/gitrepo"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
)

// Ensure makes the checkout if there is none, and reports whether it did. If snapshot names a
// tree, the new checkout has those files, as uncommitted changes to the base.
//
// A checkout gets its name only once it is complete and flushed, so a kill or a power cut leaves none or a whole one.
func (w Workspace) Ensure(ctx context.Context, snapshot string) (made bool, err error) {
	if _, err := os.Lstat(w.Checkout()); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := w.create(ctx, snapshot); err != nil {
		return false, w.Source.explain(ctx, "make the checkout", err)
	}
	return true, nil
}

func (w Workspace) create(ctx context.Context, snapshot string) error {
	repo, err := w.Source.open(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(w.Dir, 0o711); err != nil { // the Owner must get through it
		return err
	}
	if err := os.RemoveAll(setupMark(w.Dir)); err != nil {
		return err
	}
	scratch, err := w.newScratch()
	if err != nil {
		return err
	}
	defer Remove(scratch) //nolint:errcheck // the next call tries again
	if err := w.ensureSnapshots(ctx, repo, scratch); err != nil {
		return err
	}
	if snapshot != "" {
		if err := w.checkTree(ctx, snapshot); err != nil {
			return err
		}
	}
	return w.makeCheckout(ctx, repo, scratch, snapshot)
}

func (w Workspace) makeCheckout(ctx context.Context, repo gitrepo.Repo, scratch, snapshot string) error {
	checkout, cache := filepath.Join(scratch, "checkout"), cache(filepath.Join(scratch, "cache"))
	if err := cmp.Or(os.Mkdir(checkout, 0o700), os.Mkdir(string(cache), 0o700)); err != nil {
		return err
	}
	if err := w.writeCheckoutGitDir(ctx, repo, filepath.Join(checkout, ".git")); err != nil {
		return err
	}
	g := git{program: repo.Git, gitDir: w.snapshots(), workTree: checkout, index: cache.baseIndex()}
	if err := checkOut(ctx, g, w.Source.Commit); err != nil {
		return err
	}
	if err := w.giveToOwner(checkout); err != nil {
		return err
	}
	if w.needsChown() { // which has made every entry of the index look stale
		if err := g.run(ctx, "update-index", "-q", "--refresh"); err != nil {
			return err
		}
	}
	agentsIndex := filepath.Join(checkout, ".git", "index")
	if err := cmp.Or(copyIndex(cache.baseIndex(), agentsIndex), w.giveToOwner(agentsIndex)); err != nil {
		return err
	}
	if err := cache.seed(ctx, g, w.Source.Commit); err != nil {
		return err
	}
	if snapshot != "" {
		// The cache goes on describing the base, so the next snapshot finds these changes like any others.
		g.index = filepath.Join(scratch, "index")
		if err := os.Link(cache.baseIndex(), g.index); err != nil {
			return err
		}
		if err := cmp.Or(checkOut(ctx, g, snapshot), w.giveToOwner(checkout)); err != nil {
			return err
		}
	}
	if err := flushFolder(ctx, checkout); err != nil {
		return err
	}
	if err := w.replaceCache(cache); err != nil {
		return err
	}
	if err := os.Rename(checkout, w.Checkout()); err != nil {
		return err
	}
	return osfile.Sync(w.Dir)
}

// checkOut makes the index and the files those of a tree.
func checkOut(ctx context.Context, g git, tree string) error {
	return g.run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
}

// copyIndex keeps the file's time, by which git tells which entries it can trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(to, content, 0o666), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func (w Workspace) needsChown() bool {
	return w.Owner != nil && *w.Owner != Account{os.Geteuid(), os.Getegid()}
}

// giveToOwner is safe only while no other account can reach the path.
func (w Workspace) giveToOwner(path string) error {
	if !w.needsChown() {
		return nil
	}
	return filepath.WalkDir(path, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, w.Owner.UID, w.Owner.GID))
	})
}

// checkTree returns an error unless the workspace has this snapshot.
func (w Workspace) checkTree(ctx context.Context, tree string) error {
	if !w.isObjectID(tree) {
		return wire.Errorf(wire.CodeInvalidParams, "%q is not the id of a snapshot", tree)
	}
	g, err := newGit(ctx, w.snapshots())
	if err != nil {
		return err
	}
	err = g.run(ctx, "cat-file", "-e", w.Source.Commit)
	if err == nil {
		if err = g.run(ctx, "cat-file", "-e", tree); gitrepo.IsNo(err) {
			return wire.Errorf(wire.CodeInvalidState, "the snapshot %s is missing from %q: restore that folder from a backup", tree, w.snapshots())
		}
	}
	return w.Source.explain(ctx, "read the snapshot", err)
}

func (w Workspace) isObjectID(id string) bool {
	return len(id) == len(w.Source.Commit) && isHex(id)
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
