// Package harness runs the built binary for tests, and leaves no process behind.
// It is the daemon's own, not a public API.
//
// A suite calls [Main] from its TestMain. [Daemon] starts and kills the daemon.
// [Conn], [Fetch] and [Daemon.Post] call it without the Go client. [NATS] and [Proxy]
// make a fleet, and [Model] stands in for a model vendor's server.
package harness

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/acpd/acpd/cmd/internal/fakeagent"
)

// Patience bounds every wait. It only matters when a test is about to fail.
const Patience = 60 * time.Second

const module = "github.com/acpd/acpd"

var buildDir string

// Main runs a package's tests, for its TestMain, and then deletes the binaries. If
// the daemon started this test program as a fake agent, Main acts as that agent and does not return.
func Main(m *testing.M) int {
	CallModelsIfAsked() // first, since a fake agent may be its parent
	fakeagent.RunIfAsked()
	dir, err := os.MkdirTemp("", "acpd-test-")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	buildDir = dir
	return m.Run()
}

// MainParallel is [Main] for tests that mostly wait, for which the default of one
// test at a time for each core is too few. A -parallel on the command line still wins.
func MainParallel(m *testing.M, tests int) int {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
	return Main(m)
}

// build makes acpd-shim, and then an acpd that has its checksum, as "make build" does.
var build = sync.OnceValues(func() (string, error) {
	shimPath, err := buildCommand("acpd-shim")
	if err != nil {
		return "", err
	}
	shim, err := os.ReadFile(shimPath)
	if err != nil {
		return "", err
	}
	return buildCommand("acpd", fmt.Sprintf("-ldflags=-X %s/agents/internal/shimfile.checksum=%x", module, sha256.Sum256(shim)))
})

func buildCommand(name string, flags ...string) (path string, err error) {
	path = filepath.Join(buildDir, name)
	args := append([]string{"run", "-exec", "cp"}, flags...) // unlike "go build", this links it once for all packages, and has cp copy it
	if Race() {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, module+"/cmd/"+name, path)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", name, err, out)
	}
	return path, nil
}

// Race reports whether the tests, and so the binary, have the race detector.
func Race() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binary returns the path of acpd, which is built on first use. Its acpd-shim is beside it.
func Binary(tb testing.TB) string {
	tb.Helper()
	if buildDir == "" {
		tb.Fatal("TestMain must call harness.Main")
	}
	path, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Install copies built programs, "acpd" or "acpd-shim", into a new folder in which a test may change them.
// It returns the path that acpd has there.
func Install(tb testing.TB, programs ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	for _, name := range programs {
		// A copy that this process wrote could be busy, since a child that it forks meanwhile holds the file open.
		if out, err := exec.Command("cp", filepath.Join(filepath.Dir(Binary(tb)), name), dir).CombinedOutput(); err != nil {
			tb.Fatalf("cannot copy %s: %v\n%s", name, err, out)
		}
	}
	return filepath.Join(dir, "acpd")
}

// Eventually waits until holds returns true.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
