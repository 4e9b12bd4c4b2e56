package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// victimVariable has the order for a copy of the test binary that stands for the daemon.
const victimVariable = "WORKSPACE_TEST_VICTIM"

type victimsOrder struct {
	Workspace Workspace
	// Action is "ensure", "snapshot" or "keep".
	Action string
	Tree   string
}

func TestMain(m *testing.M) {
	text := os.Getenv(victimVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	var order victimsOrder
	err := json.Unmarshal([]byte(text), &order)
	switch w, ctx := order.Workspace, context.Background(); order.Action {
	case "ensure":
		_, err = w.Ensure(ctx, order.Tree)
	case "snapshot":
		_, err = w.Snapshot(ctx)
	case "keep":
		_, err = w.Keep(ctx, Keeping{Tree: order.Tree, Branch: "x"})
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// newVictim returns a daemon that is yet to be started, and a function that waits until it and all its descendants have gone.
func (f *fixture) newVictim(action, tree, searchPath string) (victim *exec.Cmd, awaitChildren func()) {
	order, _ := json.Marshal(victimsOrder{f.Workspace, action, tree})
	allGone, inherited, err := os.Pipe()
	must(f.t, err)
	victim = exec.Command(os.Args[0])
	victim.Env = []string{victimVariable + "=" + string(order), "PATH=" + searchPath, "GORACE=atexit_sleep_ms=0"}
	victim.ExtraFiles = []*os.File{inherited}
	return victim, func() {
		defer allGone.Close()
		inherited.Close()
		must(f.t, allGone.SetDeadline(time.Now().Add(time.Minute)))
		_, err := io.Copy(io.Discard, allGone)
		must(f.t, err)
	}
}

// killingGit kills its parent the nth time that it is run, and then does its work all the same.
const killingGit = `#!/bin/sh
trap '' TERM PIPE
echo >>%[1]s/calls
n=0; while read -r _; do n=$((n+1)); done <%[1]s/calls
[ $n -lt %[2]d ] || kill -9 $PPID
exec %[3]s "$@"
`

// killAtEachGit kills a daemon as it starts its first git, then another at its second, and so on until one
// finishes. After each it calls check, while that git may still be running.
func (f *fixture) killAtEachGit(action string, prepare func() (tree string), check func(tree string)) {
	t := f.t
	git, err := exec.LookPath("git")
	must(t, err)
	bin := t.TempDir()
	for n := 2; ; n++ { // the first only tells its version
		// A shell writes it, since a file that this process had open for writing might not be executed.
		f.sh(bin, ": >calls; cat >git <<'END'\n"+fmt.Sprintf(killingGit, bin, n, git)+"END\nchmod +x git")
		tree := prepare()
		victim, awaitChildren := f.newVictim(action, tree, bin)
		out, err := victim.CombinedOutput()
		if err != nil && victim.ProcessState.Exited() {
			t.Fatalf("%v: %s", err, out)
		}
		check(tree)
		awaitChildren()
		check(tree)
		if err == nil {
			equal(t, "several daemons were killed", n > 4, true)
			return
		}
	}
}

func TestAKillDuringEnsure(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	tree := f.work()
	f.killAtEachGit("ensure", func() string {
		must(t, Remove(f.Checkout()))
		return tree
	}, func(tree string) {
		_, err := f.Ensure(t.Context(), tree)
		must(t, err)
		equal(t, "status", f.inCheckout("git status -s"), " M a.txt")
		equal(t, "the tree", f.snapshot().Tree, tree)
	})
	left, _ := filepath.Glob(f.Dir + "/tmp/*")
	equal(t, "temporary folders", len(left), 0)
}

func TestAKillDuringSnapshot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.killAtEachGit("snapshot", func() string {
		return f.inCheckout("echo more >>a.txt; mv dir/* dir/$(wc -l <a.txt); git add -A; git write-tree")
	}, func(tree string) {
		equal(t, "the tree", f.snapshot().Tree, tree)
		f.diff("", tree)
	})
}

func TestAKillDuringKeep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	keeps := 0
	f.killAtEachGit("keep", func() string {
		keeps++
		return f.work()
	}, func(tree string) {
		commit := f.keep(tree, "x")
		equal(t, "the branch", f.inSource("git log -1 --format='%H %T' x; git rev-list --count main..x"), fmt.Sprintf("%s %s\n%d", commit, tree, keeps))
	})
	f.inSource("git fsck --strict")
}

func TestABlockedGitEndsWithTheDaemon(t *testing.T) {
	inBothModes(t, "", func(t *testing.T, f *fixture) {
		f.inCheckout("mkfifo .gitattributes; echo 21 >>a.txt")
		victim, awaitChildren := f.newVictim("snapshot", "", os.Getenv("PATH"))
		must(t, victim.Start())
		writer, err := os.OpenFile(f.Checkout()+"/.gitattributes", os.O_WRONLY, 0) // waits for a reader
		must(t, victim.Process.Kill())
		_ = victim.Wait()
		must(t, err)
		defer writer.Close()
		awaitChildren()
	})
}

// stuckBubblewrap has a child that does not end with it, as the real one has while it starts. It then kills the daemon.
const stuckBubblewrap = `#!/bin/sh
%[2]s 120 &
read -r daemon <%[1]s/daemon && kill -9 "$daemon"
wait
`

func TestASandboxThatIsStartingEndsWithTheDaemon(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.Confined = true
	bin := t.TempDir()
	script := fmt.Sprintf(stuckBubblewrap, bin, f.sh(bin, "command -v sleep"))
	f.sh(bin, "ln -s $(command -v git) git; mkfifo daemon; cat >bwrap <<'END'\n"+script+"END\nchmod +x bwrap")
	victim, awaitChildren := f.newVictim("snapshot", "", bin)
	must(t, victim.Start())
	f.sh(bin, fmt.Sprintf("echo %d >daemon", victim.Process.Pid))
	_ = victim.Wait() // it is killed
	awaitChildren()
}
