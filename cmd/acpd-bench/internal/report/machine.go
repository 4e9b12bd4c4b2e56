//go:build linux

package report

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// Machine describes the hardware and the kernel.
func Machine() string {
	model := runtime.GOARCH
	cpus, _ := os.ReadFile("/proc/cpuinfo") // not every architecture names its model
	for line := range strings.Lines(string(cpus)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			model = strings.TrimSpace(value)
		}
	}
	var kernel unix.Utsname
	var system unix.Sysinfo_t
	_, _ = unix.Uname(&kernel), unix.Sysinfo(&system) // they fail only for a bad pointer
	return fmt.Sprintf("%d cores of %s, %.0f GiB, Linux %s", runtime.NumCPU(), model,
		float64(system.Totalram)*float64(system.Unit)/(1<<30), unix.ByteSliceToString(kernel.Release[:]))
}
