package client_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/acpd/acpd/config/datadir"
	"github.com/acpd/acpd/config/osfile"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/client"
)

func TestDialAcceptsURLsAsPeopleWriteThem(t *testing.T) {
	f := newFake(t)
	addr, _ := f.listen("tcp", "127.0.0.1:0")
	for _, form := range []string{"ws://@/rpc", "ws://@", "http://@/", "HTTP://@/rpc/", "ws://@/rpc\n"} {
		dial(t, client.Options{URL: strings.Replace(form, "@", addr.String(), 1), Token: "secret\n"})
		if _, token := f.seen(); token != "Bearer secret" {
			t.Errorf("%q sent the header %q", form, token)
		}
	}
}

func TestDialExplainsBadOptions(t *testing.T) {
	addr, _ := newFake(t).listen("tcp", "127.0.0.1:0")
	for want, opts := range map[string]client.Options{
		"ws://HOST:PORT":    {URL: addr.String(), Token: "t"},
		"not ftp":           {URL: "ftp://" + addr.String(), Token: "t"},
		"a token is needed": {URL: "ws://" + addr.String()},
		"HTTP 404":          {URL: "ws://" + addr.String() + "/elsewhere", Token: "t"},
	} {
		if _, err := client.Dial(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", opts, err, want)
		}
	}
}

func TestDialLocal(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a long socket path needs /proc")
	}
	dir := filepath.Join(t.TempDir(), strings.Repeat("long path ", 15))
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	wantNoDaemon := func(token string) {
		t.Helper()
		if _, err := client.Dial(t.Context(), client.Options{DataDir: dir, Token: token}); !errors.Is(err, client.ErrNoDaemon) {
			t.Fatalf("got %v, want ErrNoDaemon", err)
		}
	}
	wantNoDaemon("")
	wantNoDaemon("other")
	check(os.Mkdir(dir, 0o700))
	check(os.WriteFile(filepath.Join(dir, datadir.OwnerToken), []byte("owner\n"), 0o600))
	wantNoDaemon("")

	f := newFake(t)
	check(osfile.WithSocketPath(filepath.Join(dir, datadir.Socket), func(address string) error {
		f.listen("unix", address)
		return nil
	}))
	for given, want := range map[string]string{"": "Bearer owner", "other": "Bearer other"} {
		dial(t, client.Options{DataDir: dir, Token: given})
		if _, token := f.seen(); token != want {
			t.Errorf("sent %q, want %q", token, want)
		}
	}
}

func TestDialFailsAtOnceWithNoDaemon(t *testing.T) {
	f := newFake(t)
	addr, stop := f.listen("tcp", "127.0.0.1:0")
	stop()
	f.handlers.Wait()
	if _, err := client.Dial(t.Context(), client.Options{URL: "ws://" + addr.String(), Token: "t"}); !errors.Is(err, client.ErrNoDaemon) {
		t.Fatalf("got %v, want ErrNoDaemon", err)
	}
}

func TestDialTurnsRefusalsIntoWireErrors(t *testing.T) {
	f := newFake(t)
	addr, _ := f.listen("tcp", "127.0.0.1:0")
	for _, tt := range []struct {
		status     int
		body, want wire.Code
	}{
		{http.StatusUnauthorized, wire.CodeUnauthenticated, wire.CodeUnauthenticated},
		{http.StatusForbidden, wire.CodeForbidden, wire.CodeForbidden},
		{http.StatusServiceUnavailable, wire.CodeLimitExceeded, wire.CodeLimitExceeded},
		{http.StatusUnauthorized, 0, wire.CodeUnauthenticated},
		{http.StatusBadGateway, 0, wire.CodeUnavailable},
	} {
		f.refuse(tt.status, tt.body)
		_, err := client.Dial(t.Context(), client.Options{URL: "ws://" + addr.String(), Token: "t"})
		if wire.CodeOf(err) != tt.want || tt.body != 0 && err.Error() != "go away" {
			t.Errorf("HTTP %d: got %v, want %v", tt.status, err, tt.want)
		}
	}
}

func TestDialTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(newFake(t))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	opts := client.Options{URL: server.URL, Token: "t"}
	_, err := client.Dial(t.Context(), opts)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); !ok {
		t.Fatalf("got %v, want an unknown authority", err)
	}
	opts.TLS = &tls.Config{RootCAs: x509.NewCertPool(), NextProtos: []string{"h2"}}
	opts.TLS.RootCAs.AddCert(server.Certificate())
	dial(t, opts)
}
