package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/acpd/acpd/config/wire"
)

const defaultFleetName = "default"

// Fleet says how to reach the NATS servers that join daemons into a fleet.
type Fleet struct {
	// URLs is empty for a daemon in no fleet. They may hold passwords.
	URLs []string
	Name string
	// Credentials and CA are absolute paths, or "".
	Credentials, CA string
	TLS             TLS
	// Replicas is 0 for three in a cluster of servers, and else one.
	Replicas int
}

// fleetName is what NATS allows in a subject's token, a stream's name and a bucket's alike.
var fleetName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`) })

func setFleetName(c *Config, text string) error {
	if c.Fleet.Name = text; !fleetName().MatchString(text) {
		return fmt.Errorf(`%.64q cannot name a fleet: use up to 64 letters, digits, "-" and "_"`, text)
	}
	return nil
}

// addFleetURL never quotes its text, which may hold a password.
func addFleetURL(c *Config, text string) error {
	u, err := url.Parse(text)
	// An "@" after the host means that a password has ended it early, and would be shown as one.
	if err != nil || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) || u.Hostname() == "" || u.Port() != "" && !isPort(u.Port()) ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return errors.New("must be the URL of a NATS server, such as nats://127.0.0.1:4222, with any password percent-encoded")
	}
	c.Fleet.URLs = append(c.Fleet.URLs, u.String())
	return nil
}

func setFleetReplicas(c *Config, text string) error {
	n, err := parseInt(text, 32)
	if err == nil && (n < 1 || n > 5) {
		return errors.New("must be from 1 to 5")
	}
	c.Fleet.Replicas = int(n)
	return err
}

// checkFleet applies the rules that span several settings.
func checkFleet(c *Config, l *layers, r *report) {
	f := &c.Fleet
	if len(f.URLs) == 0 {
		if !r.faulty["fleet.url"] && (f.Name != "" || f.Credentials != "" || f.CA != "" || f.TLS != TLS{} || f.Replicas != 0) {
			r.add(l.places["fleet.url"], errors.New("a fleet needs the URL of a NATS server, such as nats://127.0.0.1:4222"))
		}
		return
	}
	if f.Name == "" {
		f.Name = defaultFleetName
	}
	if c.Node == wire.NodeAuto {
		r.add(l.places["node"], fmt.Errorf("%q asks a fleet to choose a node, so it cannot name one", wire.NodeAuto))
	}
	for key, path := range map[string]string{"fleet.credentials": f.Credentials, "fleet.tls.ca": f.CA} {
		if path != "" {
			_, err := readRegular(path, maxPEMSize)
			r.add(l.places[key], err)
		}
	}
	checkKeyPair("fleet.tls", f.TLS, l, r)
}
