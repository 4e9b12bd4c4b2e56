package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/acpd/acpd/config/gitrepo"
	"github.com/acpd/acpd/config/wire"
)

// A Source is what a checkout is made from. It is stored in the session's record.
type Source struct {
	Repo string `json:"repo"`
	// Base is the name that was asked for, or HEAD. Commit is what it named then.
	Base   string `json:"base"`
	Commit string `json:"commit"`
	// Branch is set if Base named one. The checkout's branch has the same name.
	Branch string `json:"branch,omitempty"`
	// Objects are the real paths of all the object folders that a checkout borrows.
	Objects []string `json:"objects"`
}

// Resolve finds the commit that base names now in a repository. An empty base is HEAD.
func Resolve(ctx context.Context, repo, base string) (Source, error) {
	r, err := gitrepo.Open(ctx, repo)
	if err != nil {
		return Source{}, invalidState(ctx, err)
	}
	s := Source{Repo: r.Path, Base: cmp.Or(base, "HEAD")}
	if s.Commit, err = r.Commit(ctx, s.Base); err != nil {
		return Source{}, invalidState(ctx, err)
	}
	ref, err := r.Output(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", s.Base)
	if isPassing(err) { // any other says only that the commit has no such name
		return Source{}, invalidState(ctx, err)
	}
	if branch, ok := strings.CutPrefix(ref, branchPrefix); ok {
		s.Branch = branch
	}
	if err := s.addObjects(filepath.Join(r.CommonDir, "objects")); err != nil {
		return Source{}, invalidState(ctx, fmt.Errorf("cannot read the objects of %q: %w", repo, err))
	}
	return s, ctx.Err()
}

// addObjects adds an object folder, and those that it borrows from.
func (s *Source) addObjects(folder string) error {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil || slices.Contains(s.Objects, folder) {
		return err
	}
	s.Objects = append(s.Objects, folder)
	alternates, err := readIfPresent(filepath.Join(folder, "info", "alternates"))
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(string(alternates), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}
		if !filepath.IsAbs(line) {
			line = filepath.Join(folder, line)
		}
		if err := s.addObjects(line); err != nil && !errors.Is(err, fs.ErrNotExist) { // git too does without a missing one
			return err
		}
	}
	return nil
}

// open finds the source again.
func (s Source) open(ctx context.Context) (gitrepo.Repo, error) {
	repo, err := gitrepo.Open(ctx, s.Repo)
	if err != nil {
		return repo, invalidState(ctx, fmt.Errorf("the workspace's source is needed: %w", err))
	}
	return repo, nil
}

// explain makes an error for the caller of one from git. The likeliest cause is that the source has lost the base.
func (s Source) explain(ctx context.Context, action string, err error) error {
	if isPassing(err) && ctx.Err() == nil {
		return unavailable(fmt.Errorf("cannot %s: %w", action, err))
	}
	if _, fromGit := errors.AsType[*gitrepo.ExitError](err); !fromGit || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	repo, openErr := s.open(ctx)
	if openErr != nil {
		return openErr
	}
	if _, err := repo.Output(ctx, "cat-file", "-e", s.Commit); gitrepo.IsNo(err) {
		return wire.Errorf(wire.CodeInvalidState, "cannot %s: the base, commit %s, is no longer in %q, as happens when history is rewritten and pruned. "+
			"Fetch that commit into the repository again, or copy the files out of the checkout", action, s.Commit, s.Repo)
	}
	if promisors, _ := filepath.Glob(filepath.Join(repo.CommonDir, "objects", "pack", "*.promisor")); len(promisors) > 0 {
		err = fmt.Errorf("%w. %q is a partial clone, and acpd fetches nothing: check out the base there once, or use a full clone", err, s.Repo)
	}
	return invalidState(ctx, fmt.Errorf("cannot %s: %w", action, err))
}

// invalidState gives err to the caller, unless that has given up.
func invalidState(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	} else if isPassing(err) {
		return unavailable(err)
	}
	return wire.Errorf(wire.CodeInvalidState, "%v", err)
}

func readIfPresent(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
