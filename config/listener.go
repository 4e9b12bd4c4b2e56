package config

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const maxPEMSize = 1 << 20

// checkListener applies the rules that span several settings, which only the
// finished layers can answer.
func checkListener(c *Config, l *layers, r *report) {
	switch {
	case checkKeyPair("tls", c.TLS, l, r):
	case r.faulty["listen"] || r.faulty["allow_plaintext"]:
	case !c.AllowPlaintext && !isLoopback(c.Listen):
		r.add(l.places["listen"], fmt.Errorf("%s is not a loopback address, so tokens would cross the network unencrypted: "+
			"set tls.cert and tls.key or, behind a proxy that provides TLS, allow_plaintext: true (ACPD_ALLOW_PLAINTEXT=true)", c.Listen))
	}
}

// checkKeyPair checks the cert and key of a section, and reports whether it has either.
func checkKeyPair(section string, pair TLS, l *layers, r *report) bool {
	cert, key := setting{key: section + ".cert"}, setting{key: section + ".key"}
	switch {
	case r.faulty[section] || r.faulty[cert.key] || r.faulty[key.key]:
	case pair == TLS{}:
		return false
	case pair.Key == "":
		r.add(l.places[cert.key], fmt.Errorf("a certificate needs its key: set %s or %s too", key.key, key.variable()))
	case pair.Cert == "":
		r.add(l.places[key.key], fmt.Errorf("a key needs its certificate: set %s or %s too", cert.key, cert.variable()))
	default:
		loadKeyPair(pair, l.places[cert.key], l.places[key.key], r)
	}
	return true
}

func loadKeyPair(pair TLS, certPlace, keyPlace place, r *report) {
	cert, certErr := readRegular(pair.Cert, maxPEMSize)
	r.add(certPlace, certErr)
	key, keyErr := readRegular(pair.Key, maxPEMSize)
	r.add(keyPlace, keyErr)
	if certErr != nil || keyErr != nil {
		return
	}
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		r.add(certPlace, fmt.Errorf("cannot load the certificate %s with the key %s: %w", pair.Cert, pair.Key, err))
	}
}

// isLoopback resolves no names: what one points to today says nothing of tomorrow.
func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func parseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	switch {
	case isPort(text):
		return "", fmt.Errorf("%q needs a host: write 127.0.0.1:%s", text, text)
	case strings.Contains(text, "://"):
		return "", fmt.Errorf("%.64q is a URL: write only HOST:PORT, such as 127.0.0.1:7420", text)
	case err != nil || strings.ContainsAny(host, " /"):
		return "", fmt.Errorf("%.64q is not an address: write HOST:PORT, such as 127.0.0.1:7420 or [::1]:7420", text)
	case !isPort(port):
		return "", fmt.Errorf("%.64q is not a port: write a number from 0 to 65535", port)
	}
	return text, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// parseOrigin spells an origin as the Origin header does, so that the two
// compare as strings.
func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(text))
	switch {
	case strings.Contains(text, "*"):
		return "", fmt.Errorf("%.64q has a wildcard: list each origin, such as https://app.example.com", text)
	case err != nil || u.Scheme == "" || u.Hostname() == "" || u.Port() != "" && !isPort(u.Port()):
		return "", fmt.Errorf("%.64q is not an origin: write SCHEME://HOST[:PORT], such as https://app.example.com", text)
	case u.Scheme == "ws" || u.Scheme == "wss":
		return "", fmt.Errorf("%.64q is not an origin: write the address of the calling page, which starts with http:// or https://", text)
	}
	origin := u.Scheme + "://" + strings.TrimSuffix(u.Host, ":"+defaultPorts[u.Scheme])
	if u.User != nil || u.RequestURI() != "/" || u.Fragment != "" {
		return "", fmt.Errorf("an origin is only a scheme, a host and a port: write %s", origin)
	}
	return origin, nil
}
