//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/chunks"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/fleet"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/gateway"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/peers"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/sandbox"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/testbed"
)

// newBench joins five suites under one set of flags, so that --only can name rows of any.
func newBench() *cobra.Command {
	var o testbed.Options
	p, f := peers.Suite{Sizes: peers.FullSize}, fleet.Suite{Sizes: fleet.FullSize}
	c := chunks.Suite{Sizes: chunks.FullSize}
	cmd := newSuite("bench", "Run peers, then time a gateway, a sandbox and chunks, then run fleet", &o, func(ctx context.Context) (err error) {
		if _, err := testbed.Select(slices.Concat(peers.Rows(), []string{gateway.Row, sandbox.Row, chunks.Row}, fleet.Rows()), o.Only, func(name string) string { return name }); err != nil {
			return err
		}
		p.Dir, err = filepath.Abs(p.Dir)
		if err != nil {
			return err
		}
		var wanted bool
		p.Options, wanted = narrow(o, peers.Rows())
		if wanted {
			err = p.Run(ctx)
			fmt.Fprintln(o.Out) // or Markdown would take what follows for more of the caption
		}
		g := gateway.Suite{Sizes: gateway.FullSize}
		g.Options, wanted = narrow(o, []string{gateway.Row})
		if wanted && ctx.Err() == nil {
			err = errors.Join(err, g.Run(ctx))
			fmt.Fprintln(o.Out)
		}
		s := sandbox.Suite{Starts: sandbox.FullStarts}
		s.Options, wanted = narrow(o, []string{sandbox.Row})
		if wanted && ctx.Err() == nil {
			err = errors.Join(err, s.Run(ctx))
			fmt.Fprintln(o.Out)
		}
		c.Options, wanted = narrow(o, []string{chunks.Row})
		if wanted && ctx.Err() == nil {
			err = errors.Join(err, c.Run(ctx))
			fmt.Fprintln(o.Out)
		}
		f.Options, wanted = narrow(o, fleet.Rows())
		if wanted && ctx.Err() == nil {
			f.NATS = testbed.FindNATS(p.Dir)
			err = errors.Join(err, f.Run(ctx))
		}
		return err
	})
	addRowFlags(cmd, &o, 3)
	cmd.Flags().StringVar(&c.Release, "release", "", "the binary of the release that chunks are compared with, which make bench builds")
	addPeersFlags(cmd, &p)
	addFleetFlags(cmd, &f)
	return cmd
}

// narrow returns the options for a suite that has those rows, and whether any is wanted.
func narrow(o testbed.Options, rows []string) (testbed.Options, bool) {
	all := len(o.Only) == 0
	o.Only = slices.DeleteFunc(slices.Clone(o.Only), func(name string) bool { return !slices.Contains(rows, name) })
	return o, all || len(o.Only) > 0
}
