package apitest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/acpd/acpd/cmd/internal/expect"
	"github.com/acpd/acpd/cmd/internal/harness"
	"github.com/acpd/acpd/config/osfile"
)

func TestAWrongHeaderGets401(t *testing.T) {
	d, _ := begin(t)
	for _, header := range []string{"Bearer wrong", "Bearer", "Basic " + d.Token, d.Token, "Bearer " + d.Token + "x"} {
		got := post(t, d, "", whoami, "Authorization", header)
		got.is(t, http.StatusUnauthorized, "unauthenticated")
		expect.Equal(t, "challenge", got.header.Get("WWW-Authenticate"), "Bearer")
		_, status := handshake(t, d.URL, websocket.DialOptions{HTTPHeader: bearer("", "Authorization", header)})
		expect.Equal(t, "handshake", status, http.StatusUnauthorized)
	}
	post(t, d, "", whoami, "Authorization", "bearer  "+d.Token).is(t, http.StatusOK, "ok")
	expect.Equal(t, "/healthz with no token", fetch(t, http.MethodGet, d.HTTP("/healthz"), bearer(""), nil).status, http.StatusOK)
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	const app, allow = "https://app.example.com", "Access-Control-Allow-Origin"
	d := harness.Start(t, "allowed_origins: ["+app+"]")
	preflight := func(origin string) response {
		return fetch(t, http.MethodOptions, d.HTTP("/rpc"), bearer("", "Origin", origin, "Access-Control-Request-Method", "POST"), nil)
	}
	for _, origin := range []string{"https://other.example.com", "http://app.example.com", app + ":8443", app + ".example.net", "null", "http://127.0.0.1:1"} {
		for _, got := range []response{post(t, d, d.Token, whoami, "Origin", origin), preflight(origin)} {
			mentions(t, got.is(t, http.StatusForbidden, "forbidden").Error, "allowed_origins")
			expect.Equal(t, allow, got.header.Get(allow), "")
		}
		_, status := handshake(t, d.URL, websocket.DialOptions{HTTPHeader: bearer(d.Token, "Origin", origin)})
		expect.Equal(t, "handshake from "+origin, status, http.StatusForbidden)
	}
	for _, origin := range []string{app, d.HTTP("")} {
		dial(t, d, d.Token, "Origin", origin).ok("whoami", nil)
		dial(t, d, "", "Origin", origin).refused("unauthenticated", "whoami", nil)
	}
	asked := preflight(app)
	expect.Equal(t, "preflight", asked.status, http.StatusNoContent)
	mentions(t, asked.header.Get("Access-Control-Allow-Headers"), "Authorization")
	for _, got := range []response{asked, post(t, d, d.Token, whoami, "Origin", app), post(t, d, "wrong", whoami, "Origin", app)} {
		expect.Equal(t, allow, got.header.Get(allow), app)
		expect.Equal(t, "Vary", got.header.Get("Vary"), "Origin")
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	expect.OK(t, err)
	d := harness.New(t, "tls: {cert: cert.pem, key: key.pem}")
	for name, block := range map[string]*pem.Block{"cert.pem": {Type: "CERTIFICATE", Bytes: pair.Certificate[0]}, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		expect.OK(t, os.WriteFile(filepath.Join(filepath.Dir(d.ConfigFile), name), pem.EncodeToMemory(block), 0o600))
	}
	d.Start()
	mentions(t, d.URL, "wss://")
	p, status := handshake(t, d.URL, websocket.DialOptions{HTTPClient: lender.Client(), HTTPHeader: bearer(d.Token)})
	expect.Equal(t, "handshake", status, http.StatusSwitchingProtocols)
	p.ok("whoami", nil)

	plain := fetch(t, http.MethodGet, "http://"+address(d)+"/healthz", bearer(""), nil)
	expect.Equal(t, "plain HTTP", plain.status, http.StatusBadRequest)
	old := lender.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	_, err = tls.Dial("tcp", address(d), old)
	mentions(t, err, "protocol version")

	d.Signal(syscall.SIGTERM)
	p.closed(websocket.StatusGoingAway, "shutting down")
	expect.Equal(t, "exit code", d.Wait(), 0)
}

func TestPlaintextOffLoopbackIsRefused(t *testing.T) {
	t.Parallel()
	d := harness.New(t, "")
	d.Args = []string{"--listen", "192.0.2.1:7420"} // reserved for documentation, so it could never be bound
	d.Launch()
	if d.Wait() == 0 {
		t.Error("the daemon exited with 0")
	}
	mentions(t, d.Output(), "allow_plaintext")
}

func TestTheUnixSocketNeedsATokenToo(t *testing.T) {
	t.Parallel()
	d := harness.New(t, "")
	d.DataDir = filepath.Join(d.DataDir, strings.Repeat("a long path ", 12)+"data")
	d.Start()
	socket := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (conn net.Conn, err error) {
		err = osfile.WithSocketPath(filepath.Join(d.DataDir, "acpd.sock"), func(path string) error {
			conn, err = net.Dial("unix", path)
			return err
		})
		return conn, err
	}}}
	p, _ := handshake(t, "ws://localhost/rpc", websocket.DialOptions{HTTPClient: socket})
	p.refused("unauthenticated", "list", nil)
	p.ok("authenticate", obj{"token": d.Token})
	p.ok("list", nil)
}

// address returns the daemon's HOST:PORT.
func address(d *harness.Daemon) string { return strings.Split(d.URL, "/")[2] }
