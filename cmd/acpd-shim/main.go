//go:build linux

// Command acpd-shim is the shim without the rest of the daemon, so that it starts sooner and
// takes less memory. It is installed beside acpd, and only the daemon runs it.
package main

import (
	"fmt"
	"os"

	_ "github.com/acpd/acpd/agents/shimentry" // A process that the daemon has started never reaches main.
)

func main() {
	fmt.Fprintln(os.Stderr, "acpd-shim is not a command. Keep it in the folder of acpd, which runs it for each agent.")
	os.Exit(2)
}
