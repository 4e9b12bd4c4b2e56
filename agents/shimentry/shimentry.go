// Package shimentry makes a program that imports it a shim, or a sandbox's first stage, when it is
// started as one. It is the daemon's own, not a public API.
//
// It exists because cmd/acpd-shim cannot import the packages in agents/internal itself.
package shimentry

import _ "github.com/acpd/acpd/agents/internal/shim" // Its init takes over the process.
