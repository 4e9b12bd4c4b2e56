package rpc

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events"
	"github.com/acpd/acpd/rpc/auth"
)

// bodyTimeout bounds the upload of a caller with a token.
const bodyTimeout = time.Minute

// ServeHTTP serves /rpc. The caller has checked the request's origin.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.admit(w, r, WriteError, func(c *conn) {
		switch {
		case r.Method == http.MethodPost:
			c.servePost(w, r)
		case r.Header.Get("Upgrade") != "":
			c.serveWebSocket(w, r)
		default:
			w.Header().Set("Allow", http.MethodPost)
			WriteError(w, http.StatusMethodNotAllowed, protocolError(wire.CodeInvalidRequest, "open a WebSocket, or POST a JSON-RPC call"))
		}
	})
}

// A Refuser answers a whole request with an error, in the form of its protocol.
type Refuser func(w http.ResponseWriter, status int, err error)

// admit serves a request as a connection, unless its token is wrong or the server is closing.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, refuse Refuser, serve func(*conn)) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	if s.closing.Err() != nil {
		refuse(w, http.StatusServiceUnavailable, events.ErrClosed)
		return
	}
	caller, err := s.bearer(r)
	if err != nil {
		refuse(w, http.StatusUnauthorized, err)
		return
	}
	c := s.newConn(caller, traceID(r))
	defer c.end(io.EOF)
	serve(c)
}

// bearer returns the holder of the request's token, or nil if it has none.
func (s *Server) bearer(r *http.Request) (*auth.Principal, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return nil, nil
	}
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, wire.Errorf(wire.CodeUnauthenticated, `the Authorization header must have the form "Bearer TOKEN"`)
	}
	return s.Keyring.Authenticate(strings.TrimSpace(token))
}

var traceParent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)
})

// traceID returns the trace id of a W3C traceparent header, or "".
func traceID(r *http.Request) string {
	if m := traceParent().FindStringSubmatch(r.Header.Get("Traceparent")); m != nil && strings.Trim(m[1], "0") != "" {
		return m[1]
	}
	return ""
}

// WriteError refuses a whole request, with a JSON-RPC error as the body.
func WriteError(w http.ResponseWriter, status int, err error) {
	writeLine(w, status, appendReply(nil, nullID, "error", encodeError(Failure(err))))
}

// Failure returns the *[wire.Error] in err, or else describes err as unavailable.
func Failure(err error) *wire.Error {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return failure
	}
	return wire.Errorf(wire.CodeUnavailable, "%v", err)
}

// writeLine ends the body with a newline, for the sake of curl in a terminal.
func writeLine(w http.ResponseWriter, status int, body []byte) {
	WriteJSON(w, status, append(body, '\n'))
}

// WriteJSON answers a request with a body that is already encoded.
func WriteJSON(w http.ResponseWriter, status int, body []byte) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller may have hung up
}

func (c *conn) servePost(w http.ResponseWriter, r *http.Request) {
	body, ok := c.readBody(w, r, WriteError)
	if !ok {
		return
	}
	defer context.AfterFunc(r.Context(), func() { c.end(io.EOF) })()
	var reply []byte
	answered, received := make(chan struct{}), false
	c.serve(func() ([]byte, error) {
		if !received {
			received = true
			return body, nil
		}
		select {
		case <-answered:
		case <-c.ctx.Done():
		}
		return nil, io.EOF
	}, func(replies []byte) error {
		reply = replies
		close(answered)
		return nil
	})

	select {
	case <-answered:
		if reply == nil {
			w.WriteHeader(http.StatusNoContent)
		} else {
			writeLine(w, http.StatusOK, reply)
		}
	default:
		cause, status := context.Cause(c.ctx), http.StatusServiceUnavailable
		if wire.CodeOf(cause) == wire.CodeUnauthenticated {
			status = http.StatusUnauthorized
		}
		WriteError(w, status, cause)
	}
}

// readBody answers the request itself if it cannot be read.
func (c *conn) readBody(w http.ResponseWriter, r *http.Request, refuse Refuser) ([]byte, bool) {
	limit, timeout := c.messageLimit(), bodyTimeout
	if c.caller.Load() == nil {
		timeout = AuthenticateTimeout
	}
	if r.ContentLength > limit {
		refuse(w, http.StatusRequestEntityTooLarge, errTooLarge(limit))
		return nil, false
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(timeout)) // fails only once the connection has
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, errTooLarge(limit))
	} else if err != nil {
		refuse(w, http.StatusBadRequest, protocolError(wire.CodeParseError, "the body did not arrive whole within %v", timeout))
	} else {
		_ = control.SetReadDeadline(time.Time{})
	}
	return body, err == nil
}
