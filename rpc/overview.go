package rpc

import (
	"net/http"

	"github.com/acpd/acpd/config/wire"
)

// Overview guards a handler that tells of every agent, such as that of /metrics.
// A refusal is audited under name. The caller has checked the request's origin.
func (s *Server) Overview(name string, next http.Handler) http.Handler {
	method := &Method{Name: name, Needs: wire.PermRead}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.admit(w, r, WriteError, func(conn *conn) {
			c := &call{Server: s, ctx: r.Context(), conn: conn, method: method, caller: conn.caller.Load()}
			if err := c.checkOverview(); err != nil {
				c.auditRefusal(wire.CodeOf(err), nil)
				WriteError(w, Status(err), err)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
}

func (c *call) checkOverview() error {
	switch name := c.method.Name; {
	case c.caller == nil:
		return wire.Errorf(wire.CodeUnauthenticated, `%s needs a token: send "Authorization: Bearer TOKEN"`, name)
	case !c.caller.SeesAll():
		return wire.Errorf(wire.CodeForbidden, "%s needs a role over all agents, and %s is a %s: use a viewer's token", name, c.caller.Name, c.caller.Role)
	default:
		return c.need(c.method.Needs, name)
	}
}
