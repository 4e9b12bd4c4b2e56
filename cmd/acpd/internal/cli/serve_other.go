//go:build !linux

package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (*app) runDaemon(*cobra.Command, string) error {
	return errors.New("the daemon needs Linux; from here, call one that runs there with --url and --token")
}
