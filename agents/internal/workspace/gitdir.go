package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/acpd/acpd/config/gitrepo"
	"github.com/acpd/acpd/config/osfile"
)

const (
	branchPrefix = "refs/heads/"
	// defaultBranch is the checkout's if its base is not a branch.
	defaultBranch = "work"
	authorEmail   = "acpd@localhost"
)

// A gitDir is the content of each file of a new git directory. Writing those saves half a dozen processes.
type gitDir map[string]string

// newGitDir returns a repository without refs that borrows the source's objects.
func (s Source) newGitDir(repo gitrepo.Repo, config string) (gitDir, error) {
	format := "[core]\n\trepositoryformatversion = 0\n"
	if len(s.Commit) == 2*sha256.Size {
		format = "[extensions]\n\tobjectformat = sha256\n[core]\n\trepositoryformatversion = 1\n"
	}
	files := gitDir{
		"HEAD":   "ref: " + branchPrefix + cmp.Or(s.Branch, defaultBranch) + "\n",
		"config": format + "\tfilemode = true\n" + config,
		// All are listed, since the source may name one through a link that a sandbox does not show.
		"objects/info/alternates": strings.Join(s.Objects, "\n") + "\n",
	}
	shallow, err := readIfPresent(filepath.Join(repo.CommonDir, "shallow"))
	if len(shallow) > 0 {
		files["shallow"] = string(shallow)
	}
	return files, err
}

func (d gitDir) write(dir string) error {
	for name, content := range d {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// writeCheckoutGitDir makes the .git of a new checkout, with the base on its branch, and the source's tags.
func (w Workspace) writeCheckoutGitDir(ctx context.Context, repo gitrepo.Repo, dir string) error {
	name := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(w.authorName())
	files, err := w.Source.newGitDir(repo, fmt.Sprintf("\tbare = false\n\tlogallrefupdates = true\n[user]\n\tname = \"%s\"\n\temail = %s\n", name, authorEmail))
	if err != nil {
		return err
	}
	files[branchPrefix+cmp.Or(w.Source.Branch, defaultBranch)] = w.Source.Commit + "\n"
	files["info/exclude"] = ""
	// Many builds take their version from "git describe". A broken tag is no reason to do without a checkout.
	tags, err := repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if isPassing(err) {
		return err
	} else if err == nil && tags != "" {
		files["packed-refs"] = tags + "\n"
	}
	if err := files.write(dir); err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(dir, "hooks"), 0o777) // setup scripts expect it
}

// ensureSnapshots makes the repository of snapshots, unless it is there.
func (w Workspace) ensureSnapshots(ctx context.Context, repo gitrepo.Repo, scratch string) error {
	if _, err := os.Stat(w.snapshots()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A file over the threshold is never held in memory whole, and counts as binary.
	files, err := w.Source.newGitDir(repo, "\tbare = true\n\tsafecrlf = false\n\tbigFileThreshold = 16m\n")
	if err != nil {
		return err
	}
	files["refs/.keep"] = "" // git needs the folder, and a backup leaves out an empty one
	dir := filepath.Join(scratch, SnapshotsDir)
	if err := cmp.Or(os.Mkdir(dir, 0o700), files.write(dir)); err != nil {
		return err
	}
	if err := flushFolder(ctx, dir); err != nil {
		return err
	}
	if err := os.Rename(dir, w.snapshots()); err != nil {
		return err
	}
	return flushEach([]string{w.Dir, filepath.Dir(w.Dir), filepath.Join(w.Dir, "..", "..")}, osfile.Sync)
}

// syncObjectNames flushes the object folders that have changed since a time. Git flushes only the files.
func (w Workspace) syncObjectNames(since time.Time) error {
	objects := filepath.Join(w.snapshots(), "objects")
	entries, err := os.ReadDir(objects)
	if err != nil {
		return err
	}
	changed := []string{objects}
	for _, entry := range entries {
		path := filepath.Join(objects, entry.Name())
		if info, err := entry.Info(); !isTemporary(entry) && (err != nil || !info.ModTime().Before(since)) {
			changed = append(changed, path)
		}
	}
	return flushEach(changed, osfile.Sync)
}

// removeTemporaryObjects deletes what a git that was killed has half written. If that fails, it costs only space.
func (w Workspace) removeTemporaryObjects() {
	for _, folder := range []string{"objects", "objects/pack"} {
		entries, _ := os.ReadDir(filepath.Join(w.snapshots(), folder))
		for _, entry := range entries {
			if isTemporary(entry) {
				_ = os.RemoveAll(filepath.Join(w.snapshots(), folder, entry.Name()))
			}
		}
	}
}

func isTemporary(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), "tmp_") }

// authorName returns Author without the characters that git refuses or drops.
func (w Workspace) authorName() string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '<' || r == '>' {
			return -1
		}
		return r
	}, w.Author)
	return cmp.Or(strings.Trim(name, ` .,:;"'\`), "acpd")
}
