package cli

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acpd/acpd/config"
)

func (a *app) config() *cobra.Command {
	return parent("config", "Work with the daemon's configuration", a.configCheck())
}

// checkedConfig is what config check prints with --json.
type checkedConfig struct {
	File     string        `json:"file"`
	Profiles []string      `json:"profiles"`
	Fleet    *checkedFleet `json:"fleet,omitempty"`
}

type checkedFleet struct {
	Name    string   `json:"name"`
	Node    string   `json:"node"`
	Servers []string `json:"servers"`
}

// fleetOf returns nil for a daemon in no fleet.
func fleetOf(cfg *config.Config) *checkedFleet {
	if len(cfg.Fleet.URLs) == 0 {
		return nil
	}
	fleet := &checkedFleet{Name: cfg.Fleet.Name, Node: cfg.Node}
	for _, server := range cfg.Fleet.URLs {
		// Any other part may be a secret: NATS takes a user name alone as a token.
		if u, err := url.Parse(server); err == nil {
			fleet.Servers = append(fleet.Servers, u.Scheme+"://"+u.Host)
		}
	}
	return fleet
}

func (f *checkedFleet) summary() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("; the node %s joins the fleet %s through %s", f.Node, f.Name, strings.Join(f.Servers, ", "))
}

func (a *app) configCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a configuration file, without a daemon",
		Long: `Read FILE, or the default file, with the ACPD_* variables, as "acpd serve"
would. Each mistake is reported with its place.`,
		Example: `  acpd config check
  acpd config check acpd.yaml && systemctl reload acpd`,
		Args: takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			var file string
			if len(args) > 0 {
				file = args[0]
			}
			cfg, err := config.Load(file, nil)
			if err != nil {
				return err
			}
			checked := checkedConfig{File: cfg.File, Profiles: []string{}, Fleet: fleetOf(cfg)}
			for _, profile := range cfg.Profiles {
				checked.Profiles = append(checked.Profiles, profile.Name)
			}
			return a.printResult(checked, checked.summary()+checked.Fleet.summary())
		},
	}
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON, for scripts")
	return cmd
}

func (c checkedConfig) summary() string {
	switch {
	case c.File == "":
		return "there is no configuration file, so the defaults apply"
	case len(c.Profiles) == 0:
		return c.File + " is valid, and has no profiles"
	}
	return fmt.Sprintf("%s is valid; its profiles: %s", c.File, strings.Join(c.Profiles, ", "))
}

// configuredDataDir is the directory that a bare "acpd serve" would use, so
// that a data_dir in the default file need not be repeated to every command. A
// broken file must not keep anyone from stopping an agent, so it gives "", the
// default directory.
func configuredDataDir() string {
	cfg, err := config.Load("", nil)
	if err != nil {
		return ""
	}
	return cfg.DataDir
}
