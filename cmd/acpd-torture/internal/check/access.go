package check

import (
	"slices"

	"github.com/acpd/acpd/cmd/acpd-torture/internal/api"
	"github.com/acpd/acpd/cmd/acpd-torture/internal/history"
)

// Breach is the kind of finding for something that was shown or allowed to one who must not have it.
const Breach Kind = "breach"

// allowedRoles is the manual's table, for the methods that the owner shares with only some of the other roles.
var allowedRoles = map[string][]string{
	"start": {api.Operator, api.Service}, "stop": {api.Operator, api.Service},
	"pause": {api.Operator, api.Service}, "resume": {api.Operator, api.Service},
	"restart": {api.Operator, api.Service}, "remove": {api.Operator, api.Service},
	"session.create": {api.Operator, api.Service}, "session.remove": {api.Operator, api.Service},
	"token.create": {}, "token.revoke": {}, "budget.set": {}, "audit.list": {},
}

func seesAll(role string) bool { return role != api.Service && role != api.Guest }

// denial returns the reason for which the manual has a request refused, or "" if it allows it.
func denial(r *history.Request) string {
	roles, restricted := allowedRoles[r.Method]
	switch {
	case r.Ended:
		return "unauthenticated"
	case r.Role != api.Owner && (r.Command || restricted && !slices.Contains(roles, r.Role)):
		return "forbidden"
	case r.Whose != "" && r.Whose != r.Holder && !seesAll(r.Role):
		return "not_found"
	}
	return ""
}

// access judges the part of that name.
func (c *checker) access() {
	for i := range c.Access.Requests {
		r := &c.Access.Requests[i]
		if reason := denial(r); reason != "" {
			c.deniedRequest(r, reason)
		} else {
			c.Checked["calls that a role allows"]++
			c.allowedRequest(r)
			c.shown(r)
		}
	}
	if len(c.Access.Requests) > 0 {
		c.auditTrail()
	}
}

func (c *checker) deniedRequest(r *history.Request, reason string) {
	c.Checked["calls that must be refused as "+reason]++
	if r.Acknowledged {
		c.find(Breach, "%s by %s at %s must be %s, and was carried out", r.Method, r.Holder, clock(r.Window().To), reason)
	}
	for _, try := range r.Tries {
		if try.Refusal != nil && try.Refusal.Data.Reason != reason && !c.excuseRefusal(try) {
			c.find(Breach, "%s by %s at %s must be %s, and was %v", r.Method, r.Holder, clock(try.To), reason, try.Refusal)
		}
	}
}

// allowedRequest checks the answers to a request that its holder may make. It may meet some more refusals than most.
func (c *checker) allowedRequest(r *history.Request, expected ...string) {
	a := c.agents[r.AgentID]
	for _, try := range r.Tries {
		switch {
		case try.Status != nil && a == nil:
			c.find(Lost, "%s was acknowledged for agent %s, which has no events", r.Method, r.AgentID)
		case try.Status != nil:
			c.reply(try, a)
		case try.Refusal == nil, slices.Contains(expected, try.Refusal.Data.Reason), c.isExplained(r, try, a):
		case try.Refusal.Data.Reason == "unauthenticated":
			c.find(Lost, "the token of %s was acknowledged, and is refused at %s", r.Holder, clock(try.To))
		case !c.excuseRefusal(try):
			c.find(Refused, "%s %s by %s at %s: %v", r.Method, r.AgentID, r.Holder, clock(try.To), try.Refusal)
		}
	}
}

// isExplained reports whether a try was refused because of what had become of its target, which may be nil.
func (c *checker) isExplained(r *history.Request, try history.Call, a *agent) bool {
	switch try.Refusal.Data.Reason {
	case "invalid_state":
		return r.Method == "pause" || r.Method == "resume" || r.Method == "remove"
	case "not_found":
		removed := a != nil && a.removal != nil && a.removal.Time.Before(try.To)
		return removed || r.Method == "session.remove" && len(r.Tries) > 1
	case "start_failed":
		whole := r.Window()
		if c.hadShortage(whole) || during(c.FailedWrites, whole) || c.mayHaveDied(try.Refusal.Data.AgentID, whole) {
			c.Excused["starts of other principals that a fault made fail"]++
			return true
		}
	}
	return false
}

// shown checks that a result told only of what its holder may see.
func (c *checker) shown(r *history.Request) {
	if seesAll(r.Role) && r.Method != "whoami" {
		return
	}
	for _, name := range r.Shown {
		if name != r.Holder {
			c.find(Breach, "%s showed %s, a %s, what belongs to %s", r.Method, r.Holder, r.Role, name)
		}
	}
}
