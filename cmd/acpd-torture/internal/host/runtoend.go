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
	c, source, err := f.spawnWithOutput(argv, []string{"PATH=" + os.Getenv("PATH")})
	if err != nil {
		return "", false, err
	}
	defer source.Close()
	defer context.AfterFunc(ctx, func() { _ = source.SetReadDeadline(time.Now()) })() // a pipe takes deadlines
	said, err := io.ReadAll(source)
	if err != nil {
		return "", false, err
	}
	<-c.exited
	return string(said), c.status.ExitStatus() == 0, nil
}
