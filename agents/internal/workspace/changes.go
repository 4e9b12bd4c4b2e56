package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/acpd/acpd/config/wire"
)

// maxNewFiles bounds the memory that a snapshot takes.
const maxNewFiles = 500_000

// changes are the paths that a snapshot has to consider.
type changes struct {
	// untracked are not in the base, and not ignored. A nested repository ends in a slash.
	untracked map[string]bool
	// stale are in the latest index, but no longer look as it says.
	stale map[string]bool
	// added, deleted and retyped are how the latest index differs from the base, apart from content.
	added, deleted, retyped map[string]bool
}

// findChanges asks what is new of the base's index, and not of the latest. So whether a file
// counts as ignored depends on the rules of today, and not on which snapshots came before.
func (s *scan) findChanges(ctx context.Context) (changes, error) {
	c := changes{untracked: map[string]bool{}, stale: map[string]bool{}, added: map[string]bool{}, deleted: map[string]bool{}, retyped: map[string]bool{}}
	var group sync.WaitGroup
	var errs [3]error
	group.Go(func() {
		errs[0] = s.base.eachField(ctx, func(name string) error {
			if len(c.untracked) == maxNewFiles {
				return wire.Errorf(wire.CodeInvalidState, "the checkout has over %d new files: name those that do not belong in .gitignore", maxNewFiles)
			}
			c.untracked[name] = true
			return nil
		}, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
	})
	group.Go(func() {
		errs[1] = s.latest.eachField(ctx, func(name string) error {
			c.stale[name] = true
			return nil
		}, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	})
	group.Go(func() {
		var status string
		errs[2] = s.bare.eachField(ctx, func(field string) error {
			switch status {
			case "":
				status = field
				return nil
			case "A":
				c.added[field] = true
			case "D":
				c.deleted[field] = true
			case "T":
				c.retyped[field] = true
			}
			status = ""
			return nil
		}, "diff-index", "--cached", "-z", "--name-status", "--ignore-submodules=none", s.commit)
	})
	group.Wait()
	return c, cmp.Or(errs[:]...)
}

// An update says what to do to the latest index.
type update struct {
	remove, read []string
	restore      []submodule
}

// planUpdate looks at each path first, since git gives up altogether at one that it cannot read.
func (s *scan) planUpdate(c changes) (update, error) {
	var u update
	candidates := maps.Clone(c.stale)
	maps.Copy(candidates, c.deleted) // they may be back
	for name := range c.added {
		if !c.untracked[name] { // it is gone, or ignored by now
			u.remove = append(u.remove, name)
			delete(candidates, name)
		}
	}
	for name := range c.untracked {
		if folder, isRepository := strings.CutSuffix(name, "/"); isRepository {
			s.noteRepository(folder)
		} else if !c.added[name] {
			candidates[name] = true
		}
	}
	folders := folderSet{scan: s, known: map[string]bool{".": true}}
	for _, submodule := range s.submodules {
		name := submodule.path()
		if !folders.has(name) {
			u.remove = append(u.remove, name) // or git would not see a file that has taken its place
			candidates[name] = true
			continue
		}
		delete(candidates, name)
		s.noteSubmodule(name)
		if c.deleted[name] || c.retyped[name] {
			u.restore = append(u.restore, submodule)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(candidates)) {
		switch s.inspect(name, folders) {
		case readable:
			u.read = append(u.read, name)
		case absent:
			if !c.deleted[name] {
				u.remove = append(u.remove, name)
			}
		case unreadable:
			s.notes.addf("%q cannot be read, so any change to it is left out.", name)
		}
	}
	return u, s.fault
}

// A fileState says whether git can store what is at a path.
type fileState int

const (
	readable fileState = iota
	absent
	unreadable
)

func (s *scan) inspect(name string, folders folderSet) fileState {
	if !folders.has(path.Dir(name)) {
		return absent
	}
	info, err := s.lstat(name)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return unreadable
	case err != nil:
		return absent
	case info.Mode()&fs.ModeSymlink != 0:
		return readable
	case info.IsDir():
		if _, err := s.lstat(name + "/.git"); err == nil {
			s.noteRepository(name)
		}
		return absent
	case !info.Mode().IsRegular():
		s.noteSpecialFile(name)
		return absent
	}
	file, err := s.open(name)
	if errors.Is(err, fs.ErrPermission) {
		return unreadable
	} else if err != nil {
		return absent
	}
	file.Close()
	return readable
}

// open does not wait if the name turns out to be a FIFO's.
func (s *scan) open(name string) (*os.File, error) {
	file, err := s.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	s.noteFault(err)
	return file, err
}

func (s *scan) lstat(name string) (fs.FileInfo, error) {
	info, err := s.root.Lstat(name)
	s.noteFault(err)
	return info, err
}

func (s *scan) noteFault(err error) {
	if s.fault == nil && isPassing(err) {
		s.fault = err
	}
}

// A folderSet knows which paths are folders with no link on the way.
type folderSet struct {
	scan  *scan
	known map[string]bool
}

func (f folderSet) has(name string) bool {
	isFolder, ok := f.known[name]
	if !ok && f.has(path.Dir(name)) {
		info, err := f.scan.lstat(name)
		isFolder = err == nil && info.IsDir() || errors.Is(err, fs.ErrPermission) // what cannot be seen is not taken for deleted
		f.known[name] = isFolder
	}
	return isFolder
}
