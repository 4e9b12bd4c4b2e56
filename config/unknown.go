package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/acpd/acpd/config/wire"
)

// synonyms maps what other supervisors call a key to what acpd calls it.
var synonyms = map[string]string{
	"addr": "listen", "address": "listen", "bind": "listen", "host": "listen", "port": "listen",
	"agents": "profiles", "services": "profiles",
	"args": "command", "cmd": "command", "entrypoint": "command",
	"dir": "cwd", "directory": "cwd", "workdir": "cwd", "working_dir": "cwd",
	"environment": "env",
	"autorestart": "restart", "restart_policy": "restart",
	"stop_grace_period": "stop_timeout",
	"cert_file":         "cert", "certificate": "cert", "key_file": "key",
	"urls": "url", "servers": "url", "nats": "fleet", "cluster": "fleet", "creds": "credentials", "ca_file": "ca",
	"mcp": "mcp_servers", "permission": "tools", "permissions": "tools",
	"max_memory": "max_memory_kb", "memory": "max_memory_kb",
}

// unknownKey reports a pair of v whose name is none of known, with the likeliest
// fix: another level, another spelling or another word.
func (d *decoder) unknownKey(v value, p pair, known []string) {
	key := value{p.key, v.child(p).path}
	if home := homeOf(p.name); home != "" {
		d.failf(key, "unknown key here: it belongs %s", home)
		return
	}
	meant, ok := Suggest(p.name, known)
	if !ok {
		meant = synonyms[p.name]
	}
	if !slices.Contains(known, meant) {
		d.failf(key, "unknown key: the keys here are %s", strings.Join(known, ", "))
		return
	}
	d.failf(key, "unknown key: did you mean %q?", meant)
	d.markFaulty(join(v.path, ".", meant)) // Its absence is this same mistake.
}

// homeOf says where a key that acpd knows should have been written, or returns "".
func homeOf(key string) string {
	switch {
	case slices.Contains(keysUnder(""), key):
		return "at the top level, not indented"
	case slices.Contains(keysUnder("tls"), strings.TrimPrefix(strings.TrimPrefix(key, "tls."), "tls_")):
		return `under "tls", as in tls: {cert: cert.pem, key: key.pem}`
	case slices.Contains(keysOf(reflect.TypeFor[profileEntry]()), key):
		return `directly in an item of "profiles"`
	case slices.Contains(keysOf(reflect.TypeFor[wire.Limits]()), key):
		return `under a profile's "limits"`
	case key == "credentials" || key == "replicas":
		return `under "fleet"`
	case key == "ca":
		return `under the "tls" of "fleet"`
	case key == "headers":
		return `in an item of "mcp_servers"`
	}
	return ""
}

// keysOf lists the keys of a struct.
func keysOf(t reflect.Type) []string { return slices.Sorted(maps.Keys(fieldsOf(t))) }

// keysUnder lists the keys of a section of the settings; "" is the top level.
func keysUnder(section string) []string {
	var keys []string
	prefix := section + "."
	if section == "" {
		keys, prefix = []string{"profiles"}, ""
	}
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(s.key, prefix); ok {
			key, _, _ := strings.Cut(rest, ".")
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
