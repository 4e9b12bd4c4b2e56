//go:build linux

// Command acpd-bench measures a built acpd: beside other supervisors, in a fleet,
// as its work grows, under a flood and over time. It is the project's own tool, and
// has no public API. docs/performance.md gives the method.
//
// It fails when something is wrong, such as a missing line or a process left
// running. A missed target of speed is only marked in the table.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/peers"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/report"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/workload"
	"github.com/acpd/acpd/cmd/internal/fakeagent"
)

func main() {
	workload.RunIfAsked()
	peers.EchoIfAsked()
	fakeagent.RunIfAsked()
	// The signals stay caught to the end, so that a second Ctrl-C cannot cut the cleaning short.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := newRoot().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{Use: "acpd-bench", Short: "Measure acpd", SilenceUsage: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(newBench(), newPeers(), newFleet(), newScale(), newFlood(), newSoak())
	return root
}

// newSuite returns a command that fills in o, and then calls run.
func newSuite(name, short string, o *testbed.Options, run func(context.Context) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	cmd.Flags().StringVar(&o.Acpd, "acpd", "bin/acpd", "the binary to measure")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if cmd.Flags().Changed("runs") && o.Runs < 1 {
			return errors.New("--runs must be at least 1")
		}
		o.Acpd, err = filepath.Abs(o.Acpd)
		if err != nil {
			return err
		}
		o.Out, o.Progress = cmd.OutOrStdout(), cmd.ErrOrStderr()
		if err := run(cmd.Context()); err != nil {
			return cmp.Or(context.Cause(cmd.Context()), err)
		}
		fmt.Fprintf(o.Out, "Measured on %s.\n", report.Machine())
		return nil
	}
	return cmd
}

func addRowFlags(cmd *cobra.Command, o *testbed.Options, runs int) {
	cmd.Flags().IntVar(&o.Runs, "runs", runs, "how many times to measure each row")
	cmd.Flags().StringSliceVar(&o.Only, "only", nil, "the rows to measure (default all)")
}
