//go:build linux

package peers

import (
	"context"
	"io"
	"os"
	"os/exec"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
)

const (
	nameAcpd        = "acpd"
	nameSupervisord = "supervisord"
	namePM2         = "pm2"
	nameNATS        = "nats-server"
)

// A job is some copies of a command.
type job struct {
	argv   []string
	copies int
	// overTCP keeps followers off a Unix socket where there is a choice, for a
	// comparison with a peer that has none.
	overTCP bool
	// eventPerLine has acpd's followers ask for an event for each line, and not for blocks.
	eventPerLine bool
}

// A contender is an installed program.
type contender struct {
	name, version string
	// launch returns a new server that answers calls and has not started the job.
	launch func(context.Context, *testbed.Testbed, job) (server, error)
}

// A server can run a job, and carry its output to followers.
type server interface {
	PID() int
	// start starts every copy, with the server's bulk call.
	start(context.Context) error
	// frame adapts what the job prints to what the server reads.
	frame(workload.Output) workload.Output
	// follow returns a stream with all that the first copy prints from now on.
	// It fails when the context ends.
	follow(context.Context) (io.Reader, error)
}

// A supervisor is a server that also stores output and controls processes.
type supervisor interface {
	server
	stop() error
	// children returns the ids of the job's processes so far.
	children() []int
	// helpers returns the ids of the supervisor's own processes, besides PID.
	helpers() []int
	// inspect asks for the first copy's status that many times, one after another.
	inspect(calls int) error
	// status returns the command that prints the first copy's status, and a word that it must print.
	status() (cmd *exec.Cmd, running string)
	// awaitCapture waits until that many lines of the first copy are in the page cache.
	awaitCapture(ctx context.Context, lines int) error
}

// unframed is part of each server that takes output as it is.
type unframed struct{}

func (unframed) frame(o workload.Output) workload.Output { return o }

// A parent is what supervisord and pm2 have in common: one process, whose
// children are the job's, and which copies their output to plain files.
type parent struct {
	unframed
	*testbed.Process
	firstLog string
}

func (p parent) children() []int { return testbed.Children(p.PID()) }

func (parent) helpers() []int { return nil }

func (p parent) awaitCapture(ctx context.Context, lines int) error {
	return testbed.Until(ctx, "the last line is in the log", func() (bool, error) {
		info, err := os.Stat(p.firstLog)
		return err == nil && info.Size() == int64(lines)*workload.LineBytes, err
	})
}
