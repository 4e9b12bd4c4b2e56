package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/acpd/acpd/config/wire"
)

const maxModelSize = 256

var toolRules = []wire.ToolRule{wire.ToolAllow, wire.ToolAsk, wire.ToolDeny}

// visitACP is visitSpec for the keys that only [wire.ProtocolACP] has.
func visitACP(s wire.Spec, verdict func(key string, err error)) {
	if cmp.Or(s.Protocol, wire.ProtocolPlain) == wire.ProtocolPlain {
		// Ignoring them would let "tools: {execute: deny}" pass for a guard. They
		// are all one mistake, so the first stands for the rest.
		if key := firstACPKey(s); key != "" {
			verdict(key, errors.New(`has no effect on a plain agent: set "protocol: acp", or leave it out`))
		}
		return
	}
	if len(s.Model) > maxModelSize || !isPrintable(s.Model) {
		verdict("model", fmt.Errorf("must be at most %d bytes of printable text", maxModelSize))
	}
	visitMCPServers(s.MCPServers, verdict)
	for _, kind := range slices.Sorted(maps.Keys(s.Tools)) {
		verdict(join("tools", ".", printableKey(string(kind))),
			cmp.Or(checkChoice("kind of tool", kind, wire.ToolKinds()), checkChoice("rule", s.Tools[kind], toolRules)))
	}
	if s.Approvers != nil && len(s.Approvers) == 0 {
		verdict("approvers", errors.New(`an empty list could mean nobody or anybody: name a principal, or leave it out to allow all with agent:approve`))
	}
	for i, name := range s.Approvers {
		verdict(fmt.Sprintf("approvers[%d]", i), CheckName(name))
	}
	verdict("approval_timeout", checkNotNegative(s.ApprovalTimeout))
	verdict("idle_timeout", checkNotNegative(s.IdleTimeout))
	verdict("handshake_timeout", checkNotNegative(s.HandshakeTimeout))
	verdict("silence_timeout", checkNotNegative(s.SilenceTimeout))
}

// firstACPKey returns the first of those keys that s sets, or "".
func firstACPKey(s wire.Spec) string {
	switch {
	case s.Model != "":
		return "model"
	case len(s.MCPServers) > 0:
		return "mcp_servers"
	case len(s.Tools) > 0:
		return "tools"
	case s.Approvers != nil:
		return "approvers"
	case s.ApprovalTimeout != nil:
		return "approval_timeout"
	case s.IdleTimeout != nil:
		return "idle_timeout"
	case s.HandshakeTimeout != nil:
		return "handshake_timeout"
	case s.SilenceTimeout != nil:
		return "silence_timeout"
	}
	return ""
}

// visitMCPServers quotes no argument, address or value, since any may hold a key.
func visitMCPServers(servers []wire.MCPServer, verdict func(key string, err error)) {
	taken := make(map[string]bool)
	for i, s := range servers {
		within := func(key string, err error) { verdict(fmt.Sprintf("mcp_servers[%d].%s", i, key), err) }
		switch {
		case s.Name == "":
			within("name", errors.New("is required"))
		case !isPrintable(s.Name):
			within("name", errors.New("has a character that is not printable"))
		case taken[s.Name]:
			within("name", fmt.Errorf("duplicate server: an earlier one is also named %.128q", s.Name))
		}
		taken[s.Name] = true

		switch {
		case s.Command != "" && s.URL != "":
			within("url", errors.New("a server has a command or a url, not both"))
		case s.Command != "":
			visitLocalServer(s, within)
		case s.URL != "":
			visitRemoteServer(s, within)
		default:
			within("command", errors.New("a server needs a command for the agent to start, or a url to connect to"))
		}
	}
}

func visitLocalServer(s wire.MCPServer, verdict func(key string, err error)) {
	verdict("command", checkNoNUL(s.Command))
	verdict("args", checkNoNUL(strings.Join(s.Args, "")))
	visitEnv(s.Env, verdict)
	if s.Type != "" && s.Type != "stdio" {
		verdict("type", errors.New("is for a server with a url: leave it out"))
	}
	if len(s.Headers) > 0 {
		verdict("headers", errors.New("are for a server with a url: one with a command takes env"))
	}
}

func visitRemoteServer(s wire.MCPServer, verdict func(key string, err error)) {
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		verdict("url", errors.New("must be an address that starts with https:// or http://"))
	}
	verdict("type", checkChoice("type", cmp.Or(s.Type, "http"), []string{"http", "sse"}))
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if !isHeaderName(name) {
			verdict("headers", errors.New("a header's name must be letters, digits and marks such as -, with no colon or space"))
		} else if strings.ContainsAny(s.Headers[name], "\r\n\x00") {
			verdict("headers."+printableKey(name), errors.New("cannot have a line break or a NUL byte"))
		}
	}
	if len(s.Args) > 0 {
		verdict("args", errors.New("are for a server with a command"))
	}
	if len(s.Env) > 0 {
		verdict("env", errors.New("is for a server with a command: one with a url takes headers"))
	}
}

// isHeaderName reports whether name is a token of HTTP.
func isHeaderName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}
