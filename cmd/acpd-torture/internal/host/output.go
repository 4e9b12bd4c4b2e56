//go:build linux

package host

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

// spawnWithOutput starts a child without input, and returns a pipe with both its streams, which must be closed.
func (f *Descendants) spawnWithOutput(argv, env []string) (*child, *os.File, error) {
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer nothing.Close()
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer sink.Close()
	c, err := f.spawn(argv, env, [3]*os.File{nothing, sink, sink})
	if err != nil {
		output.Close()
		return nil, nil, err
	}
	return c, output, nil
}

// Output runs a program of this run's own, such as git, and returns what it printed on both streams.
// It takes the place of package exec, whose wait for the child would race with ours.
func (f *Descendants) Output(env []string, program string, args ...string) ([]byte, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, err
	}
	c, output, err := f.spawnWithOutput(append([]string{path}, args...), env)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	printed, err := io.ReadAll(output)
	<-c.exited
	if c.status.ExitStatus() != 0 {
		return nil, fmt.Errorf("%s %q fails: %.500s", program, args, printed)
	}
	return printed, err
}
