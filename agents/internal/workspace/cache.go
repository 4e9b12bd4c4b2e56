package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/acpd/acpd/config/osfile"
)

// A cache is a folder with what a snapshot needs in order to read only the files that have changed.
// Its indexes are not flushed to disk: git refuses a torn one, and the snapshot is tried again with a new cache.
//
// Git replaces an index and never writes into one, so a hard link serves as a copy.
type cache string

func (w Workspace) cache() cache { return cache(filepath.Join(w.Dir, "cache")) }

// baseIndex lists the files of the base.
func (c cache) baseIndex() string { return filepath.Join(string(c), "base.index") }

// latestIndex lists the files of the latest snapshot, with the size and times that each had.
func (c cache) latestIndex() string { return filepath.Join(string(c), "latest.index") }

// submoduleList has the base's entries for its submodules.
func (c cache) submoduleList() string { return filepath.Join(string(c), "submodules") }

// seed fills in a cache that has only its base index.
func (c cache) seed(ctx context.Context, g git, base string) error {
	var submodules []submodule
	err := g.eachField(ctx, func(entry string) error {
		if strings.HasPrefix(entry, gitlinkMode) {
			submodules = append(submodules, submodule(entry))
		}
		return nil
	}, "ls-tree", "-r", "-d", "-z", "--full-tree", base)
	if err != nil {
		return err
	}
	if err := cmp.Or(osfile.WriteFile(c.submoduleList(), []byte(joinFields(submodules))), os.Link(c.baseIndex(), c.latestIndex())); err != nil {
		return err
	}
	return setSubmodules(ctx, g.withIndex(c.latestIndex()), submodules)
}

func (c cache) submodules() (submodules []submodule, err error) {
	list, err := os.ReadFile(c.submoduleList())
	for entry := range strings.FieldsFuncSeq(string(list), func(r rune) bool { return r == 0 }) {
		submodules = append(submodules, submodule(entry))
	}
	return submodules, err
}

func (w Workspace) replaceCache(with cache) error {
	if err := Remove(string(w.cache())); err != nil {
		return err
	}
	return os.Rename(string(with), string(w.cache()))
}

// rebuildCache makes a cache that knows the base and nothing of the checkout, so the next snapshot reads every file.
func (w Workspace) rebuildCache(ctx context.Context) error {
	scratch, err := w.newScratch()
	if err != nil {
		return err
	}
	g, err := newGit(ctx, w.snapshots())
	if err != nil {
		return err
	}
	fresh := cache(scratch)
	g.workTree, g.index = scratch, fresh.baseIndex() // update-index wants a worktree, but reads nothing in it
	if err := g.run(ctx, "read-tree", w.Source.Commit); err != nil {
		return err
	}
	if err := fresh.seed(ctx, g, w.Source.Commit); err != nil {
		return err
	}
	return w.replaceCache(fresh)
}
