//go:build linux

package host

import (
	"context"
	"io"
	"os"
	"time"
)

// RunToEnd runs a command, and returns its output and whether it exited with 0.
// If ctx ends first, the command is left for End to kill.
func (f *Descendants) RunToEnd(ctx context.Context, argv ...string) (output string, succeeded bool, err error) {
	input, err := os.Open(os.DevNull)
	if err != nil {
		return "", false, err
	}
	defer input.Close()
	source, sink, err := os.Pipe()
	if err != nil {
		return "", false, err
	}
	defer source.Close()
	c, err := f.spawn(argv, []string{"PATH=" + os.Getenv("PATH")}, [3]*os.File{input, sink, sink})
	sink.Close()
	if err != nil {
		return "", false, err
	}
	defer context.AfterFunc(ctx, func() { _ = source.SetReadDeadline(time.Now()) })() // a pipe takes deadlines
	said, err := io.ReadAll(source)
	if err != nil {
		return "", false, err
	}
	<-c.exited
	return string(said), c.status.ExitStatus() == 0, nil
}
