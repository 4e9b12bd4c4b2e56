//go:build linux && torture

package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// build compiles a command into dir, and returns its path.
func build(t *testing.T, dir, command string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(dir, filepath.Base(command))
	cmd := exec.Command("go", append(append([]string{"build", "-ldflags=-s", "-o", binary}, flags...), command)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return binary
}

// buildDaemon compiles acpd-shim and then the acpd that accepts it, as "make build" does.
// Both get the flags, so that a sabotage reaches whichever has its code.
func buildDaemon(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	shim, err := os.ReadFile(build(t, dir, module+"/cmd/acpd-shim", flags...))
	must(t, err)
	stamp := fmt.Sprintf("-ldflags=-s -X %s/agents/internal/shimfile.checksum=%x", module, sha256.Sum256(shim))
	return build(t, dir, module+"/cmd/acpd", append(flags, stamp)...)
}

// overlay returns the flag with which the go command sees other sources for some paths.
func overlay(t *testing.T, sources map[string]string) string {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		copied := filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		replace[path] = copied
		must(t, os.WriteFile(copied, []byte(source), 0o600))
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), encoded, 0o600))
	return "-overlay=" + filepath.Join(dir, "overlay.json")
}

// A switchedBuild is a daemon and a shim that hold many sabotages, since a build for each would take minutes.
// A function with a sabotage begins by running its broken copy, if a string in the binary says so.
type switchedBuild struct {
	daemon, shim []byte
	// numbers has the sabotages that it holds, by name. It lacks those that are not within a function.
	numbers map[string]int
}

// switchText returns that string. The two have the same length, so one can replace the other in a binary.
func switchText(number int, on bool) string {
	if on {
		return fmt.Sprintf("+sabotage number %d", number)
	}
	return fmt.Sprintf("-sabotage number %d", number)
}

// An insertion is text to be put into a file at an offset.
type insertion struct {
	offset int
	text   string
}

func newSwitchedBuild(t *testing.T, sabotages map[string]sabotage) *switchedBuild {
	t.Helper()
	b := &switchedBuild{numbers: map[string]int{}}
	sources, insertions := map[string]string{}, map[string][]insertion{}
	for i, name := range slices.Sorted(maps.Keys(sabotages)) {
		s, number := sabotages[name], 1000+i // so that no number begins with another
		path, source := s.locate(t)
		if branch, ok := s.branch(t, source, number); ok {
			declaration := insertion{len(source), fmt.Sprintf("\nvar sabotage%d = %q\n", number, switchText(number, false))}
			b.numbers[name], sources[path] = number, source
			insertions[path] = append(insertions[path], branch, declaration)
		}
	}
	for path, list := range insertions {
		slices.SortFunc(list, func(a, b insertion) int { return cmp.Compare(b.offset, a.offset) })
		for _, in := range list {
			sources[path] = sources[path][:in.offset] + in.text + sources[path][in.offset:]
		}
	}
	dir := t.TempDir()
	var err error
	b.daemon, err = os.ReadFile(buildDaemon(t, dir, overlay(t, sources)))
	must(t, err)
	b.shim, err = os.ReadFile(filepath.Join(dir, "acpd-shim"))
	must(t, err)
	return b
}

// branch returns the statement with which the function around the sabotage is to begin, if there is such a function.
func (s sabotage) branch(t *testing.T, source string, number int) (insertion, bool) {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, s.file, source, parser.SkipObjectResolution)
	must(t, err)
	offset := func(p token.Pos) int { return files.Position(p).Offset }
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Body == nil {
			continue
		}
		body := source[offset(function.Body.Pos()):offset(function.Body.End())]
		if !strings.Contains(body, s.sound) {
			continue
		}
		broken := strings.Replace(body, s.sound, s.broken, 1)
		call := "func() " + broken + "(); return"
		if results := function.Type.Results; results != nil {
			call = "return func() " + source[offset(results.Pos()):offset(results.End())] + broken + "()"
		}
		return insertion{offset(function.Body.Pos()) + 1, fmt.Sprintf("\nif sabotage%d[0] == '+' { %s }\n", number, call)}, true
	}
	return insertion{}, false
}

// daemonWith puts into dir a daemon and a shim with one sabotage, and returns the daemon's path.
func (b *switchedBuild) daemonWith(t *testing.T, dir, name string, s sabotage) string {
	t.Helper()
	number, held := b.numbers[name]
	if !held {
		path, source := s.locate(t)
		return buildDaemon(t, dir, overlay(t, map[string]string{path: strings.Replace(source, s.sound, s.broken, 1)}))
	}
	off, on := []byte(switchText(number, false)), []byte(switchText(number, true))
	checksum := func(shim []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(shim)) }
	shim := bytes.ReplaceAll(b.shim, off, on)
	daemon := bytes.ReplaceAll(bytes.ReplaceAll(b.daemon, off, on), checksum(b.shim), checksum(shim))
	// A child that is forked meanwhile would hold the files open for writing, and so keep them from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(filepath.Join(dir, "acpd-shim"), shim, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "acpd"), daemon, 0o700))
	return filepath.Join(dir, "acpd")
}
