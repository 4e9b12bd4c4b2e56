// Command acpd runs and controls AI agents: "acpd serve" is the daemon, and the
// other commands call it.
package main

import (
	"context"
	"os"

	"github.com/acpd/acpd/cmd/acpd/internal/cli"
)

// version is set by a release build, with -ldflags "-X main.version=v1.2.3".
var version string

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], cli.Process{
		Stdin:   os.Stdin,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
		Version: version,
	}))
}
