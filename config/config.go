// Package config reads the daemon's settings and profiles, and holds the rules
// of an agent's spec. It is the daemon's own, not a public API.
//
// Viper layers flags over ACPD_* variables over the file over defaults, but it
// never parses the file: it would fold the case of the keys in env and labels,
// split them at dots, rewrite scalars and forget where each was written. The
// file is read as a tree of YAML nodes instead.
//
// No error from this package quotes a value of env or a line of an env file.
package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/acpd/acpd/config/wire"
)

// Config is a checked configuration, with every default filled in.
type Config struct {
	// File is the absolute path of the file that was read, or "" if none was.
	File string
	// Listen is the HOST:PORT to serve on.
	Listen string
	// DataDir is absolute.
	DataDir string
	// Node names this daemon in the status of its agents, and in a fleet.
	Node  string
	Fleet Fleet
	TLS   TLS
	// AllowPlaintext permits an address off loopback without TLS.
	AllowPlaintext bool
	// AllowedOrigins are spelled as a browser sends them: scheme://host[:port]
	// in lower case, without the scheme's default port.
	AllowedOrigins []string
	// MaxAgents bounds the agents that are not yet finished.
	MaxAgents int
	// LogMaxSize bounds each agent's log, in bytes.
	LogMaxSize int64
	// Retention is how long finished agents, events and audit records are kept.
	Retention        time.Duration
	StopAgentsOnExit bool
	Profiles         []Profile
}

// TLS holds the absolute paths of a PEM certificate and its key, or neither.
type TLS struct {
	Cert, Key string
}

// Profile is a named spec.
type Profile struct {
	Name      string
	Autostart bool
	// Requires lists the permissions needed to use it, beyond the method's own.
	Requires []wire.Permission
	// Spec has no defaults applied. Its Cwd and EnvFile are absolute.
	Spec wire.Spec
}

// Load reads and checks the configuration. An empty file stands for
// ACPD_CONFIG, or else for the default file if that exists. Of the flags
// listen, data-dir and stop-agents-on-exit, Load uses those that flags has;
// flags may be nil.
//
// The error has a line for each problem, which starts with the problem's place.
func Load(file string, flags *pflag.FlagSet) (*Config, error) {
	var r report
	doc, err := readDocument(cmp.Or(file, os.Getenv("ACPD_CONFIG"), defaultFile()), &r)
	if err != nil {
		return nil, err
	}
	stack, err := newLayers(doc, flags)
	if err != nil {
		return nil, fmt.Errorf("cannot layer the settings: %w", err)
	}
	c := &Config{File: doc.file, Profiles: doc.profiles}
	stack.apply(c, &r)
	checkListener(c, stack, &r)
	checkFleet(c, stack, &r)
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// defaultFile returns the file to read when none is named, or "" if it is absent.
func defaultFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "" // A service account often has no home.
	}
	file := filepath.Join(dir, "acpd", "acpd.yaml")
	// Lstat, so that a dangling link is reported instead of passed over.
	if _, err := os.Lstat(file); err != nil {
		return ""
	}
	return file
}
