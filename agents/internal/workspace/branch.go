package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/acpd/acpd/config/gitrepo"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
)

const (
	maxBranchLength = 200
	// staleLockAge is far longer than git holds the lock of a branch.
	staleLockAge = 2 * time.Second
)

// A branch is one of the source's, which need not exist. Only its methods write to the source.
type branch struct {
	repo      gitrepo.Repo
	name, ref string
	// git runs as the source's owner if the daemon is root, so that what it adds belongs to that account.
	git git
}

func (s Source) openBranch(ctx context.Context, name string) (branch, error) {
	repo, err := s.open(ctx)
	if err != nil {
		return branch{}, err
	}
	b := branch{repo: repo, name: name, ref: branchPrefix + name, git: git{program: repo.Git, gitDir: repo.GitDir}}
	if err := b.checkName(ctx); err != nil {
		return branch{}, err
	}
	if isRoot() {
		b.git.account, err = ownerOf(repo.CommonDir)
	}
	return b, err
}

func (b branch) checkName(ctx context.Context) error {
	if len(b.name) > maxBranchLength {
		return wire.Errorf(wire.CodeInvalidParams, "the name of a branch may have at most %d bytes", maxBranchLength)
	}
	// Git allows these in a ref, but would take them for an option, a commit or another ref.
	first, _, _ := strings.Cut(b.name, "/")
	misleads := strings.HasPrefix(b.name, "-") || slices.Contains([]string{"@", "HEAD", "refs"}, first) || len(b.name) >= 40 && isHex(b.name)
	if !misleads && utf8.ValidString(b.name) && !strings.ContainsFunc(b.name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		if err := b.git.run(ctx, "check-ref-format", b.ref); !gitrepo.IsNo(err) {
			return err
		}
	}
	return wire.Errorf(wire.CodeInvalidParams, `%q cannot be the name of a branch: use one like "agent/fix-login"`, b.name)
}

// checkUnambiguous refuses a new branch whose name means something else in the source, as "origin/main" or a tag's does.
func (b branch) checkUnambiguous(ctx context.Context) error {
	err := b.git.run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", b.name)
	if err == nil {
		return wire.Errorf(wire.CodeConflict, "%q names a tag, a remote's branch or a commit in %q already: choose another name", b.name, b.repo.Path)
	} else if gitrepo.IsNo(err) {
		return nil
	}
	return err
}

// ownerOf returns the account that owns a folder, or nil for root.
func ownerOf(folder string) (*syscall.Credential, error) {
	info, err := os.Stat(folder)
	if err != nil {
		return nil, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Uid == 0 {
		return nil, nil
	}
	account := &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
	if u, err := user.LookupId(strconv.Itoa(int(stat.Uid))); err == nil {
		groups, _ := u.GroupIds() // most repositories need none of them
		for _, group := range groups {
			if id, err := strconv.ParseUint(group, 10, 32); err == nil {
				account.Groups = append(account.Groups, uint32(id))
			}
		}
	}
	return account, nil
}

// tip returns the branch's commit, or "" if there is no such branch.
func (b branch) tip(ctx context.Context) (string, error) {
	if target, err := b.repo.Output(ctx, "symbolic-ref", "--quiet", b.ref); err == nil {
		return "", wire.Errorf(wire.CodeConflict, "the branch %q is another name for %q: choose another name", b.name, target)
	} else if isPassing(err) {
		return "", err
	}
	top, _, _ := strings.Cut(b.name, "/")
	refs, err := b.repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", branchPrefix+top)
	for line := range strings.SplitSeq(refs, "\n") {
		id, ref, _ := strings.Cut(line, " ")
		if ref == b.ref {
			return id, nil
		}
		if ref != "" && (strings.HasPrefix(ref, b.ref+"/") || strings.HasPrefix(b.ref, ref+"/")) {
			return "", wire.Errorf(wire.CodeConflict, "git cannot have a branch %q beside %q: choose another name", b.name, strings.TrimPrefix(ref, branchPrefix))
		}
	}
	return "", err
}

// checkFree returns an error if a worktree of the source has the branch checked out, or will return to it.
func (b branch) checkFree(ctx context.Context) error {
	common := b.repo
	common.GitDir = common.CommonDir
	worktrees, err := common.Output(ctx, "worktree", "list", "--porcelain")
	if err != nil {
		return err
	}
	inUse := slices.Contains(strings.Split(worktrees, "\n"), "branch "+b.ref)
	gitDirs := []string{b.repo.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(b.repo.CommonDir, "worktrees")) // most have none
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(b.repo.CommonDir, "worktrees", entry.Name()))
	}
	for _, dir := range gitDirs {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			content, _ := os.ReadFile(filepath.Join(dir, file)) // it is there only during a rebase or a bisection
			inUse = inUse || strings.TrimPrefix(strings.TrimSpace(string(content)), branchPrefix) == b.name
		}
	}
	if inUse {
		return wire.Errorf(wire.CodeConflict, "the branch %q is checked out in %q or one of its worktrees: switch to another branch there, or choose another name", b.name, b.repo.Path)
	}
	return nil
}

