package sandboxcheck

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/acpd/acpd/agents/internal/sandbox/probe"
	"github.com/acpd/acpd/agents/internal/shim"
	"github.com/acpd/acpd/events/logfile"
)

const (
	// probeTimeout leaves time for the longest list of hosts, none of which answers.
	probeTimeout = 10 * time.Minute
	probeLogSize = 64 << 20
)

// runProbe has a shim in dir carry out the launch, with the probe as its command.
func runProbe(ctx context.Context, dir string, l shim.Launch, q probe.Questions) (seen probe.Observations, err error) {
	input, _ := json.Marshal(q) // plain data
	l.Path, l.Argv, l.Input = []byte(probe.Path), []string{probe.Name}, string(input)
	l.Converse, l.KeepStdinOpen = false, false
	l.Attempt, l.LogMaxSize, l.Allowance = 1, probeLogSize, shim.Allowance{Runtime: probeTimeout}
	if err := shim.HideInherited(); err != nil {
		return seen, err
	}
	link, err := shim.Spawn(nil, dir, l) // the probe is in this binary, and not in acpd-shim
	if err != nil {
		return seen, err
	}
	defer link.Close()
	// The shim exits once the probe has. If it cannot be told to stop, it has exited already.
	defer context.AfterFunc(ctx, func() { link.Post(shim.Command{Op: shim.OpStop}, func(error) {}) })()
	link.Receive(func(shim.Status) {})
	if ctx.Err() != nil {
		return seen, ctx.Err()
	}

	status, err := shim.ReadExitRecord(dir, l.Attempt)
	if err != nil {
		return seen, err
	}
	if status.Exit.StartError != "" {
		return seen, errors.New(status.Exit.StartError)
	}
	var stdout, stderr bytes.Buffer
	err = logfile.NewCursor(dir, 0).Read(status.Line, func(line *logfile.Line) bool {
		if line.Stream == logfile.Stdout {
			stdout.Write(line.Text)
		} else {
			stderr.Write(line.Text)
		}
		return true
	})
	if err != nil {
		return seen, err
	}
	if json.Unmarshal(stdout.Bytes(), &seen) != nil {
		return seen, fmt.Errorf("the probe gave no answer: %.500q %s", stderr.String(), status.Exit.Signal)
	}
	return seen, nil
}
