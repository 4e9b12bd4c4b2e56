package mcp

import (
	"slices"
	"strings"

	"github.com/acpd/acpd/config/wire"
)

// withheldMethods are never tools, although the rules in isOffered might allow them.
var withheldMethods = []string{
	// A mode or an option can stop an agent from asking for approval.
	"session.configure",
	// These belong to one connection.
	"authenticate", "subscribe", "unsubscribe",
	// These serve programs, and are of no use to a model.
	"format.diff", "format.markdown", "rpc.discover",
}

// adminMethods are the only tools that need the permission admin. None of them takes a
// token, a budget or a rule from its caller.
var adminMethods = []string{"audit.list", "config.reload", "node.forget", "notify.test"}

// isOffered reports whether a method is a tool for this caller. A method that needs a right beyond
// the everyday ones is not, unless it is named above. That keeps out approval.decide, budget.set and
// token.*, and whatever a later daemon adds to them.
func isOffered(method wire.APIMethod, caller wire.Identity) bool {
	if slices.Contains(withheldMethods, method.Name) {
		return false
	}
	permitted := slices.Contains(caller.Permissions, method.Permission)
	switch method.Permission {
	case "":
		return onlyReads(method) // signin.create needs no permission, and makes a token
	case wire.PermRead:
		return permitted && onlyReads(method)
	case wire.PermWrite, wire.PermPrompt:
		return permitted
	case wire.PermAdmin:
		return permitted && slices.Contains(adminMethods, method.Name)
	}
	return false
}

// onlyReads reports whether a method changes nothing. An older daemon does not say, so there it is
// told from the permission and the name.
func onlyReads(method wire.APIMethod) bool {
	if method.Effect != "" {
		return method.Effect == wire.EffectRead
	}
	return method.Permission == wire.PermRead || method.Name == "whoami" || strings.HasSuffix(method.Name, ".list")
}

// profileStartParams are all that a start of a profile may have. Any other key of a spec would be
// laid over the profile, where a command, a variable or a sandbox can undo its approvals and its meter.
// They are also all that the daemon takes from a token without agent:exec.
var profileStartParams = []string{"profile", "name", "labels", "input", "idempotency_key", "node"}

// whyWithheld says why a param is not offered to this caller, or returns "" if it is.
func whyWithheld(method wire.APIMethod, param string, caller wire.Identity) string {
	if onlyReads(method) {
		if param == "follow" || param == "batch" || param == "blocks" {
			return "a tool cannot stream, so call it again with after"
		}
		return ""
	}
	switch param {
	case "limits", "raise", "providers":
		return "only a person may set a budget, or choose what an agent can spend on"
	case "tools", "rules", "approvers":
		return "only a person may change what needs approval"
	case "on_behalf_of", "owner":
		return "an assistant acts only for the principal of its own token"
	}
	switch {
	case method.Name == "session.create" && (param == "cwd" || param == "mcp_servers"):
		return "a profile runs only as it is written"
	case method.Name == "start" && param == "workspace":
		return "only a profile can have one"
	case method.Name == "start" && !slices.Contains(profileStartParams, param) && !slices.Contains(caller.Permissions, wire.PermExec):
		return "this token can only start a profile as it is written"
	}
	return ""
}

// checkStart refuses a start that would change its profile.
func checkStart(params params) error {
	if params.text("profile") == "" {
		return nil
	}
	for _, name := range params.names() {
		if !slices.Contains(profileStartParams, name) {
			return wire.Errorf(wire.CodeForbidden, "%s cannot be given with a profile: a profile runs only as it is written", name)
		}
	}
	return nil
}
