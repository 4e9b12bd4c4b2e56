//go:build !linux

package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (*app) runRestore(*cobra.Command, string) error {
	return errors.New("restore needs Linux: run it on the daemon's machine")
}

func (*app) runCompact(*cobra.Command) error {
	return errors.New("compact needs Linux: run it on the daemon's machine")
}
