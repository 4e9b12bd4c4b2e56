// Package typescript holds the modules of the npm package acpd-client that the
// dashboard runs, so that there is one copy of them. The Go package is the
// daemon's own, not a public API.
package typescript

import "embed"

// Modules has the client's connection code, in the folder src.
//
//go:embed src/blocks.js src/errors.js src/keys.js src/link.js src/pages.js src/silence.js src/socket.js
var Modules embed.FS
