//go:build interop && linux

package interop

import (
	"bufio"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/wire"
)

// A terminal runs lines of the manual, with a home of its own and no Go.
type terminal struct {
	t         *testing.T
	home, dir string
}

func (term *terminal) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(term.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = term.dir, []string{"PATH=/usr/bin:/bin", "HOME=" + term.home}
	return cmd
}

func (term *terminal) run(script string) string {
	term.t.Helper()
	out, err := term.command(script).CombinedOutput()
	if err != nil {
		term.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// follow runs a command that does not end, until it has printed some text.
func (term *terminal) follow(line, text string) {
	term.t.Helper()
	cmd := term.command("exec " + line)
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		term.t.Fatalf("cannot run %s", line)
	}
	defer cmd.Wait()         //nolint:errcheck // it is killed
	defer cmd.Process.Kill() //nolint:errcheck // it may have gone
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	term.t.Fatalf("%s never printed %q", line, text)
}

func TestTheArchiveRunsTheReadmesExample(t *testing.T) {
	t.Parallel()
	term := &terminal{t: t, home: t.TempDir(), dir: t.TempDir()}
	build := exec.CommandContext(t.Context(), "make", "-C", root, "dist", "DIST="+term.dir, "PLATFORMS=linux/"+runtime.GOARCH)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("make dist: %v\n%s", err, out)
	}
	steps := strings.Split(strings.TrimSpace(strings.ReplaceAll(example(t, "operations.md", "From an archive"), "amd64", runtime.GOARCH)), "\n")
	unpack, serve := steps[:len(steps)-1], steps[len(steps)-1]
	term.dir = term.run("{\n" + strings.Join(unpack, "\n") + "\n} >/dev/null; pwd")
	checkContents(t, term)

	d := harness.New(t, "")
	d.DataDir = filepath.Join(term.home, ".local/state/acpd")
	d.Prepare = func(cmd *exec.Cmd) {
		typed := term.command("exec " + serve)
		cmd.Path, cmd.Args, cmd.Dir, cmd.Env = typed.Path, typed.Args, typed.Dir, typed.Env
	}
	d.Start()
	if !strings.Contains(d.Output(), "shims run from acpd-shim") {
		t.Error("the daemon does not use the archive's acpd-shim")
	}
	readme := term.run("cat README.md")
	session := regexp.MustCompile("(?s)In a second terminal:\n+```sh\n(.*?)\n```.*?```sh\n(.*?)\n```").FindStringSubmatch(readme)
	if session == nil {
		t.Fatal("the README has no example for a second terminal")
	}
	for line := range strings.SplitSeq(session[1]+"\n"+session[2], "\n") {
		switch {
		case strings.HasPrefix(line, "kill "):
			term.run(line)
			d.Wait()
			d.Start()
			expectState(t, d, "demo", wire.StateRunning)
		case strings.Contains(line, " logs -f "):
			term.follow(line, "summarised document 1 ")
		default:
			term.run(line)
		}
	}
	expectState(t, d, "demo", wire.StateStopped)

	// The example's other profile finds the binary by a relative path.
	term.run("bin/acpd call prompt '{\"profile\": \"shell\", \"message\": \"echo hello\"}'")
	harness.Eventually(t, "the shell agent asks", func() bool { return term.run("bin/acpd approvals -q") != "" })
}

func checkContents(t *testing.T, term *terminal) {
	t.Helper()
	term.run("test -f docs/acpd.service; test -f docs/operations.md")
	binary, err := elf.Open(filepath.Join(term.dir, "bin/acpd"))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	version := term.run("bin/acpd version")
	if _, err := os.Stat(root + "/.git"); err != nil {
		return // there is no commit to name
	}
	commit := regexp.MustCompile(`[0-9a-f]{12,}`).FindString(version)
	if commit == "" || exec.CommandContext(t.Context(), "git", "-C", root, "merge-base", "--is-ancestor", commit, "HEAD").Run() != nil {
		t.Errorf("%q names no commit of this checkout", version)
	}
}
