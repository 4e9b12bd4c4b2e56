package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/daemon"
)

func (a *app) runRestore(cmd *cobra.Command, file string) error {
	dir, err := offlineDataDir(cmd)
	if err != nil {
		return err
	}
	archive := a.Stdin
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer opened.Close()
		archive = opened
	}
	restored, err := daemon.Restore(archive, dir)
	if err != nil {
		return err
	}
	return a.printResult(restored, fmt.Sprintf("Restored into %s. Agents: %d, of which lost: %d.", dir, restored.Agents, restored.Lost))
}

func (a *app) runCompact(cmd *cobra.Command) error {
	dir, err := offlineDataDir(cmd)
	if err != nil {
		return err
	}
	sizes, err := daemon.Compact(dir)
	if err != nil {
		return err
	}
	return a.printResult(sizes, fmt.Sprintf("The database took %d KiB, and now takes %d KiB.", sizes.Before>>10, sizes.After>>10))
}

// offlineDataDir reads the configuration only if it must: on a machine that is
// being rebuilt, the files that it names may not be back yet.
func offlineDataDir(cmd *cobra.Command) (string, error) {
	if dir := cmp.Or(cmd.Flag("data-dir").Value.String(), os.Getenv("ACPD_DATA_DIR")); dir != "" {
		return filepath.Abs(dir)
	}
	cfg, err := config.Load("", nil)
	if err != nil {
		return "", err
	}
	return cfg.DataDir, nil
}
