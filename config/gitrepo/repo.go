package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const checkTimeout = 10 * time.Second

// A Repo is a repository on this machine. Its paths are absolute.
type Repo struct {
	Git  Program
	Path string
	// GitDir has its HEAD. CommonDir has its objects and branches, and differs from GitDir for a linked worktree.
	GitDir, CommonDir string
}

// Check returns why no checkout could be made of base in the repository at path, or nil. An empty base is HEAD.
func Check(path, base string) error {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	repo, err := Open(ctx, path)
	if err == nil {
		_, err = repo.Commit(ctx, base)
	}
	return err
}

// Open finds the repository at path, which is the top of a worktree or a bare repository. Another account may own it.
func Open(ctx context.Context, path string) (Repo, error) {
	git, err := Find(ctx)
	if err != nil {
		return Repo{}, err
	}
	r := Repo{Git: git}
	if r.Path, err = filepath.Abs(path); err != nil {
		return Repo{}, err
	}
	if r.GitDir, err = findGitDir(r.Path); err != nil {
		return Repo{}, err
	}
	out, err := r.Output(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if err != nil {
		return Repo{}, fmt.Errorf("cannot read the git repository %q: %w", path, err)
	}
	r.GitDir, r.CommonDir, _ = strings.Cut(out, "\n")
	return r, nil
}

// findGitDir does not leave the search to git, which would go on to the folders above, and refuse another account's repository.
func findGitDir(path string) (string, error) {
	if strings.Contains(path, "\n") {
		return "", fmt.Errorf("git cannot borrow objects from %q, since that has a line break: rename it", path)
	}
	dotGit := filepath.Join(path, ".git")
	_, err := os.Stat(dotGit)
	switch {
	case err == nil:
		return dotGit, nil
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("the daemon's account may not read %q: give it access", path)
	case exists(path, "HEAD") && exists(path, "objects"):
		return path, nil
	case !exists(path):
		return "", fmt.Errorf("%q does not exist: give the path of a git repository on the daemon's machine", path)
	}
	for top := filepath.Dir(path); top != filepath.Dir(top); top = filepath.Dir(top) {
		if exists(top, ".git") {
			return "", fmt.Errorf("%q is within the git repository %q: give the path of that", path, top)
		}
	}
	return "", fmt.Errorf(`%q is not a git repository: give the path of one, or run "git init" there and commit`, path)
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// Output runs git on the repository.
func (r Repo) Output(ctx context.Context, args ...string) (string, error) {
	out, err := Output(ctx, r.Git.Command(ctx, append([]string{"--git-dir", r.GitDir}, args...)...))
	return out, cmp.Or(ctx.Err(), err)
}

// Commit returns the id of the commit that base names. An empty base is HEAD.
func (r Repo) Commit(ctx context.Context, base string) (string, error) {
	base = cmp.Or(base, "HEAD")
	id, err := r.Output(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", base+"^{commit}")
	if err == nil && !strings.HasPrefix(id, "^") {
		return id, nil
	}
	if err != nil && !IsNo(err) {
		return "", fmt.Errorf("cannot find %q in the git repository %q: %w", base, r.Path, err)
	}
	if ref, err := r.Output(ctx, "for-each-ref", "--count=1"); err == nil && ref == "" {
		return "", fmt.Errorf("the git repository %q has no commits: make one first", r.Path)
	}
	return "", fmt.Errorf(`the git repository %q has no branch, tag or commit %q: set "base" to one that it has`, r.Path, base)
}
