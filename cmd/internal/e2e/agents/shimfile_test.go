package agents

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
)

const smallShim = "/memfd:acpd-shim (deleted)"

// expectShimsToRunFrom starts an agent, checks its shim's executable and name, and stops it.
func (r *fixture) expectShimsToRunFrom(executable string) {
	r.t.Helper()
	id := r.sh(idle)
	process := fmt.Sprintf("/proc/%d/", r.ShimOf(id))
	expect.Equal(r.t, "the shim's executable", harness.Must(os.Readlink(process+"exe")), executable)
	expect.Equal(r.t, "the name that pkill matches", readFile(r.t, process+"comm"), "agent-shim\n")
	r.do("stop", id)
	r.ends(id, "stopped requested SIGTERM")
}

func TestTheSmallShimIsUsedWhateverBecomesOfItsFile(t *testing.T) {
	t.Parallel()
	d := harness.New(t, "")
	d.Binary = harness.Install(t, "acpd", "acpd-shim")
	d.Start()
	r := connect(t, d)
	writeFile(t, d.Binary+"-shim", "#!/bin/sh\nexit 1\n", 0o755) // in place
	r.expectShimsToRunFrom(smallShim)
	expect.OK(t, os.Remove(d.Binary+"-shim"))
	expect.OK(t, os.Remove(d.Binary))
	r.expectShimsToRunFrom(smallShim)
	expect.Equal(t, "the lines about shims", strings.Count(d.Output(), "shims run from"), 1)
	expect.Contains(t, d.Output(), "shims run from acpd-shim")
}

func TestWithoutAMatchingShimTheDaemonUsesItsOwnBinary(t *testing.T) {
	t.Parallel()
	binary := harness.Install(t, "acpd")
	path := binary + "-shim"
	for reason, prepare := range map[string]func(*testing.T){
		"no such file": func(*testing.T) {},
		"not the one that was built with this acpd": func(t *testing.T) {
			writeFile(t, path, readFile(t, harness.Binary(t)+"-shim")+"\x00", 0o755) // it would run, and has the same version
		},
		"not a regular file": func(t *testing.T) { expect.OK(t, syscall.Mkfifo(path, 0o755)) },
	} {
		t.Run(reason, func(t *testing.T) {
			expect.OK(t, os.RemoveAll(path))
			prepare(t)
			d := harness.New(t, "")
			d.Binary = binary
			d.Start()
			connect(t, d).expectShimsToRunFrom(binary)
			expect.Contains(t, d.Output(), "shims run from the daemon's own binary", reason)
		})
	}
}
