package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/acpd/acpd/config/datadir"
)

const (
	minLogSize   = 128 << 10
	minRetention = time.Second
)

// A setting is one of the daemon's own options. Every layer supplies it as
// text, so that the file, a variable and a flag share one syntax and one check.
type setting struct {
	// key has a dot for each level of nesting in the file.
	key string
	// flag is empty for a setting that has none.
	flag string
	// fallback gives the default. It is nil where that is the zero value.
	fallback func() (string, error)
	// isPath marks a value that, in the file, starts at the file's folder.
	isPath bool
	// isList marks a setting whose set is called once for each item.
	isList bool
	set    func(c *Config, text string) error
}

var settings = []setting{
	{
		key: "listen", flag: "listen", fallback: always("127.0.0.1:7420"),
		set: func(c *Config, text string) (err error) { c.Listen, err = parseAddress(text); return err },
	},
	{
		key: "data_dir", flag: "data-dir", fallback: datadir.Default, isPath: true,
		set: func(c *Config, text string) (err error) { c.DataDir, err = parsePath(text); return err },
	},
	{
		key: "node", fallback: os.Hostname,
		set: func(c *Config, text string) error { c.Node = text; return CheckName(text) },
	},
	{key: "fleet.url", isList: true, set: addFleetURL},
	{key: "fleet.name", set: setFleetName},
	{key: "fleet.replicas", set: setFleetReplicas},
	fileSetting("fleet.credentials", func(c *Config) *string { return &c.Fleet.Credentials }),
	fileSetting("fleet.tls.ca", func(c *Config) *string { return &c.Fleet.CA }),
	fileSetting("fleet.tls.cert", func(c *Config) *string { return &c.Fleet.TLS.Cert }),
	fileSetting("fleet.tls.key", func(c *Config) *string { return &c.Fleet.TLS.Key }),
	fileSetting("tls.cert", func(c *Config) *string { return &c.TLS.Cert }),
	fileSetting("tls.key", func(c *Config) *string { return &c.TLS.Key }),
	{
		key: "allow_plaintext",
		set: func(c *Config, text string) (err error) { c.AllowPlaintext, err = parseBool(text); return err },
	},
	{key: "allowed_origins", isList: true, set: addOrigin},
	{key: "max_agents", fallback: always("4096"), set: setMaxAgents},
	{key: "log_max_size", fallback: always("256MB"), set: setLogMaxSize},
	{key: "retention", fallback: always("720h"), set: setRetention},
	{
		key: "stop_agents_on_exit", flag: "stop-agents-on-exit",
		set: func(c *Config, text string) (err error) { c.StopAgentsOnExit, err = parseBool(text); return err },
	},
}

func fileSetting(key string, field func(*Config) *string) setting {
	return setting{key: key, isPath: true, set: func(c *Config, text string) (err error) { *field(c), err = parsePath(text); return err }}
}

func always(text string) func() (string, error) {
	return func() (string, error) { return text, nil }
}

// variable returns the name of the setting's environment variable.
func (s setting) variable() string {
	return "ACPD_" + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
}

// apply sets s in c. For a list, text may hold items between commas or spaces.
func (s setting) apply(c *Config, text string) error {
	if !s.isList {
		return s.set(c, text)
	}
	for item := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if err := s.set(c, item); err != nil {
			return err
		}
	}
	return nil
}

func parsePath(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("the path is empty")
	case strings.Contains(text, "-----BEGIN"):
		// Left alone, a private key would be quoted in "no such file".
		return "", errors.New("must be the path of a file, not its content")
	}
	return filepath.Abs(text)
}

func addOrigin(c *Config, text string) error {
	origin, err := parseOrigin(text)
	if err == nil {
		c.AllowedOrigins = append(c.AllowedOrigins, origin)
	}
	return err
}

func setMaxAgents(c *Config, text string) error {
	n, err := parseInt(text, 32)
	if err == nil && n < 1 {
		return errors.New("must be at least 1")
	}
	c.MaxAgents = int(n)
	return err
}

func setLogMaxSize(c *Config, text string) (err error) {
	c.LogMaxSize, err = parseSize(text)
	if err == nil && c.LogMaxSize < minLogSize {
		return fmt.Errorf("%d bytes is too small: write at least %dKB", c.LogMaxSize, minLogSize>>10)
	}
	return err
}

func setRetention(c *Config, text string) (err error) {
	c.Retention, err = parseDuration(text)
	if err == nil && c.Retention < minRetention {
		return fmt.Errorf("must be at least %v", minRetention)
	}
	return err
}
