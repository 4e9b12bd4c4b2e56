//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/cmd/acpd-bench/internal/fleet"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/lab"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/natsd"
	"github.com/acpd/acpd/cmd/acpd-bench/internal/peers"
)

// newBench joins two suites under one set of flags, so that --only can name rows of either.
func newBench() *cobra.Command {
	var o lab.Options
	p, f := peers.Suite{Sizes: peers.FullSize}, fleet.Suite{Sizes: fleet.FullSize}
	cmd := newSuite("bench", "Run peers, and then fleet", &o, func(ctx context.Context) (err error) {
		if _, err := lab.Select(append(peers.Rows(), fleet.Rows()...), o.Only, func(name string) string { return name }); err != nil {
			return err
		}
		if p.Dir, err = filepath.Abs(p.Dir); err != nil {
			return err
		}
		var wanted bool
		if p.Options, wanted = narrow(o, peers.Rows()); wanted {
			err = p.Run(ctx)
			fmt.Fprintln(o.Out) // or Markdown would take what follows for more of the caption
		}
		if f.Options, wanted = narrow(o, fleet.Rows()); wanted && ctx.Err() == nil {
			f.NATS = natsd.Find(p.Dir)
			err = errors.Join(err, f.Run(ctx))
		}
		return err
	})
	addRowFlags(cmd, &o, 3)
	addPeersFlags(cmd, &p)
	addFleetFlags(cmd, &f)
	return cmd
}

// narrow returns the options for a suite that has those rows, and whether any is wanted.
func narrow(o lab.Options, rows []string) (lab.Options, bool) {
	all := len(o.Only) == 0
	o.Only = slices.DeleteFunc(slices.Clone(o.Only), func(name string) bool { return !slices.Contains(rows, name) })
	return o, all || len(o.Only) > 0
}
