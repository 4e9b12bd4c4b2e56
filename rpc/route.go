package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/acpd/acpd/config/wire"
)

// A Route is a path of another protocol. All that its handler can do is [Call]
// methods, so it has no state or permission check of its own to get wrong.
type Route struct {
	Method, Path string
	Refuse       Refuser
	Serve        func(*Request)
}

// A Request is a request for a route, with a valid token.
type Request struct {
	*http.Request
	Writer http.ResponseWriter

	conn   *conn
	refuse Refuser
}

// Handler returns the handler of a route. The caller has checked the request's origin.
func (s *Server) Handler(route Route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.admit(w, r, route.Refuse, func(c *conn) {
			switch {
			case c.caller.Load() == nil:
				route.Refuse(w, http.StatusUnauthorized, wire.Errorf(wire.CodeUnauthenticated, `this route needs a token: send "Authorization: Bearer TOKEN"`))
			case r.Method != route.Method:
				w.Header().Set("Allow", route.Method)
				route.Refuse(w, http.StatusMethodNotAllowed, wire.Errorf(wire.CodeInvalidRequest, "this route takes %s", route.Method))
			default:
				c.source, c.onBehalfOf = wire.SourceACP, strings.TrimSpace(r.Header.Get("X-Acpd-On-Behalf-Of"))
				defer context.AfterFunc(r.Context(), func() { c.end(io.EOF) })()
				route.Serve(&Request{Request: r.WithContext(c.ctx), Writer: w, conn: c, refuse: route.Refuse})
			}
		})
	})
}

// Call calls a method of the table, whose result must be an R, as the request's caller.
func Call[R any](r *Request, method string, params any) (result R, err error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return result, err
	}
	c := r.conn
	value, failure := c.server.dispatch(&call{
		Server: c.server, ctx: r.Context(), conn: c, method: c.server.methods[method], caller: c.caller.Load(),
	}, encoded)
	if failure != nil {
		return result, failure
	}
	return resultAs[R](value)
}

// ReadBody answers the request itself if it is too large or does not arrive.
func (r *Request) ReadBody() ([]byte, bool) {
	body, ok := r.conn.readBody(r.Writer, r.Request, r.refuse)
	return bytes.TrimPrefix(body, []byte("\ufeff")), ok
}

// Refuse answers the request with an error, under the status that suits its code.
func (r *Request) Refuse(err error) { r.refuse(r.Writer, Status(err), err) }

// Upgrade runs serve on the request's WebSocket. The request's context ends with that.
func (r *Request) Upgrade(serve func(*Socket)) { r.conn.upgrade(r.Writer, r.Request, serve) }

// Status returns the HTTP status for an error.
func Status(err error) int {
	switch wire.CodeOf(err) {
	case wire.CodeParseError, wire.CodeInvalidRequest, wire.CodeInvalidParams:
		return http.StatusBadRequest
	case wire.CodeUnauthenticated:
		return http.StatusUnauthorized
	case wire.CodeForbidden:
		return http.StatusForbidden
	case wire.CodeNotFound, wire.CodeMethodNotFound:
		return http.StatusNotFound
	case wire.CodeConflict, wire.CodeInvalidState:
		return http.StatusConflict
	case wire.CodeLimitExceeded:
		return http.StatusTooManyRequests
	case wire.CodeInternal:
		return http.StatusInternalServerError
	}
	return http.StatusServiceUnavailable
}