func (b branch) file() string { return filepath.Join(b.repo.CommonDir, b.ref) }

// removeOwnLock removes the lock that git leaves on the branch if it is killed in the middle of a Keep.
// Such a lock has a commit that is pending, or is still empty.
func (b branch) removeOwnLock(ctx context.Context, record *keptRecord) error {
	if len(record.Pending) == 0 {
		return nil
	}
	root, err := os.OpenRoot(b.repo.CommonDir)
	if err != nil {
		return err
	}
	defer root.Close()
	lock := b.ref + ".lock"
	before, err := root.Lstat(lock)
	if err != nil || !before.Mode().IsRegular() {
		return nil
	}
	if !sleep(ctx, min(staleLockAge-time.Since(before.ModTime()), staleLockAge)) {
		return ctx.Err()
	}
	content, _ := root.ReadFile(lock) // if it has gone, so that its git was alive, the next check fails
	id := strings.TrimSpace(string(content))
	_, isOurs := record.find(func(c keptCommit) bool { return c.ID == id || id == "" })
	if after, err := root.Lstat(lock); err != nil || !isOurs || !after.ModTime().Equal(before.ModTime()) {
		return nil
	}
	return root.Remove(lock)
}

// receive adds a pack to the source's objects.
func (b branch) receive(ctx context.Context, pack io.Reader) error {
	err := b.git.withInput(pack).run(ctx, "index-pack", "--stdin")
	if _, fromGit := errors.AsType[*gitrepo.ExitError](err); fromGit && !isPassing(err) {
		who := "the daemon's account"
		if b.git.account != nil {
			who = "its owner"
		}
		return wire.Errorf(wire.CodeInvalidState, "cannot add the work to %q (%v): check that %s can reach it and write to it", b.repo.Path, err, who)
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Join(b.repo.CommonDir, "objects", "pack"))
}

// move sets the branch's tip, provided that it is still from. An empty from means that there must be no such branch.
func (b branch) move(ctx context.Context, from, to string) error {
	g := b.git
	g.env = []string{"GIT_COMMITTER_NAME=acpd", "GIT_COMMITTER_EMAIL=" + authorEmail} // for the reflog
	err := g.run(ctx, "update-ref", "--no-deref", "-m", "acpd keep", b.ref, to, from)
	if _, fromGit := errors.AsType[*gitrepo.ExitError](err); fromGit && !isPassing(err) {
		if tip, _ := b.tip(ctx); tip != to { // or the git of a killed daemon has just done the same
			return wire.Errorf(wire.CodeConflict, "cannot move the branch %q (%v): try again, or choose another name", b.name, err)
		}
	} else if err != nil {
		return err
	}
	return b.sync()
}

// sync flushes the folders that lead to the branch's file. Git flushes only the file.
func (b branch) sync() error {
	for folder := filepath.Dir(b.file()); folder != b.repo.CommonDir; folder = filepath.Dir(folder) {
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}

// syncFolder does nothing if there is no such folder, as when refs are packed or in a reftable.
func syncFolder(folder string) error {
	if err := osfile.Sync(folder + "/."); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	return nil
}
