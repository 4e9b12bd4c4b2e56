//go:build linux

package host

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

// Output runs a program of this run's own, such as git, and returns what it printed on both streams.
// It takes the place of package exec, whose wait for the child would race with ours.
func (f *Descendants) Output(env []string, program string, args ...string) ([]byte, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, err
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer nothing.Close()
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	c, err := f.spawn(append([]string{path}, args...), env, [3]*os.File{nothing, sink, sink})
	sink.Close()
	if err != nil {
		return nil, err
	}
	printed, err := io.ReadAll(output)
	<-c.exited
	if c.status.ExitStatus() != 0 {
		return nil, fmt.Errorf("%s %q fails: %.500s", program, args, printed)
	}
	return printed, err
}
